"""The index simplifier and iteration spaces, against plain integers at every point of small domains."""

import itertools
import math
import operator
import random

import pytest

from comp_affine.index import (
    ZERO,
    FloorDiv,
    Max,
    Min,
    Mod,
    Product,
    Var,
    counter,
    delinearize,
    expr,
    is_nonnegative,
    linearize,
    maximum,
    minimum,
    variable,
)
from comp_affine.index_map import INDEX_MAP, IndexMap
from comp_affine.space import Axis, Space, stride

MEANINGS = {FloorDiv: operator.floordiv, Mod: operator.mod, Min: min, Max: max, Product: lambda *x: math.prod(x)}
N, S = variable("n", 1), variable("s", -3, 3)
I, J, K = counter("i", 6), counter("j", 4), counter("k", N.expr)  # noqa: E741
POINTS = [
    {I: i, J: j, K: k, N: n, S: s}
    for i, j, n, s in itertools.product(range(6), range(4), (1, 3, 4), (-3, 0, 2))
    for k in range(n)
]


def value(e, point):
    def of_atom(atom):
        return point[atom] if isinstance(atom, Var) else MEANINGS[type(atom)](*(value(p, point) for p in atom.parts))

    return e.offset + sum(factor * of_atom(atom) for atom, factor in e.terms)


def random_expression(rng, depth, points):
    """An expression, and its values as computed without the simplifier."""
    if not depth:
        var, number = rng.choice([I, J, K, N, S, None]), rng.randint(-4, 8)
        return (var.expr, [point[var] for point in points]) if var else (expr(number), [number] * len(points))
    x, xs = random_expression(rng, depth - 1, points)
    kind = rng.choice(["+", "+", "+", "scale", "scale", "*", "//", "//", "%", "%", "recombine", "min", "max"])
    if kind == "scale":
        factor = rng.choice([-2, -1, 2, 3, 4, 6, 12])
        return x * factor, [a * factor for a in xs]
    if kind in ("//", "%", "recombine"):
        number, symbolic = rng.choice([1, 2, 3, 4, 6, 12]), rng.random() < 0.3
        y, ys = (N.expr * number if symbolic else expr(number)), [number * p[N] ** symbolic for p in points]
        rule = {"//": operator.floordiv, "%": operator.mod, "recombine": lambda a, b: a // b % 3 * b + a % b}[kind]
        return rule(x, y), list(map(rule, xs, ys))
    y, ys = random_expression(rng, rng.randrange(depth), points)
    plain, symbolic = {"+": [operator.add] * 2, "*": [operator.mul] * 2, "min": (min, minimum), "max": (max, maximum)}[
        kind
    ]
    return symbolic(x, y), list(map(plain, xs, ys))


def samples(seed, count=150):
    rng = random.Random(seed)
    points = rng.sample(POINTS, 40)
    return [(*random_expression(rng, rng.randint(1, 5), points), points) for _ in range(count)]


@pytest.mark.parametrize("seed", range(4))
def test_simplified_expressions_keep_their_values_and_bounds(seed):
    for e, values, points in samples(seed):
        assert [value(e, point) for point in points] == values, e
        assert e.low <= min(values) <= max(values) <= e.high, e
        assert not is_nonnegative(e) or min(values) >= 0, e


def test_substitution_and_strides():
    for e, _, points in samples(10):
        moved = e.substitute({I: J.expr + 1})
        assert all(value(moved, p) == value(e, p | {I: p[J] + 1}) for p in points), e
        if (step := stride(e, I)) is not None:
            assert all(value(e, p | {I: 5}) - value(e, p | {I: 0}) == 5 * value(step, p) for p in points), e


def test_maps_read_back():
    for e, values, points in samples(11, 60):
        read = INDEX_MAP.decode(str(IndexMap((I, J, K, N, S), (e,))))
        renamed = [dict(zip(read.variables, (p[I], p[J], p[K], p[N], p[S]), strict=True)) for p in points]
        assert [value(read.results[0], point) for point in renamed] == values, e


@pytest.mark.parametrize("shapes", [([6, 4], [2, 3, 2, 2]), ([6, 4], [8, 3]), ([6, N.expr, 4], [3, N.expr * 2, 4])])
def test_undoing_a_reshape_leaves_no_division(shapes):
    old, new = shapes
    at = [counter(f"d{dim}", extent).expr for dim, extent in enumerate(old)]
    assert delinearize(linearize(delinearize(linearize(at, old), new), new), old) == at


def test_a_symbolic_limit_bounds_its_counter():
    assert K.expr // N.expr is ZERO
    assert minimum(K.expr, N.expr - 1) is K.expr
    assert minimum(K.expr, N.expr - 2) is not K.expr


@pytest.mark.parametrize("seed", range(3))
def test_splitting_and_merging_visit_the_same_elements_in_order(seed):
    rng = random.Random(seed)
    for _ in range(40):
        axes = [Axis.named(f"d{dim}", rng.choice([1, 2, 3, 4, 6])) for dim in range(3)]
        extents = [axis.extent.offset for axis in axes]
        flat = linearize([axis.index for axis in axes], extents)
        cut = rng.choice([d for d in range(1, 13) if math.prod(extents) % d == 0])
        watched = [flat // cut + flat % cut * 100, rng.choice([flat, axes[rng.randrange(3)].index])]
        space = Space(axes, watched).split().merge()

        def visits(axes, expressions):
            points = itertools.product(*(range(axis.extent.offset) for axis in axes))
            return [[value(e, dict(zip([a.var for a in axes], p, strict=True))) for e in expressions] for p in points]

        assert visits(space.axes, space.watched) == visits(axes, watched)
        assert visits(space.axes, [flat.substitute(space.moves)]) == visits(axes, [flat])
