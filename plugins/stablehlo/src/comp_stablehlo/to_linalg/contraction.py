"""Dot products, as the sum of a product of two views."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import DYNAMIC, ComplexType, FloatType, Value
from comp_affine.index import Expr
from comp_linalg import build
from comp_linalg.build import Domain
from comp_shape.extents import static_shape
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic, computed, stored
from comp_stablehlo.scalars.tables import table_for
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.movement import padded, read
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith

_SHORT_SUM = 8  # terms
_FEW_SUMS, _UNSHARED_SUM = 4, 1 << 16  # results that fill no register tile; terms of each that one thread adds up


def _is_one_pass(shape: Sequence[int], rank: int) -> bool:
    """Whether a complex sum gives both its parts at once. If not, it is four real sums, which may be contractions."""
    sums, terms = math.prod(shape[:rank]), math.prod(shape[rank:])
    if len(shape) == rank or DYNAMIC in shape:
        return False
    return terms <= _SHORT_SUM or (sums <= _FEW_SUMS and terms <= _UNSHARED_SUM)


def _complex_product(e: Arithmetic, x: list[Value], y: list[Value], times: Callable[..., Value]) -> list[Value]:
    return [e(arith.SubF, *map(times, x, y)), e(arith.AddF, *map(times, x, reversed(y)))]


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

    if not is_complex:
        sums = [total(lhs[0], rhs[0])]
    elif _is_one_pass(static_shape(domain.shape), rank):
        products = _complex_product(e, lhs, rhs, lambda x, y: e(arith.MulF, x, y))
        both = build.body(t.b, [wide] * 4, lambda b, *x: [b.emit(arith.AddF, x[i], x[i + 2]) for i in (0, 1)])
        sums = build.reduce(t.b, products, [zero, zero], len(domain.shape) - rank, both, any_order=True)
    else:
        sums = _complex_product(e, lhs, rhs, total)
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
