"""The loops around the register tile: tasks, slabs and runs of the sum, rows, panels, and the rest of the stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import Value, index
from comp_affine.index import ONE, ZERO, Expr, ceil_div, expr, linearize, maximum, minimum
from comp_affine.space import Axis, Space
from comp_codegen import memory
from comp_codegen.analysis.pieces import Piece, Pieces, piece
from comp_codegen.analysis.product import Product
from comp_codegen.attributes import SCHEDULE, ContractionSchedule
from comp_codegen.emit.contraction.calls import Operands, end_run, multiply, multiply_listed
from comp_codegen.emit.contraction.finishing import Finisher
from comp_codegen.emit.contraction.packing import Where
from comp_codegen.emit.contraction.panels import PANELS, Span, locate
from comp_codegen.emit.contraction.prefetching import Prefetcher
from comp_codegen.emit.contraction.tile import Sweep, Tile
from comp_codegen.emit.contraction.zeros import LiveSteps
from comp_codegen.emit.folds import FoldingElements
from comp_codegen.emit.kernels import Kernels
from comp_codegen.kernel import Kernel
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across


class Contraction:
    """Computes a stage that holds a contraction, calling `put` for each vector of its elements."""

    def __init__(
        self, kernels: Kernels, f: Kernel, elements: FoldingElements, problem: Product, put: Callable[[Point], Any]
    ) -> None:
        self.f, self.library, self.problem = f, kernels.library, problem
        schedule: ContractionSchedule = problem.op.attrs[SCHEDULE]
        micro_kernel = kernels.micro_kernels[schedule.micro_kernel]
        tile = Tile(
            micro_kernel, problem.element, schedule.rows, schedule.vectors, problem.lanes, schedule.unroll, problem.step
        )
        self.schedule, self.tile, self.slabs = schedule, tile, Pieces(problem.summed, schedule.slab)
        self.panels = PANELS[schedule.strategy](kernels, f, elements, problem, tile, self.slabs)
        self.prefetcher = Prefetcher(f, problem, self.panels)
        self.finisher = Finisher(f, elements, problem, tile, put)
        self.row_tiles = ceil_div(problem.m.extent, tile.rows)
        self.rows, self.row_address = locate(problem, elements, problem.op.rows)  # type: ignore[misc]

        # Between slabs, all the tiles of a task wait here; otherwise only the one in hand.
        waiting = tile.size * (schedule.row_tiles * schedule.panels if self.slabs.grid else 1)
        self.totals = f.scratch(tile.element, waiting)
        self.has_runs = 0 < schedule.run < problem.k.high
        self.partial = f.scratch(tile.element, waiting) if self.has_runs else self.totals
        held = tile.rows * ((schedule.row_tiles or self.row_tiles.high) if schedule.rows_inside else 1)
        self.starts = Buffer.dense(f.scratch(index, held), (expr(held),), None)
        self.runs, self.live = Pieces(problem.summed, 0 if self.slabs.grid else schedule.run), None
        if schedule.skips_zeros:
            pieces = self.slabs if self.slabs.grid else self.runs
            listed = max(schedule.kept_lists, held // tile.rows)
            self.live = LiveSteps(f, self.library, problem, tile, listed, pieces, schedule.kept_lists > 0)

    def emit(self, task: Sequence[Axis] | None) -> None:
        """Within the task that has these coordinates, or if there is none as the kernel's tasks."""
        if task is None:
            self._as_tasks()
            return
        problem, key = self.problem, None
        # Panels last from task to task if only the task's coordinates decide what is in them.
        is_shared = not problem.matrices
        if is_shared and all(read.tensor in problem.body.tensors for read in problem.column_reads):
            deciding = [axis for axis in task if axis.var in problem.column_variables]
            key = linearize([axis.index for axis in deciding], [axis.extent for axis in deciding])
        rows, panels = Span(ZERO, self.row_tiles), Span(ZERO, self.panels.count)
        across(self.f, Point(), problem.batch, lambda point: self._block(point.where, rows, panels, key))

    def _as_tasks(self) -> None:
        batch, panels, row_tiles = self.problem.batch, self.schedule.panels, self.schedule.row_tiles
        counts = [axis.extent for axis in batch]
        counts += ceil_div(self.panels.count, panels), ceil_div(self.row_tiles, row_tiles)

        def task(*coordinates: Expr) -> None:
            first_panel, first_tile = coordinates[-2] * panels, coordinates[-1] * row_tiles
            self._block(
                dict(zip([axis.var for axis in batch], coordinates, strict=False)),
                Span(first_tile, piece(self.row_tiles, row_tiles, first_tile)),
                Span(first_panel, piece(self.panels.count, panels, first_panel)),
                None if counts[-1] is ONE else linearize(coordinates[:-1], counts[:-1]),
            )

        self.f.tasks(counts, task, self.schedule.threaded)

    def _block(self, where: Where, rows: Span, panels: Span, key: Expr | None) -> None:
        self.f.loop(self.slabs.count, lambda number: self._slab(where, rows, panels, key, self.slabs.numbered(number)))

    def _slab(self, where: Where, rows: Span, panels: Span, key: Expr | None, slab: Piece) -> None:
        f, problem, tile = self.f, self.problem, self.tile
        self.panels.prepare(where, panels, slab, key)
        if self.live:
            self.live.prepare()
        row_address = self.row_address.substitute(slab.moves).substitute(where)
        # Each row's start is noted once. From there all rows move alike, as the first one does.
        row_start = row_address.substitute(slab.corner())
        row_step = row_address.split([axis.var for axis in slab.axes])[0]

        def one_tile(t: Expr, p: Expr, slot: Expr) -> None:
            starts = f.advance(self.starts.memref, slot * self.tile.rows)
            place = ZERO if slab.number is None else (t * self.schedule.panels + p) * tile.size
            memref, address = self.panels.panel(where, panels, p, slab)

            def with_tile(tile: Tile) -> None:
                ahead = self.prefetcher.next_panel(tile, where, panels.first + p, rows.first + t, slab)
                if self.schedule.prefetch_rows:
                    ahead = self.prefetcher.or_next_rows(ahead, tile, self.rows, row_address, p, rows.first + t, slab)

                def product(steps: Piece, result: Value, resume: Expr | None, run: Expr = ZERO) -> None:
                    moving = steps.moved((row_step, address))
                    row, panel = (each.substitute(steps.corner()) for each in moving)
                    space = Space(steps.axes, moving).merge()
                    strides = [problem.strides(each, space.axes) or [] for each in space.watched]
                    sweeps = [Sweep(axis.extent, *by) for axis, *by in zip(space.axes, *strides, strict=True)]
                    found = f.advance(memref, panel)
                    done = run * self.runs.steps
                    fetched = self.prefetcher.nothing(tile, found) if ahead is None else ahead.after(f, done)
                    buffers = f.advance(self.rows, row), starts, found, f.advance(result, place)
                    call = f, self.library, tile, Operands(*buffers, fetched, resume)
                    if self.live is None:
                        return multiply(*call, sweeps, problem.word_strides)
                    listed = self.live.listed(steps, (rows.first + t, slab.number or run))
                    f.when(
                        [listed.whole * self.schedule.most_live - listed.live * 16],
                        lambda: multiply_listed(*call, listed),
                        lambda: multiply(*call, sweeps, problem.word_strides),
                    )

                if slab.number is None:
                    self._whole_sum(tile, product, slab)
                else:
                    self._one_slab(tile, product, slab, slab.number, place)

            which = where, rows.first + t, panels.first + p
            is_last = [] if slab.number is None else [slab.number + 1 - self.slabs.count]
            if self.schedule.prefetch_finish:
                f.when(is_last, lambda: self.finisher.prefetch(*which))
            edge, left = self.schedule.edge_rows, problem.m.extent - (rows.first + t) * tile.rows
            f.when(
                [edge - left if edge else -ONE], lambda: with_tile(tile._replace(rows=edge)), lambda: with_tile(tile)
            )
            f.when(is_last, lambda: self.finisher.run(*which, f.advance(self.totals, place)))

        def row_tile(t: Expr) -> None:
            self._note_starts(row_start, Span(rows.first + t, ONE))
            self._find_live_steps(row_step, slab, Span(rows.first + t, ONE))
            f.loop(panels.length, lambda p: one_tile(t, p, ZERO))

        def panel(p: Expr) -> None:
            f.loop(rows.length, lambda t: one_tile(t, p, t))

        if self.schedule.rows_inside:
            self._note_starts(row_start, rows)
            self._find_live_steps(row_step, slab, rows)
            f.loop(panels.length, panel)
        else:
            f.loop(rows.length, row_tile)

    def _find_live_steps(self, row_step: Expr, slab: Piece, rows: Span) -> None:
        f, runs, live = self.f, self.runs, self.live
        if live is None:
            return

        def find(held: Expr, run: Expr) -> None:
            steps = runs.numbered(run) if slab.number is None else Piece(slab.axes, {})
            starts = f.advance(self.starts.memref, held * self.tile.rows)
            live.find(self.rows, starts, row_step, steps, (rows.first + held, slab.number or run))

        f.loop(rows.length, lambda held: f.loop(runs.count, lambda run: find(held, run)))

    def _whole_sum(self, tile: Tile, product: Callable[..., None], whole: Piece) -> None:
        f, runs = self.f, self.runs

        def run(number: Expr) -> None:
            product(runs.numbered(number), self.partial, number, number)
            end_run(f, self.library, tile, self.partial, self.totals, number)

        f.when(
            [self.problem.k - self.schedule.run - 1 if self.has_runs else -ONE],
            lambda: f.loop(runs.count, run),
            lambda: product(whole, self.totals, ZERO if self.has_runs else None),
        )

    def _one_slab(self, tile: Tile, product: Callable[..., None], slab: Piece, number: Expr, place: Expr) -> None:
        f = self.f
        product(Piece(slab.axes, {}), self.partial, number)
        if self.has_runs:
            runs, last = Pieces(self.problem.summed, self.schedule.run), self.slabs.count - 1
            run, following = runs.holding(slab), runs.holding(self.slabs.numbered(minimum(number + 1, last)))
            is_end = maximum(following - run - 1, number - last)
            tiles = f.advance(self.partial, place), f.advance(self.totals, place)
            f.when([is_end], lambda: end_run(f, self.library, tile, *tiles, run))

    def _note_starts(self, address: Expr, rows: Span) -> None:
        """Rows past the end repeat the last one, and their results are dropped."""
        f, m = self.f, self.problem.m

        def row(r: Expr) -> None:
            number = f.settle(minimum(rows.first * self.tile.rows + r, m.extent - 1))
            memory.store(f, f.index(address.substitute({m.var: number})), self.starts, (r,), Point())

        f.loop(rows.length * self.tile.rows, row)
