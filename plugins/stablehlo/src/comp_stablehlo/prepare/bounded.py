"""set_dimension_size, for tensors that are only as large as their extents say."""

from __future__ import annotations

from typing import Any

from comp.ir import DYNAMIC, Builder, Value
from comp.rewrite import PatternSet
from comp_shape.extents import Extent, as_value, extents
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import cast, constant, element_at, prefix, shape_operand
from comp_std import arith

patterns = PatternSet()


@patterns.pattern
def resize(op: hlo.SetDimensionSize, b: Builder) -> Value | None:
    """A chain of them resizes its first operand once, so growing brings back what an earlier one had hidden."""
    if any(type(user) is hlo.SetDimensionSize for user in op.result.uses):
        # Those users must still see the chain. The others get a twin of this op, which ends one.
        if others := [user for user in op.result.uses if type(user) is not hlo.SetDimensionSize]:
            op.result.replace_uses(b.insert(op.clone({})).results[0], others)
        return None
    link: Any = op
    latest: dict[int, hlo.SetDimensionSize] = {}
    while type(link) is hlo.SetDimensionSize:
        latest.setdefault(link.dim, link)
        value, link = link.operand, link.operand.owner
    for dim, setter in latest.items():
        size = element_at(b, setter.size)
        bound = max(hlo.bounds_of(each.type)[dim] for each in (value, setter.operand, setter.result))
        if bound not in (DYNAMIC, value.type.shape[dim]):
            value = _grown(b, value, dim, b.emit(arith.MinSI, size, arith.constant(b, bound)))
        value = prefix(b, value, dim, size)
    return cast(b, value, op.result.type)


def _grown(b: Builder, value: Value, dim: int, size: Value) -> Value:
    """Padded with zeros, if it is shorter than `size`."""
    zeros: list[Extent] = [0] * value.type.rank
    lacking, high = b.emit(arith.SubI, size, as_value(b, extents(value, b)[dim])), list(zeros)
    high[dim] = b.emit(arith.MaxSI, lacking, arith.constant(b, 0))
    amounts = [shape_operand(b, sizes) for sizes in (zeros, high, zeros)]
    return b.emit(hlo.DynamicPad, value, constant(b, 0, value.type.element), *amounts)
