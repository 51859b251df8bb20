"""Recognises the function that exporters write for `chlo.top_k`, by what it computes."""

from __future__ import annotations

from typing import Any

from comp.ir import DYNAMIC, Block, Value, i32
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.constants import splat_of


def is_top_k(body: Block) -> bool:
    """Whether it gives the first few of its one argument, and their positions, in descending order of each row."""
    ends = body.terminator.operands
    sources = [_prefix_of(end) for end in ends]
    sort: Any = sources[0] and sources[0].owner
    if (
        type(sort) is not hlo.Sort
        or sources != list(sort.results)
        or not all(op.is_effect_free for op in body.ops[:-1])
    ):
        return False
    (keys, positions), kept = sort.inputs, ends[0].type.shape
    counter: Any = positions.owner
    return (
        keys is body.args[0]
        and isinstance(counter, (hlo.Iota, hlo.DynamicIota))
        and positions.type.element is i32
        and sort.dim == counter.dim == len(kept) - 1
        and kept == ends[1].type.shape
        and kept[-1] != DYNAMIC
        and all(_keeps_all_rows(end, keys) for end in ends)
        and _descends(sort.comparator.entry)
    )


def _prefix_of(value: Value) -> Value | None:
    match value.owner:
        case hlo.Slice(operand=source, start_indices=starts, strides=strides):
            return source if set(starts) == {0} and set(strides) == {1} else None
        case hlo.RealDynamicSlice(operand=source, start_indices=starts, strides=strides):
            return source if splat_of(starts) == 0 and splat_of(strides) == 1 else None
    return None


def _keeps_all_rows(part: Value, whole: Value) -> bool:
    shape, cut = whole.type.shape[:-1], part.owner
    if part.type.shape[:-1] != shape or DYNAMIC not in shape:
        return bool(part.type.shape[:-1] == shape)
    limits = cut.limit_indices.owner if isinstance(cut, hlo.RealDynamicSlice) else None
    if not isinstance(limits, hlo.Concatenate) or any(limit.type.shape != (1,) for limit in limits.inputs):
        return False
    return all(n != DYNAMIC or _is_extent(limits.inputs[dim], whole, dim) for dim, n in enumerate(shape))


def _is_extent(value: Value, of: Value, dim: int) -> bool:
    op: Any = value.owner
    while type(op) is hlo.Reshape or (type(op) is hlo.Convert and op.result.type.element.width >= 32):
        op = op.operand.owner
    return type(op) is hlo.GetDimensionSize and (op.operand, op.dim) == (of, dim)


def _descends(comparator: Block) -> bool:
    test = comparator.terminator.operands[0].owner
    if not isinstance(test, hlo.Compare) or test.direction != "GT" or list(test.operands) != comparator.args[:2]:
        return False
    kind = hlo.kind_of(test.lhs.type.element)
    return test.compare_type == "TOTALORDER" if kind is hlo.FLOAT else bool(kind & hlo.INT)
