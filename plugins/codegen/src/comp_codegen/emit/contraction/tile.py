"""The subroutine in which contractions spend their time. Most strides are arguments, so that kernels share it."""

from __future__ import annotations

from functools import cache
from itertools import product
from typing import Any, NamedTuple

from comp.hooks import resolve
from comp.ir import Type, Value, VectorType, element_bytes, i32, index
from comp_affine.index import ONE, UNBOUNDED, ZERO, Expr, expr
from comp_affine.machine import CACHE_LINE
from comp_codegen import memory
from comp_codegen.analysis.step import Step
from comp_codegen.emit.contraction.body import run_body
from comp_codegen.kernel import Function, Values, flat
from comp_codegen.memory import Buffer
from comp_codegen.micro_kernels.specs import MicroKernelSpec
from comp_codegen.points import Point
from comp_linalg.costs import CostModel
from comp_std import arith

PACE = 1 << 12


class Tile(NamedTuple):
    """`rows` by `vectors` accumulators of `lanes` elements."""

    micro_kernel: MicroKernelSpec
    element: Type
    rows: int
    vectors: int
    lanes: int
    unroll: int  # steps of the innermost loop at once
    step: Step

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes

    @property
    def size(self) -> int:
        return self.rows * self.columns


class Sweep(NamedTuple):
    """One of the nested loops of a sum, and how far the rows and the panel move with each step."""

    steps: Expr
    row_stride: Expr
    panel_stride: Expr


class Ahead(NamedTuple):
    """Pieces of `width` elements, `stride` apart, to fetch meanwhile: `pace / PACE` of one with each step."""

    memref: Value
    stride: Expr
    pace: Expr
    width: int
    is_stream: bool  # The pieces lie end to end, so that the pace can be a number of elements for each turn.

    def after(self, f: Function, steps: Expr) -> Ahead:
        return self._replace(memref=f.advance(self.memref, steps * self.pace // PACE * self.stride))


class Listed(NamedTuple):
    """The `live` steps to take out of a `whole` sum: for each, its offset in the rows and that in the panel."""

    offsets: Value
    live: Expr
    whole: Expr


class Variant(NamedTuple):
    tile: Tile
    depth: int
    resumes: bool
    fetched_lines: int  # in each turn of the loop
    fetches_stream: bool
    has_dense_words: bool
    has_remainder: bool = False
    is_dense: tuple[bool, bool] = False, False  # whether the rows, and the panel, of an unrolled loop lie side by side
    is_listed: bool = False


def rows_of(f: Function, tile: Tile, memref: Value, starts: Value) -> list[Value]:
    """The buffer from the start of each of a tile's rows on."""
    table = Buffer.dense(starts, (expr(tile.rows),))
    offsets = [memory.load(f, table, (expr(r),), Point()) for r in range(tile.rows)]
    return [f.advance(memref, f.bind(offset, -UNBOUNDED, UNBOUNDED)) for offset in offsets]


class TileBuilder:
    """Offsets into the rows, the panel and what lies ahead are carried and added to, with the accumulators."""

    def __init__(self, f: Function, variant: Variant) -> None:
        self.f, self.variant, self.tile = f, variant, variant.tile
        tile = variant.tile
        elements = tile.step.row_element, index, tile.step.column_element, tile.element, tile.step.column_element
        memref, starts, self.panel, self.result, self.ahead = (f.entry.add_argument(flat(each)) for each in elements)
        self.sweeps = [Sweep(f.parameter(0), f.parameter(), f.parameter()) for _ in range(variant.depth)]
        self.ahead_stride, self.pace = f.parameter(), f.parameter()
        word_stride, vector_stride = (f.parameter(), f.parameter()) if tile.step.body else (ONE, expr(tile.lanes))
        self.word_stride = ONE if variant.has_dense_words else word_stride
        self.vector_starts = [vector_stride * v for v in range(tile.vectors)]
        if variant.is_dense[0]:
            self.sweeps[-1] = self.sweeps[-1]._replace(row_stride=ONE)
        if variant.is_dense[1]:
            self.sweeps[-1] = self.sweeps[-1]._replace(panel_stride=expr(tile.columns))
        self.rows = [Buffer.dense(row, (ONE,), None) for row in rows_of(f, tile, memref, starts)]

    def _offset(self, value: Value, low: int = -UNBOUNDED) -> Expr:
        return self.f.bind(value, low, UNBOUNDED)

    def build(self) -> None:
        f, tile = self.f, self.tile
        places = [expr(i * tile.lanes) for i in range(tile.rows * tile.vectors)]
        totals = zeros = [f.constant(0, VectorType((tile.lanes,), tile.element))] * len(places)
        if self.variant.resumes:
            totals = list(
                f.when(
                    [f.parameter() - 1],
                    lambda: [memory.load_vector(f, self.result, at, tile.lanes) for at in places],
                    lambda: zeros,
                )
            )
        start = f.index(ZERO)
        if self.variant.is_listed:
            totals = list(self._listed(totals))
        elif self.sweeps:
            totals = list(self._sweep(0, start, start, start, *totals)[1:])
        else:
            totals = self._step(ZERO, ZERO, totals)
        for total, at in zip(totals, places, strict=True):
            memory.store_vector(f, total, self.result, at)

    def _sweep(self, level: int, *carried: Value) -> Values:
        """Returns how far the prefetch has come, and the accumulators."""
        f, (steps, row_stride, panel_stride) = self.f, self.sweeps[level]
        is_innermost = level == len(self.sweeps) - 1

        def run(count: Expr, at_once: int, carried: Values) -> Values:
            def body(_: Expr, row_at: Value, panel_at: Value, ahead_at: Value, *totals: Any) -> Values:
                if is_innermost:
                    done, held = self._offset(ahead_at, 0), list(totals)
                    self._prefetch(
                        self.ahead, done if self.variant.fetches_stream else done // PACE * self.ahead_stride
                    )
                    for i in range(at_once):
                        at = self._offset(row_at) + row_stride * i, self._offset(panel_at) + panel_stride * i
                        if i:  # This also keeps the back end from bunching the loads of several steps, and spilling.
                            memory.prefetch(
                                f, self.panel, at[1] + panel_stride * CostModel.prefetched_steps, locality=3
                            )
                        held = self._step(*at, held)
                    pace = self.pace if self.variant.fetches_stream else self.pace * at_once
                    inner: Values = [f.pure(arith.AddI, ahead_at, f.index(pace)), *held]
                else:
                    inner = self._sweep(level + 1, row_at, panel_at, ahead_at, *totals)
                pairs = (row_at, row_stride), (panel_at, panel_stride)
                return [*(f.pure(arith.AddI, at, f.index(by * at_once)) for at, by in pairs), *inner]

            return f.loop(count, body, carried)

        at_once = self.tile.unroll if is_innermost else 1
        results = run(steps // at_once, at_once, carried)
        if is_innermost and self.variant.has_remainder:
            results = run(steps % at_once, 1, results)
        return results[2:]

    def _listed(self, totals: Values) -> Values:
        """Pointers move, and not offsets: there are no registers for both."""
        f, unroll, count = self.f, self.tile.unroll, self.f.parameter(0)

        def run(turns: Expr, at_once: int, carried: Values) -> Values:
            def body(_: Expr, steps: Value, ahead: Value, *totals: Value) -> Values:
                held, offsets = list(totals), Buffer.dense(steps, (expr(at_once), expr(2)))
                for i in range(at_once):
                    if i % 2 == 0:
                        self._prefetch(ahead, ZERO)
                        ahead = f.advance(ahead, self.pace * min(2, at_once))
                    at = [self._offset(memory.load(f, offsets, (expr(i), side), Point())) for side in (ZERO, ONE)]
                    held = self._step(at[0], at[1], held)
                return [f.advance(steps, expr(2 * at_once)), ahead, *held]

            return f.loop(turns, body, carried)

        carried = run(count // unroll, unroll, [f.entry.add_argument(flat(i32)), self.ahead, *totals])
        return run(count % unroll, 1, carried)[2:]

    def _prefetch(self, memref: Value, start: Expr) -> None:
        line = CACHE_LINE // element_bytes(self.tile.step.column_element)
        for number in range(self.variant.fetched_lines):
            memory.prefetch(self.f, memref, start + number * line)

    def _step(self, row_at: Expr, panel_at: Expr, totals: Values) -> list[Value]:
        f, tile = self.f, self.tile

        @cache
        def row(r: int, word: int) -> Value:
            return f.broadcast(memory.load(f, self.rows[r], (row_at + word * self.word_stride,), Point()), tile.lanes)

        @cache
        def column(v: int, word: int) -> Value:
            start = self.vector_starts[v]
            memref, start = (f.advance(self.panel, start), ZERO) if start.terms else (self.panel, start)
            return memory.load_vector(f, memref, start + panel_at + word * tile.lanes, tile.lanes, written=None)

        cells, multiply_add = list(product(range(tile.rows), range(tile.vectors))), resolve(tile.micro_kernel.step)
        if tile.step.body:
            return run_body(f, tile.step, multiply_add, dict(zip(cells, totals, strict=True)), row, column)
        columns = [column(v, 0) for v in range(tile.vectors)]
        return [multiply_add(f, total, row(r, 0), columns[v]) for (r, v), total in zip(cells, totals, strict=True)]
