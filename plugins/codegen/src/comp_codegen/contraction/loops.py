"""The loops around the register tile: tasks, slabs of the sum, rows, panels, and the rest of the stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from comp.ir import Value, index
from comp_affine.index import ONE, ZERO, Expr, ceil_div, expr, linearize, maximum, minimum
from comp_affine.space import Axis, Space, estimate, variables, volume
from comp_codegen import memory
from comp_codegen.contraction.panels import PackedAhead, PackedByTasks, Panels, Span, Where
from comp_codegen.contraction.plan import plan
from comp_codegen.contraction.problem import Problem
from comp_codegen.contraction.slabs import Slab, Slabs
from comp_codegen.contraction.tile import PACE, Ahead, Sweep, multiply
from comp_codegen.job import Job
from comp_codegen.kernel import THREAD_CYCLES, Kernel
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across, along, piece
from comp_codegen.survey import Survey
from comp_linalg.indexing import Index

Put = Callable[[Point, Index], None]

_MOST_SHARES = 16  # row tiles that take part in a prefetch
_MOST_ROWS_HELD = 256


def emit(
    job: Job, kernel: Kernel, survey: Survey, axes: Sequence[Axis], at: Index, put: Put, task: Sequence[Axis] | None
) -> float:
    """Compute a stage that holds a contraction, calling `put` for its elements. Returns a guess at the cycles.

    It runs within the task at the coordinates `task`, or if that is None as the kernel's tasks.
    """
    loops = _Loops(job, kernel, Problem(survey, axes, at), put, is_alone=task is None)
    if task is None:
        loops.as_tasks()
    else:
        loops.within(task)
    return loops.plan.cycles


class _Loops:
    def __init__(self, job: Job, kernel: Kernel, problem: Problem, put: Put, is_alone: bool) -> None:
        self.job, self.f, self.problem, self.put, self.is_alone = job, kernel, problem, put, is_alone
        self.column_sources = [touch.tensor for touch in problem.columns.touches if touch.tensor is not None]
        self.column_variables = variables(problem.columns.addresses)
        is_steady = self._has_steady_columns()
        self.plan = plan(problem, kernel.machine, is_alone, is_steady, job.library.tiles)
        tile = self.tile = self.plan.tile
        self.slabs = Slabs(problem, self.plan.slab_steps)
        kind = PackedAhead if is_steady else Panels if self.plan.in_place else PackedByTasks
        self.panels = kind(job, kernel, problem, self.plan, self.slabs)
        self.row_tiles = ceil_div(problem.m.extent, tile.rows)
        job.flops += 2 * job.indexer.size(problem.op.rows)

        # Between slabs, all the tiles of a task wait here; otherwise only the one in hand.
        waiting = (self.plan.row_tiles or 1) * (self.plan.panels or 1) if self.slabs.size else 1
        self.results = kernel.scratch(tile.element, waiting * tile.rows * tile.columns)
        # If a task has fewer rows than columns, each panel meets all the rows while it is in the nearest cache.
        self.rows_held = (self.plan.row_tiles or self.row_tiles.high) * tile.rows
        columns = (self.plan.panels or estimate(self.panels.count)) * tile.columns
        if self.rows_held > min(_MOST_ROWS_HELD, columns // 2):
            self.rows_held = tile.rows
        self.starts = Buffer.dense(kernel.scratch(index, self.rows_held), (expr(self.rows_held),), None)

    def _has_steady_columns(self) -> bool:
        problem = self.problem
        own = {problem.n.var, *(axis.var for axis in problem.summed)}
        is_static = not (problem.n.extent.terms or problem.k.terms or problem.columns.uses_scalars)
        return is_static and self.column_variables <= own and self.job.steady.issuperset(self.column_sources)

    def within(self, task: Sequence[Axis]) -> None:
        batch, used, key = self.problem.batch, self.column_variables, None
        # Panels last from task to task if only the task's coordinates decide what is in them.
        if not any(axis.var in used for axis in batch) and all(each in self.job.shapes for each in self.column_sources):
            deciding = [axis for axis in task if axis.var in used]
            key = linearize([axis.var.expr for axis in deciding], [axis.extent for axis in deciding])
        rows, panels = Span(ZERO, self.row_tiles), Span(ZERO, self.panels.count)
        across(self.f, Point(), batch, lambda point: self._block(point.where, rows, panels, key))

    def as_tasks(self) -> None:
        batch, panels, row_tiles = self.problem.batch, self.plan.panels, self.plan.row_tiles
        assert panels and row_tiles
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

        self.f.tasks(counts, task, threaded=self.plan.cycles > THREAD_CYCLES or any(count.terms for count in counts))

    def _block(self, where: Where, rows: Span, panels: Span, key: Expr | None) -> None:
        self.slabs.each(self.f, lambda slab: self._slab(where, rows, panels, key, slab))

    def _slab(self, where: Where, rows: Span, panels: Span, key: Expr | None, slab: Slab) -> None:
        f, problem, tile, starts = self.f, self.problem, self.tile, self.starts.memref
        self.panels.prepare(where, panels, slab, key)
        row_address = problem.row_address.substitute(slab.moves)
        space = Space(slab.axes, [row_address, self.panels.address(slab)]).merge()
        strides = [problem.strides(address, space.axes) or [] for address in space.watched]
        sweeps = [Sweep(axis.extent, *steps) for axis, *steps in zip(space.axes, *strides, strict=True)]
        row_start = row_address.substitute(where | slab.corner())

        def one_tile(t: Expr, p: Expr, starts: Value) -> None:
            place = ZERO if slab.number is None else (t * (self.plan.panels or 1) + p) * (tile.rows * tile.columns)
            panel, result = self.panels.panel(where, panels, p, slab), f.advance(self.results, place)
            ahead = self._ahead(where, panels.first + p, rows.first + t, slab) or Ahead(panel, ZERO, ZERO)
            multiply(f, self.job.library, tile, problem.rows.memref, starts, panel, sweeps, result, ahead, slab.number)
            is_last = [] if slab.number is None else [slab.number + 1 - self.slabs.count]
            f.when(is_last, lambda: self._finish(where, rows.first + t, panels.first + p, place))

        def row_tile(t: Expr) -> None:
            self._locate(row_start, Span(rows.first + t, ONE))
            f.loop(panels.length, lambda p: one_tile(t, p, starts))

        def panel(p: Expr) -> None:
            f.loop(rows.length, lambda t: one_tile(t, p, f.advance(starts, t * tile.rows)))

        if self.rows_held > tile.rows:
            self._locate(row_start, rows)
            f.loop(panels.length, panel)
        else:
            f.loop(rows.length, row_tile)

    def _locate(self, address: Expr, rows: Span) -> None:
        """Note where each row starts. Rows past the end repeat the last one, and their results are dropped."""
        f, m = self.f, self.problem.m

        def row(r: Expr) -> None:
            number = f.settle(minimum(rows.first * self.tile.rows + r, m.extent - 1))
            memory.store(f, f.index(address.substitute({m.var: number})), self.starts, (r,), Point())

        f.loop(rows.length * self.tile.rows, row)

    def _ahead(self, where: Where, panel: Expr, row_tile: Expr, slab: Slab) -> Ahead | None:
        """Each row tile fetches a share of the panel that this thread will want next, so that memory never idles."""
        problem, slabs = self.problem, self.slabs
        size = volume([problem.n, *problem.summed]) * problem.item_bytes
        if not self.is_alone or problem.k.terms or size < self.f.machine.l2_bytes // 8:
            return None
        following = (slab.number or ZERO) + 1
        panel += following // slabs.count * (self.plan.panels or 1)
        place = self.panels.origin(where, panel, slabs.numbered(following % slabs.count) if slabs.size else slab)
        if place is None:
            return None
        shares = min(estimate(self.row_tiles), _MOST_SHARES)
        share = minimum(row_tile, shares - 1) * slabs.steps // shares
        pace = minimum(1, maximum(0, shares - row_tile)) * (PACE // shares)
        return Ahead(self.f.advance(place.memref, place.start + share * place.stride), place.stride, pace)

    def _finish(self, where: Where, row_tile: Expr, panel: Expr, place: Expr) -> None:
        """Run the rest of the stage on one tile, which lies at `place` in the results."""
        f, problem, tile, given = self.f, self.problem, self.tile, self.problem.elements.given
        first_row, first_column = row_tile * tile.rows, self.panels.packer.start(panel)
        is_ragged = problem.is_ragged(tile.columns)
        columns = Axis.named(
            "column", piece(problem.n.extent, tile.columns, first_column) if is_ragged else tile.columns
        )

        def row(r: Expr) -> None:
            def vector(point: Point) -> None:
                column = point.where[columns.var]
                at = place + r * tile.columns + column.split(f.varying)[1]
                given[problem.op.result] = memory.load_vector(f, self.results, at, tile.lanes, written=None)
                self.put(point.moved({problem.n.var: first_column + column}), problem.at)

            along(f, Point(where | {problem.m.var: first_row + r}), columns, tile.lanes, vector)

        f.loop(piece(problem.m.extent, tile.rows, first_row), row)
        given.pop(problem.op.result, None)
