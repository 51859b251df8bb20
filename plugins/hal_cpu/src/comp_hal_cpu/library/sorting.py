"""Launches the kernels of `sort.h` and `long_sort.h`: sort by integer keys, and top-k."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Builder, Value, element_bytes, i8, i32
from comp_affine.machine import Machine
from comp_codegen.ext.rows import Rows, ceil_divide, product
from comp_hal_cpu.library.launches import NULL, Output, dispatch, replace_results
from comp_linalg.ext import Sort, TopK
from comp_shape.extents import Extent, as_value
from comp_std import arith

ITEM_BYTES, SLACK_BYTES = 24, 512  # of scratch: each key beside its position, and room to sort them
MOST_PIECES, SAMPLES_PER_PIECE, SPARE_CANDIDATES = 256, 16, 32  # as in the kernels
SHORTEST_PIECE = 1 << 13  # elements; below that, dealing a row out costs more than threads gain
PIECES_PER_THREAD = 4  # even out buckets of different sizes


def sort_by_keys(op: Sort) -> None:
    if op.body.blocks:
        return
    b, rows = Builder.before(op), Rows(op)
    wanted = [result for result in op.results if result.uses]
    keys, values = op.inputs[: op.keys], [op.inputs[result.index] for result in wanted]
    if (pieces := _pieces(rows, Machine.of(op), SHORTEST_PIECE)) > 1:
        results = _sample_sort(b, rows, pieces, keys, values)
    else:
        arguments = [*rows.header, len(keys), len(values), *_columns([*keys, *values])]
        results = dispatch(b, "comp_sort", rows.tasks, _room(b, rows.length), arguments, _like(rows, values))
    replace_results(op, wanted, results)


def _pieces(rows: Rows, machine: Machine, shortest: int) -> int:
    """Into how many tasks to cut each row: a power of two. A sort has one right answer, so any number gives it."""
    if not isinstance(rows.length, int) or not isinstance(rows.count, int) or 0 < machine.threads <= rows.count:
        return 1
    wanted = -(-PIECES_PER_THREAD * machine.threads // max(rows.count, 1))
    return min(1 << (wanted - 1).bit_length(), 1 << (rows.length // shortest or 1).bit_length() - 1, MOST_PIECES)


def _sample_sort(
    b: Builder, rows: Rows, pieces: int, keys: Sequence[Value], values: Sequence[Value]
) -> Sequence[Value]:
    def job(columns: Sequence[Value], *own: Extent) -> list[Extent]:
        return [pieces, rows.length, len(keys), len(values), *_columns(columns), *own]

    tasks, columns = product(b, [rows.count, pieces]), [*keys, *values]
    each, scratch = Output([tasks], i32), _room(b, SAMPLES_PER_PIECE * pieces)
    splitters = dispatch(b, "comp_sort_splitters", rows.count, scratch, job(columns), [each])
    outputs = [Output(rows.shape, i8), Output([tasks, pieces], i32)]
    buckets = dispatch(b, "comp_sort_buckets", tasks, 0, job(columns, *splitters), outputs)
    starts, *dealt = dispatch(b, "comp_sort_deal", tasks, 0, job(columns, *buckets), [each, *_like(rows, columns)])
    usual = product(b, [2, ceil_divide(b, rows.length, pieces)])
    # For buckets that are larger. Its pages are hardly ever touched.
    room = Output([rows.count, _room(b, rows.length, pieces)], i8)
    arguments = job(dealt, usual, starts)
    return dispatch(b, "comp_sort_dealt", tasks, _room(b, usual), arguments, [room, *_like(rows, values)])[1:]


def top_k(op: TopK) -> None:
    b, rows = Builder.before(op), Rows(op)
    k = op.extents[-1] if op.positions.type.shape[-1] < 0 else op.positions.type.shape[-1]
    positions, pieces = Output([*rows.shape[:-1], k], i32), 1
    kept: Extent = rows.length
    if isinstance(k, int) and k:
        kept = min(2 * k + SPARE_CANDIDATES, rows.length) if isinstance(rows.length, int) else 2 * k + SPARE_CANDIDATES
        pieces = _pieces(rows, Machine.of(op), max(4 * SHORTEST_PIECE, 64 * k))  # Each piece first sorts a few k.
    scratch = _room(b, kept)
    if pieces == 1:
        results = dispatch(b, "comp_top_k", rows.tasks, scratch, [*rows.header, k, *_columns([op.keys])], [positions])
    else:
        tasks, element = product(b, [rows.count, pieces]), op.keys.type.element
        arguments = [pieces, rows.length, k, *_columns([op.keys]), NULL]
        outputs = [Output([tasks, k], i32), Output([tasks, k], element)]
        origins, best = dispatch(b, "comp_top_k_of_pieces", tasks, scratch, arguments, outputs)
        arguments = [1, product(b, [pieces, k]), k, *_columns([best]), origins]
        outputs = [positions, positions._replace(element=element)]
        results = dispatch(b, "comp_top_k_of_pieces", rows.count, scratch, arguments, outputs)
    replace_results(op, op.results, results[:1])


def _room(b: Builder, count: Extent, sorts: int = 1) -> Extent:
    """In bytes."""
    size, slack = product(b, [count, ITEM_BYTES]), sorts * SLACK_BYTES
    return size + slack if isinstance(size, int) else b.emit(arith.AddI, size, as_value(b, slack))


def _like(rows: Rows, values: Sequence[Value]) -> list[Output]:
    return [Output(rows.shape, value.type.element) for value in values]


def _columns(values: Sequence[Value]) -> list[Extent]:
    return [word for value in values for word in (value, element_bytes(value.type))]
