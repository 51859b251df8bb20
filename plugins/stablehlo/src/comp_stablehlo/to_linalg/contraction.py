"""Dot products, as the sum of a product of two views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import ComplexType, FloatType, Value
from comp_affine.index import Expr
from comp_linalg import build
from comp_linalg.build import Domain
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import computed, stored
from comp_stablehlo.scalars.tables import table_for
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.movement import padded, read
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith


def contract(
    op: Any, t: Translation, domain: Domain, rank: int, left: Sequence[Any], right: Sequence[Any], padding: Any = None
) -> list[Value]:
    """Sums over all but the first `rank` dimensions. `padding` is the shape, lows and steps of a padded lhs."""
    element = op.result.type.element
    is_complex, part = isinstance(element, ComplexType), stored(element)
    if 0 in domain.shape:
        return [build.splat(t.b, 0, domain.shape[:rank], part)] * (1 + is_complex)
    wide = part
    if isinstance(part, FloatType):
        floats = [stored(value.type.element) for value in (op.result, op.lhs, op.rhs)]
        wide = max((computed(each) for each in floats if isinstance(each, FloatType)), key=lambda each: each.width)
    table, zero = table_for(wide), build.splat(t.b, 0, (), wide)
    target = ComplexType(wide) if is_complex else wide if isinstance(wide, FloatType) else element
    lhs = [
        padded(t, x, padding[0], padding[1], padding[2], zero) if padding else x for x in t.converted(op.lhs, target)
    ]
    lhs = [read(t, x, domain, left) for x in lhs]
    rhs = [read(t, x, domain, right) for x in t.converted(op.rhs, target)]
    e = TensorArithmetic(t.b, domain.shape[:rank])

    def total(x: Value, y: Value) -> Value:
        product = t.b.emit(table[hlo.Multiply], x, y)
        if rank == len(domain.shape):
            return e(table[hlo.Add], product, 0)  # Which turns -0 into 0, as any sum does.
        return build.reduce(
            t.b, [product], [zero], len(domain.shape) - rank, build.combiner(t.b, table[hlo.Add], wide)
        )[0]

    sums = [total(lhs[0], rhs[0])]
    if is_complex:
        sums = [e(arith.SubF, sums[0], total(lhs[1], rhs[1])), e(arith.AddF, *map(total, lhs, reversed(rhs)))]
    return [e.convert(value, wide, part) for value in sums]


@rules.pattern
def dot_general(op: hlo.DotGeneral, t: Translation) -> list[Value]:
    numbers, lhs_shape, shape = op.numbers, t.shape(op.lhs), t.shape(op.result)
    domain = Domain([*shape, *(lhs_shape[dim] for dim in numbers.lhs_contracting_dimensions)])
    free = iter(domain.indices[len(numbers.lhs_batching_dimensions) :])

    def indices(rank: int, batching: Sequence[int], contracting: Sequence[int]) -> list[Expr]:
        known = dict(zip(batching, domain.indices, strict=False))
        known.update(zip(contracting, domain.indices[len(shape) :], strict=True))
        return [known[dim] if dim in known else next(free) for dim in range(rank)]

    left = indices(op.lhs.type.rank, numbers.lhs_batching_dimensions, numbers.lhs_contracting_dimensions)
    right = indices(op.rhs.type.rank, numbers.rhs_batching_dimensions, numbers.rhs_contracting_dimensions)
    return contract(op, t, domain, len(shape), left, right)
