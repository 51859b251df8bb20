"""Triangular solves and Cholesky factors as loops over rows and columns, and ragged dots as masked ones."""

from __future__ import annotations

from collections.abc import Callable

from comp.ir import Builder, ComplexType, FloatType, Value, f32, i64
from comp_shape.extents import Extent, as_value
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import Term, sqrt, where
from comp_stablehlo.prepare import building
from comp_std import arith, scf


def _loop(count: Extent, initial: Term, step: Callable[[Value, Term], Term]) -> Term:
    b = initial.b
    limit, loop = as_value(b, count), scf.While.build(b, [arith.constant(b, 0), initial.value])
    test, body = b.at(loop.before.entry), b.at(loop.after.entry)
    test.create(scf.Condition, test.emit(arith.CmpI, test.block.args[0], limit, predicate="slt"), test.block.args)
    counter, carried = body.block.args
    updated = step(counter, Term(body, carried, initial.shape))
    body.create(scf.Yield, [body.emit(arith.AddI, counter, arith.constant(body, 1)), updated.value])
    return Term(b, loop.results[1], initial.shape)


def _widened(b: Builder, value: Value) -> Term:
    x = Term(b, value)
    return x.to(f32) if isinstance(x.element, FloatType) and x.element.width < 32 else x


def _flipped(x: Term) -> Term:
    rank = len(x.shape)
    return x.transpose([*range(rank - 2), rank - 1, rank - 2])


def _conjugate(x: Term) -> Term:
    return x.apply(chlo.Conj) if isinstance(x.element, ComplexType) else x


def _product(x: Term, y: Term) -> Term:
    batch = tuple(range(len(x.shape) - 2))
    numbers = hlo.DotNumbers(batch, batch, (len(batch) + 1,), (len(batch),))
    return x.apply(hlo.DotGeneral, y, shape=[*x.shape[:-1], y.shape[-1]], numbers=numbers)


def _stretched(x: Term, like: Term) -> Term:
    return x.broadcast(like.shape, range(len(like.shape)))


def _updated(x: Term, dim: int, position: Value, part: Term) -> Term:
    starts: list[Extent] = [0] * len(x.shape)
    starts[dim] = position
    return x.apply(hlo.DynamicUpdateSlice, part, [building.scalar_tensor(x.b, start) for start in starts])


def triangular_solve(op: hlo.TriangularSolve, b: Builder) -> Value:
    """Every case is turned into a lower triangle on the left, which forward substitution solves."""
    a, rhs = _widened(b, op.a), _widened(b, op.b)
    if 0 in rhs.shape:
        return op.b
    row, column = len(a.shape) - 2, len(a.shape) - 1
    a = _conjugate(a) if op.transpose_a == "ADJOINT" else a
    flips = (op.transpose_a != "NO_TRANSPOSE") == op.left_side
    a, rhs = _flipped(a) if flips else a, rhs if op.left_side else _flipped(rhs)
    is_upper = op.lower == flips
    if is_upper:
        a, rhs = a.apply(hlo.Reverse, dims=(row, column)), rhs.apply(hlo.Reverse, dims=(row,))
    below = where(a.iota(column, i64) < a.iota(row, i64), a, 0)

    def step(i: Value, x: Term) -> Term:
        solved = Term(x.b, rhs.value).slice(row, i, 1) - _product(Term(x.b, below.value).slice(row, i, 1), x)
        if not op.unit_diagonal:
            solved /= _stretched(Term(x.b, a.value).slice(row, i, 1).slice(column, i, 1), solved)
        return _updated(x, row, i, solved)

    x = _loop(a.shape[row], rhs.like(0), step)
    x = x.apply(hlo.Reverse, dims=(row,)) if is_upper else x
    return (x if op.left_side else _flipped(x)).to(op.result.type.element).value


def cholesky(op: hlo.Cholesky, b: Builder) -> Value:
    """The upper factor, a row at a time. A matrix that is not positive definite gives NaNs."""
    a = _widened(b, op.a)
    if 0 in a.shape:
        return op.a
    a = _flipped(a) if op.lower else a
    row, column = len(a.shape) - 2, len(a.shape) - 1

    def step(i: Value, u: Term) -> Term:
        rest = Term(u.b, a.value).slice(row, i, 1) - _product(_conjugate(_flipped(u.slice(column, i, 1))), u)
        pivot = rest.slice(column, i, 1)
        pivot = pivot.apply(hlo.Real, element=getattr(pivot.element, "element", pivot.element))
        diagonal = _stretched(sqrt(where(pivot > 0, pivot, float("nan"))).to(u.element), rest)
        here, columns = Term(u.b, building.scalar_tensor(u.b, i)).broadcast(rest.shape), rest.iota(column, i64)
        return _updated(u, row, i, where(columns > here, rest / diagonal, where(columns < here, 0, diagonal)))

    u = _loop(a.shape[row], a.like(0), step)
    return (_flipped(u) if op.lower else u).to(op.result.type.element).value


def ragged_dot(op: chlo.RaggedDot, b: Builder) -> Value:
    """lhs gets a first dimension for the groups, and is zero in each outside that group's rows."""
    numbers, lhs, rhs, sizes = op.numbers, Term(b, op.lhs), Term(b, op.rhs), Term(b, op.group_sizes).to(i64)
    (ragged,), batching, contracting = (
        numbers.lhs_ragged_dimensions,
        numbers.lhs_batching_dimensions,
        numbers.lhs_contracting_dimensions,
    )
    free = [dim for dim in range(len(lhs.shape)) if dim not in (*batching, *contracting)]
    rhs_used = (*numbers.rhs_batching_dimensions, *numbers.rhs_contracting_dimensions, *numbers.rhs_group_dimensions)
    shape = [
        *(lhs.shape[dim] for dim in (*batching, *free)),
        *(n for d, n in enumerate(rhs.shape) if d not in rhs_used),
    ]
    rhs_dims = numbers.rhs_batching_dimensions, numbers.rhs_contracting_dimensions
    if ragged in batching:
        plain = hlo.DotNumbers(batching, rhs_dims[0], contracting, rhs_dims[1])
        return lhs.apply(hlo.DotGeneral, rhs, element=op.result.type.element, shape=shape, numbers=plain).value
    groups, last = sizes.shape[-1], len(sizes.shape) - 1
    table = sizes.broadcast([*sizes.shape, groups], range(last + 1))
    table = where(table.iota(last, i64) < table.iota(last + 1, i64), table, 0)
    starts = Term(b, building.sum_over(b, table.value, [last]), sizes.shape)
    peers = list(contracting) if ragged in contracting else free
    outer = [*batching, *peers[: peers.index(ragged)]][:last]
    spread = lhs.broadcast([groups, *lhs.shape], range(1, len(lhs.shape) + 1))
    start, size = (x.broadcast(spread.shape, [*(dim + 1 for dim in outer), 0]) for x in (starts, sizes))
    offset = spread.iota(ragged + 1, i64) - start
    masked = where((offset >= 0) & (offset < size), spread, 0)
    batching, contracting = (tuple(dim + 1 for dim in dims) for dims in (batching, contracting))
    if ragged in free:
        summed = hlo.DotNumbers(batching, rhs_dims[0], (0, *contracting), (*numbers.rhs_group_dimensions, *rhs_dims[1]))
        return masked.apply(hlo.DotGeneral, rhs, element=op.result.type.element, shape=shape, numbers=summed).value
    count, apart = len(batching), hlo.DotNumbers(batching, rhs_dims[0], contracting, rhs_dims[1])
    shape.insert(count, groups)
    result = masked.apply(hlo.DotGeneral, rhs, element=op.result.type.element, shape=shape, numbers=apart)
    return result.transpose([count, *range(count), *range(count + 1, len(shape))]).value
