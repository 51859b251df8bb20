"""Dispatches the kernels that come with the device: sort by integer keys, top-k and FFT.

Each takes a struct of words that starts with the number of rows and the rows in a task.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Builder, Op, TensorType, Value
from comp_codegen.ext.rows import Rows, product
from comp_hal.ops import Dispatch
from comp_hal.storage import element_bytes
from comp_linalg.ext import Fft, Sort, TopK
from comp_shape.extents import Extent, as_value
from comp_std import arith

_ITEM_BYTES, _SLACK_BYTES = 24, 512  # of scratch: each key beside its position, and room to sort them
_RADICES = (2, 3, 5, 7, 11, 13)
_MOST_LANES, _LANE_BYTES = 16, 1 << 18  # rows that an FFT interleaves, and the cache that they may fill
_LONG_ROW = 128  # fills the vectors alone, if its first passes are of radix 4
_STAGGER = 48  # numbers between an FFT's buffers
_FLOPS_PER_ROOT = 200


def sort_by_keys(op: Sort) -> None:
    b, rows = Builder.before(op), Rows(op)
    wanted = [result for result in op.results if result.uses]
    columns = [*op.inputs[: op.keys], *(op.inputs[result.index] for result in wanted)]
    arguments = [*rows.header, op.keys, len(wanted), *_columns(columns)]
    scratch = _sorting_room(b, rows.length)
    sorted_values = _dispatch(b, "comp_sort", rows.tasks, scratch, arguments, wanted, rows.dynamic * len(wanted))
    _replace(op, wanted, sorted_values)


def top_k(op: TopK) -> None:
    b, rows = Builder.before(op), Rows(op)
    k = op.extents[-1] if op.positions.type.shape[-1] < 0 else op.positions.type.shape[-1]
    extents = [extent for extent in (*rows.shape[:-1], k) if isinstance(extent, Value)]
    arguments = [*rows.header, k, *_columns([op.keys])]
    kept = min(rows.length, 2 * k + 32) if isinstance(k, int) and isinstance(rows.length, int) else rows.length
    scratch = _sorting_room(b, kept)
    _replace(op, op.results, _dispatch(b, "comp_top_k", rows.tasks, scratch, arguments, op.results, extents))


def fft(op: Fft) -> None:
    b, element, length = Builder.before(op), op.real.type.element, op.real.type.shape[-1]
    if length < 0:
        raise op.error("needs a static length")
    if length <= 1:
        op.replace_with(op.operands)
        return
    padded, width = _padded_length(length), element_bytes(op.real.type)
    lanes = _lanes(op.real.type, 4 * padded * width)
    plan_size = 2 * length if padded == length else 4 * padded + 2 * length
    plan = b.create(
        Dispatch,
        as_value(b, 1),
        as_value(b, 0 if padded == length else 4 * padded * width),
        [as_value(b, length), as_value(b, padded)],
        (),
        types=[TensorType([plan_size], element)],
        kernel=f"comp_fft_plan_{element}",
        flops=_FLOPS_PER_ROOT * padded,
    ).results[0]
    rows, step = Rows(op, lanes), -1 if op.inverse else 1  # The inverse is the transform with its parts swapped.
    arguments = [*rows.header, padded, plan, *op.operands[::step]]
    scratch = 4 * (padded * lanes + _STAGGER) * width
    flops = 5 * (length - 1).bit_length() * op.real.type.size if op.real.type.is_static else 0
    parts = _dispatch(b, f"comp_fft_{element}", rows.tasks, scratch, arguments, op.results, rows.dynamic * 2, flops)
    _replace(op, op.results, parts[::step])


def _sorting_room(b: Builder, count: Extent) -> Extent:
    size = product(b, [count, _ITEM_BYTES])
    return size + _SLACK_BYTES if isinstance(size, int) else b.emit(arith.AddI, size, as_value(b, _SLACK_BYTES))


def _padded_length(length: int) -> int:
    """The length itself if the kernel has its radices, and else a quick one that holds Bluestein's convolution."""
    rest = length
    for radix in _RADICES:
        while rest % radix == 0:
            rest //= radix
    if rest == 1:
        return length
    return min(odd << ((2 * length - 2) // odd).bit_length() for odd in (1, 3, 5, 9))


def _lanes(type: TensorType, row_bytes: int) -> int:
    if type.shape[-1] >= _LONG_ROW and type.shape[-1] % 16 == 0 and _padded_length(type.shape[-1]) == type.shape[-1]:
        return 1
    rows = type.size // type.shape[-1] if type.is_static else _MOST_LANES
    lanes = min(_MOST_LANES, _LANE_BYTES // row_bytes, rows) & -8
    return lanes or 1


def _columns(values: Sequence[Value]) -> list[Extent]:
    return [word for value in values for word in (value, element_bytes(value.type))]


def _dispatch(
    b: Builder,
    kernel: str,
    tasks: Extent,
    scratch: Extent,
    arguments: Sequence[Extent],
    like: Sequence[Value],
    extents: Sequence[Value],
    flops: int = 0,
) -> Sequence[Value]:
    words = [as_value(b, argument) for argument in arguments]
    tensors: list[Any] = [value.type for value in (*words, *like) if isinstance(value.type, TensorType)]
    traffic = sum(type.size * element_bytes(type) for type in tensors if type.is_static)
    types = [value.type for value in like]
    head = as_value(b, tasks), as_value(b, scratch)
    return b.create(Dispatch, *head, words, extents, types=types, kernel=kernel, flops=flops, bytes=traffic).results


def _replace(op: Op, results: Sequence[Value], values: Sequence[Value]) -> None:
    for result, value in zip(results, values, strict=True):
        result.replace_uses(value)
    op.erase()
