"""Launches the kernels of `sort.h`: sort by integer keys, and top-k."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Builder, Value
from comp_codegen.ext.rows import Rows, product
from comp_hal.storage import element_bytes
from comp_hal_cpu.library.launches import dispatch, replace_results
from comp_linalg.ext import Sort, TopK
from comp_shape.extents import Extent, as_value
from comp_std import arith

_ITEM_BYTES, _SLACK_BYTES = 24, 512  # of scratch: each key beside its position, and room to sort them


def sort_by_keys(op: Sort) -> None:
    if op.body.blocks:
        return
    b, rows = Builder.before(op), Rows(op)
    wanted = [result for result in op.results if result.uses]
    columns = [*op.inputs[: op.keys], *(op.inputs[result.index] for result in wanted)]
    arguments = [*rows.header, op.keys, len(wanted), *_columns(columns)]
    scratch = _sorting_room(b, rows.length)
    sorted_values = dispatch(b, "comp_sort", rows.tasks, scratch, arguments, wanted, rows.dynamic * len(wanted))
    replace_results(op, wanted, sorted_values)


def top_k(op: TopK) -> None:
    b, rows = Builder.before(op), Rows(op)
    k = op.extents[-1] if op.positions.type.shape[-1] < 0 else op.positions.type.shape[-1]
    extents = [extent for extent in (*rows.shape[:-1], k) if isinstance(extent, Value)]
    arguments = [*rows.header, k, *_columns([op.keys])]
    kept = min(rows.length, 2 * k + 32) if isinstance(k, int) and isinstance(rows.length, int) else rows.length
    scratch = _sorting_room(b, kept)
    replace_results(op, op.results, dispatch(b, "comp_top_k", rows.tasks, scratch, arguments, op.results, extents))


def _sorting_room(b: Builder, count: Extent) -> Extent:
    size = product(b, [count, _ITEM_BYTES])
    return size + _SLACK_BYTES if isinstance(size, int) else b.emit(arith.AddI, size, as_value(b, _SLACK_BYTES))


def _columns(values: Sequence[Value]) -> list[Extent]:
    return [word for value in values for word in (value, element_bytes(value.type))]
