"""Recipes for what `vmap` makes of a solver: many small problems, in loops that go on while any of them is active.

The integers keep every result exact. Now and then the problems meet, which the compiler has to notice.
"""

from .folds import applying
from .generator import array
from .motifs import along, part, splat
from .program import ANYTHING

BATCHES = [8, 16, 17, 32, 33, 64, 100, 129, 300]
ROWS = [(), (), (2,), (3,), (7,), (3, 3), (2, 5), (20,)]


def reduced(g, name, x, dims, identity):
    shape = [extent for d, extent in enumerate(x.shape) if d not in dims]
    operands = [x, g.scalar(identity, x.element)]
    return g.op("reduce", operands, x, f"dimensions = {array(dims)}", [applying(g, name, x)], shape=shape)


def per_problem(g, x):
    return reduced(g, "add", x, list(range(1, x.rank)), 0) if x.rank > 1 else x


def mix(g, x, state):
    other = g.choice(state)
    other = other if other.shape == x.shape else g.broadcast(per_problem(g, other), x.shape, [0])
    return g.op(g.choice(["add", "subtract", "xor", "multiply", "maximum"]), [x, other], x)


def shared(g, x, state):
    return g.op("add", [x, g.broadcast(g.fresh(x.shape[1:], x.element), x.shape, range(1, x.rank))], x)


def own(g, x, state):
    numbered = g.op("iota", [], x, f"iota_dimension = {g.randrange(x.rank)} : i64")
    return g.op("add", [x, g.choice([numbered, g.fresh(x.shape, x.element)])], x)


def roll(g, x, state, d=None):
    d = x.rank - 1 if d is None else d
    if x.rank == 1 and g.chance(0.9):
        return x
    return g.op("concatenate", [part(g, x, d, 1, x.shape[d]), part(g, x, d, 0, 1)], x, f"dimension = {d} : i64")


def product(g, x, state):
    """With a matrix that all problems share, or with one of their own."""
    if x.rank == 1:
        return x
    n, last = x.shape[-1], x.rank - 1
    numbers = f"lhs_contracting_dimensions = [{last}], rhs_contracting_dimensions = [1]"
    if g.chance(0.5):
        matrix = g.fresh((n, n), x.element)
    else:
        matrix = g.fresh((x.shape[0], n, n), x.element)
        numbers = f"lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], {numbers}"
    return g.op("dot_general", [x, matrix], x, f"dot_dimension_numbers = #stablehlo.dot<{numbers}>")


def exchange(g, x, state):
    """Each problem reads at an index of its own, and adds that at another, which may lie outside."""
    if x.rank == 1:
        return x
    first, second = (per_problem(g, g.choice(state)) for _ in range(2))
    source, target = (g.op("remainder", [at, splat(g, x.shape[1] + 1, at)], at) for at in (first, second))
    inner = list(range(1, x.rank - 1))
    numbers = (
        f"offset_dims = {inner}, collapsed_slice_dims = [1], operand_batching_dims = [0], "
        "start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 1"
    )
    attributes = f"dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = {array([1, 1, *x.shape[2:]])}"
    row = g.op("gather", [x, source], x, attributes, shape=(x.shape[0], *x.shape[2:]))
    numbers = (
        f"update_window_dims = {inner}, inserted_window_dims = [1], input_batching_dims = [0], "
        "scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 1"
    )
    attributes = f"scatter_dimension_numbers = #stablehlo.scatter<{numbers}>"
    return g.op("scatter", [x, target, row], x, attributes, [applying(g, "add", x)])


def meet(g, x, state):
    return roll(g, x, state, 0) if g.chance(0.5) else g.op("add", [x, along(g, "add", x, 0, 0, ANYTHING)], x)


STEPS = {mix: 6, shared: 1, own: 1, roll: 2, product: 1.5, exchange: 1.5, meet: 0.15}


def advance(g, state, steps, depth):
    state = list(state)
    for _ in range(steps):
        position = g.randrange(len(state))
        (step,) = g.choices(list(STEPS), list(STEPS.values()))
        state[position] = step(g, state[position], state)
    return g.choice([solve, solve, choose])(g, state, depth + 1) if depth < 2 and g.chance(0.3) else state


def choose(g, state, depth):
    regions = [g.region([], lambda: advance(g, state, g.choice([0, 2, 5]), depth)) for _ in range(2)]
    return list(g.emit("if", [g.given(g.chance(0.5), "i1")], state, regions=regions))


def solve(g, state, depth=0):
    """A loop in which each problem has its own number of rounds, or all the same."""
    start = per_problem(g, g.choice(state))
    left = g.op("and", [start, splat(g, 7, start)], start)
    rounds, most = g.scalar(0, left.element), g.given(g.choice([0, 3, 9, 9]), left.element, constant=g.chance(0.5))
    is_masked = g.chance(0.75)

    def active(left):
        return g.compare("GT", left, splat(g, 0, left))

    def test(rounds, left, *_):
        more = g.compare("LT", rounds, most)
        return [g.op("and", [more, reduced(g, "or", active(left), [0], 0)], more) if is_masked else more]

    def body(rounds, left, *state):
        following = [g.op("subtract", [left, splat(g, 1, left)], left), *advance(g, state, g.randint(2, 8), depth)]
        for i, old in enumerate((left, *state) if is_masked else ()):
            if g.chance(0.95):
                following[i] = g.op("select", [g.broadcast(active(left), old.shape, [0]), following[i], old], old)
        return [g.op("add", [rounds, g.scalar(1, rounds.element)], rounds), *following]

    carried = [rounds, left, *state]
    rounds, _, *state = g.emit("while", carried, carried, regions=[g.region(carried, test), g.region(carried, body)])
    if g.chance(0.15):
        state[0] = g.op("add", [state[0], g.broadcast(rounds, state[0].shape, [])], state[0])
    return state


def vmapped(g):
    batch, element = g.choice(BATCHES), g.choice(["i32", "i32", "i64"])
    state = [g.fresh((batch, *g.choice(ROWS)), element) for _ in range(g.randint(1, 3))]
    state = advance(g, state, 24, 0) if g.chance(0.2) else advance(g, solve(g, advance(g, state, 2, 2)), 2, 2)
    for x in state:
        g.op("negate", [x], x)


RECIPES = {vmapped: 1}
