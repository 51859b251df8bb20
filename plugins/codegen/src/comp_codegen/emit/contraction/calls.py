"""Calls of the register tile's subroutines, each of which is built when it is first wanted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from comp.ir import Value, element_bytes
from comp_affine.index import ONE, ZERO, Expr, ceil_div, expr, maximum, minimum
from comp_affine.machine import CACHE_LINE
from comp_codegen import memory
from comp_codegen.emit.contraction.tile import PACE, Ahead, Listed, Sweep, Tile, TileBuilder, Variant
from comp_codegen.emit.runs import two_sum
from comp_codegen.executable import Library
from comp_codegen.kernel import Function, flat
from comp_std import func


class Operands(NamedTuple):
    """The product of `rows` and `panel` goes to the dense tile `result`, or is added to it if `resume` is above zero.

    `starts` holds the offset in `rows` of each of the tile's rows.
    """

    rows: Value
    starts: Value
    panel: Value
    result: Value
    ahead: Ahead
    resume: Expr | None


def multiply(
    f: Function, library: Library, tile: Tile, operands: Operands, sweeps: Sequence[Sweep], word_strides: Sequence[Expr]
) -> None:
    """If the step has a body, `word_strides` has the distance between a row's words, and between a panel's vectors."""
    ahead, resume = operands.ahead, operands.resume
    is_stream, pace, fetched = ahead.is_stream, ahead.pace, ahead.width
    if is_stream:
        pace = ceil_div(pace * (ahead.width * tile.unroll), PACE)
        fetched = max(min(pace.high, fetched), 1)
    lines = -(-fetched * element_bytes(tile.step.column_element) // CACHE_LINE)
    has_dense_words = word_strides[:1] == (ONE,)
    variant = Variant(tile, len(sweeps), resume is not None, lines, is_stream, has_dense_words)
    if tile.unroll > 1 and sweeps:
        steps, row_stride, panel_stride = sweeps[-1]
        is_dense = row_stride is ONE, panel_stride is expr(tile.columns)
        variant = variant._replace(has_remainder=steps % tile.unroll is not ZERO, is_dense=is_dense)
    numbers = [number for sweep in sweeps for number in sweep] + [ahead.stride, pace, *word_strides]
    _call(f, library, variant, operands, numbers + ([] if resume is None else [resume]))


def multiply_listed(f: Function, library: Library, tile: Tile, operands: Operands, listed: Listed) -> None:
    """Like `multiply`, for some steps only. They fetch as much of what lies ahead as all would, if they can."""
    ahead, resume = operands.ahead, operands.resume
    lines = -(-ahead.width * element_bytes(tile.element) // CACHE_LINE)
    pace = ceil_div(ahead.pace * listed.whole * ahead.width, maximum(listed.live, 1) * PACE)
    pace = minimum(pace, ahead.width // 2)  # A fetch serves two steps.
    variant = Variant(tile, 0, resume is not None, lines, fetches_stream=True, has_dense_words=True, is_listed=True)
    numbers = [ahead.stride, pace, *([] if resume is None else [resume]), listed.live]
    _call(f, library, variant, operands, numbers, listed.offsets)


def _call(f: Function, library: Library, variant: Variant, given: Operands, numbers: list[Expr], *more: Value) -> None:
    name = library.subroutine("tile", variant, f.loc, lambda g: TileBuilder(g, variant).build())
    buffers = given.rows, given.starts, given.panel, given.result, given.ahead.memref
    f.effect(func.Call, *buffers, *map(f.index, numbers), *more, callee=name)


def end_run(f: Function, library: Library, tile: Tile, run: Value, total: Value, earlier: Expr) -> None:
    """Add the tile `run` to the tile `total`, which is empty unless `earlier` is positive. `run` keeps the error."""

    def build(g: Function) -> None:
        run, total = (g.entry.add_argument(flat(tile.element)) for _ in range(2))
        count, earlier = g.parameter(0), g.parameter()

        def vector(i: Expr) -> None:
            at = i * tile.lanes
            new = memory.load_vector(g, run, at, tile.lanes, written=None)
            (old,) = g.when(
                [earlier - 1],
                lambda: [memory.load_vector(g, total, at, tile.lanes, written=None)],
                lambda: [g.constant(0, new.type)],
            )
            for value, memref in zip(two_sum(g, old, new), (total, run), strict=True):
                memory.store_vector(g, value, memref, at)

        g.loop(count, vector)

    name = library.subroutine("end_run", ("end_run", tile.element), f.loc, build)
    f.effect(func.Call, run, total, f.index(tile.rows * tile.vectors), f.index(earlier), callee=name)
