"""Recipes for groups of ops that real models are made of, and that fusion therefore treats as one."""

import math

from .arithmetic import product_of, rounded, sum_of, tame
from .folds import applying, dot_general
from .generator import array, require
from .program import Facts, Unknown


def is_wide_float(element):
    return element in ("f32", "f64")


def along(g, name, x, d, identity, facts):
    """`x` reduced along a dimension, and broadcast back."""
    kept = [other for other in range(x.rank) if other != d]
    operands, shape = [x, g.scalar(identity, x.element)], [x.shape[other] for other in kept]
    total = g.op("reduce", operands, x, f"dimensions = {array([d])}", [applying(g, name, x)], shape=shape, facts=facts)
    return g.broadcast(total, x.shape, kept)


def splat(g, number, x):
    return g.broadcast(g.scalar(number, x.element), x.shape, [])


def rows(g):
    x = g.pick(lambda value: tame(value) and value.facts.error < 0.01, is_wide_float, (1, 2, 2, 3, 4))
    d = g.choice([x.rank - 1, x.rank - 1, g.randrange(x.rank)])
    require(x.shape[d])
    return x, d


def softmax(g):
    x, d = rows(g)
    shifted = g.op("subtract", [x, along(g, "maximum", x, d, -math.inf, x.facts)], x, facts=sum_of(x, x))
    # No exponent is positive, and the sum is at least 1.
    weights = g.op("exponential", [shifted], x, facts=rounded(x.element, 1, False, 2 * shifted.facts.error, free=True))
    total = along(
        g, "add", weights, d, 0, rounded(x.element, x.shape[d], False, x.shape[d] * weights.facts.error, free=True)
    )
    g.op("divide", [weights, total], x, facts=Facts(1, False, 16 * weights.facts.error))


def normalisation(g):
    x, d = rows(g)
    squares = g.op("multiply", [x, x], x, facts=product_of(x, x, x.element))
    total = along(g, "add", squares, d, 0, product_of(x, x, x.element, x.shape[d]))
    # With 1 added, the root's value and slope are at most 1.
    above_one = g.op("add", [total, one := splat(g, 1, x)], x, facts=sum_of(total, one))
    scale = g.op("rsqrt", [above_one], x, facts=rounded(x.element, 1, False, above_one.facts.error, free=True))
    g.op("multiply", [x, scale], x, facts=product_of(x, scale, x.element))


def attention(g):
    for recipe in (dot_general, softmax, dot_general):
        recipe(g)


def layer(g):
    """A rectifier, constant weights, and perhaps an activation."""
    x = g.pick(tame, is_wide_float, (1, 2, 2, 3))
    if g.chance(0.5):
        x = g.fresh((*x.shape[:-1], 8 * g.randint(1, 20)), x.element, tame=True)
    require(not isinstance(x.shape[-1], Unknown))
    x = g.op("maximum", [x, splat(g, 0, x)], x, facts=x.facts)
    shape = x.shape[-1], g.choice([8, 24, 37, 64, 130])
    require(math.prod(shape) < 40_000 and x.size * shape[1] < 4e7)
    data, facts = g.data(shape, x.element, True)
    w = g.given(data, x.element, facts, shape, constant=True)
    numbers = f"#stablehlo.dot<lhs_contracting_dimensions = [{x.rank - 1}], rhs_contracting_dimensions = [0]>"
    facts, shape = product_of(x, w, x.element, shape[0]), (*x.shape[:-1], shape[1])
    y = g.op("dot_general", [x, w], x, f"dot_dimension_numbers = {numbers}", shape=shape, facts=facts)
    if g.chance(0.5):  # Its slope is at most 1.
        g.op("tanh", [y], y, facts=rounded(y.element, 1, False, y.facts.error, free=True))


def pairwise(g):
    """Each row against every other, summed twice over, as the forces between bodies are."""
    x = g.pick(tame, is_wide_float, (2,))
    shape = (x.shape[0], *x.shape)
    gaps = g.op(
        "subtract", [g.broadcast(x, shape, [0, 2]), g.broadcast(x, shape, [1, 2])], x, shape=shape, facts=sum_of(x, x)
    )
    squares = g.op("multiply", [gaps, gaps], gaps, facts=product_of(gaps, gaps, x.element))
    distances = along(g, "add", squares, 2, 0, product_of(gaps, gaps, x.element, shape[2]))
    pulls = g.op("multiply", [gaps, distances], gaps, facts=product_of(gaps, distances, x.element))
    operands, facts = [pulls, g.scalar(0, x.element)], product_of(gaps, distances, x.element, shape[1])
    g.op("reduce", operands, x, f"dimensions = {array([1])}", [applying(g, "add", x)], facts=facts)


def stencil(g):
    """A value plus copies of itself, shifted by one with padding or rolled around."""
    total = x = g.pick(lambda value: value.is_static and value.size, lambda element: element != "i1", (1, 2, 2, 3))
    for _ in range(g.randint(1, 4)):
        d, step = g.randrange(x.rank), g.choice([1, -1])
        if g.chance(0.5):
            edges = [array([side * (other == d) for other in range(x.rank)]) for side in (step, -step, 0)]
            attributes = "edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}".format(*edges)
            shifted = g.op("pad", [x, g.scalar(1, x.element)], x, attributes, facts=x.facts | Facts(1, True))
        else:
            cut = step % x.shape[d]
            parts = [part(g, x, d, cut, x.shape[d]), part(g, x, d, 0, cut)]
            shifted = g.op("concatenate", parts, x, f"dimension = {d} : i64")
        total = g.op("add", [total, shifted], x, facts=sum_of(total, shifted))


def part(g, x, d, start, limit):
    starts, limits = [start * (other == d) for other in range(x.rank)], [*x.shape[:d], limit, *x.shape[d + 1 :]]
    attributes = f"start_indices = {array(starts)}, limit_indices = {array(limits)}, strides = {array([1] * x.rank)}"
    return g.op("slice", [x], x, attributes, shape=[b - a for a, b in zip(starts, limits, strict=True)])


RECIPES = {softmax: 1.5, normalisation: 1, attention: 1.5, layer: 2, pairwise: 1, stencil: 1.5}
