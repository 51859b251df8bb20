"""The loops around the register tile: tasks, slabs of the sum, rows, panels, and the rest of the stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from comp.ir import TensorType, Value, index
from comp_affine.index import ONE, ZERO, Expr, Var, ceil_div, expr, linearize, maximum, minimum
from comp_affine.space import Axis, Space, estimate, product, stride, variables, volume
from comp_codegen import memory
from comp_codegen.contraction import tile as subroutines
from comp_codegen.contraction.packing import Packer
from comp_codegen.contraction.plan import plan
from comp_codegen.contraction.problem import Problem
from comp_codegen.contraction.tile import PACE, Ahead, Sweep
from comp_codegen.job import Job
from comp_codegen.kernel import THREAD_CYCLES, Kernel, flat
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across, along
from comp_codegen.survey import Survey
from comp_linalg.indexing import Index, indices

Where = dict[Var, Expr]
Put = Callable[[Point, Index], None]

_MOST_SHARES = 16
_MOST_ROWS_HELD = 256


def emit(
    job: Job, kernel: Kernel, survey: Survey, axes: Sequence[Axis], at: Index, put: Put, task: Sequence[Axis] | None
) -> float:
    """Compute a stage that holds a contraction, calling `put` for its elements. Returns a guess at the cycles.

    It runs within the task at the coordinates `task`, or if that is None as the kernel's tasks.
    """
    loops = _Loops(job, kernel, Problem(survey, axes, at), put, task)
    loops.run()
    return loops.plan.cycles


def _count(total: Expr, size: int, start: Expr) -> Expr:
    return expr(size) if total % size is ZERO else minimum(size, total - start)


class _Loops:
    def __init__(self, job: Job, kernel: Kernel, problem: Problem, put: Put, task: Sequence[Axis] | None) -> None:
        self.job, self.f, self.problem, self.put, self.task = job, kernel, problem, put, task
        self.used = variables(problem.columns.addresses)
        is_steady = self._is_steady()
        self.plan = plan(problem, kernel.machine, task is None, is_steady, job.library.subroutines)
        tile = self.tile = self.plan.tile
        self.packer = Packer(problem, tile, job.library)
        self.row_tiles, self.panels = ceil_div(problem.m.extent, tile.rows), ceil_div(problem.n.extent, tile.columns)
        job.flops += 2 * job.indexer.size(problem.op.rows)

        self.summed, self.slab_size = list(problem.summed), 0
        slab_steps = problem.k
        if self.plan.slabs > 1:
            self.slab_size = -(-problem.summed[0].extent.offset // self.plan.slabs)
            slab_steps = product([expr(self.slab_size), *(axis.extent for axis in problem.summed[1:])])
        tiles = (self.plan.row_tiles or 1) * (self.plan.panels or 1) if self.slab_size else 1
        self.results = kernel.scratch(tile.element, tiles * tile.rows * tile.columns)
        # If a task has fewer rows than columns, each panel meets all the rows while it is in the nearest cache.
        self.rows_held = (self.plan.row_tiles or self.row_tiles.high) * tile.rows
        if self.rows_held > min(_MOST_ROWS_HELD, (self.plan.panels or estimate(self.panels)) * tile.columns // 2):
            self.rows_held = tile.rows
        self.starts = Buffer.dense(kernel.scratch(index, self.rows_held), (expr(self.rows_held),), None)

        self.packed: Value | None = None  # every panel, made by an earlier kernel
        self.block: Value | None = None  # the panels of one task
        if is_steady:
            self.panel_size = self.packer.panel_size(problem.k)
            self.packed = self._pack_ahead()
        elif not self.plan.in_place:
            self.panel_size = self.packer.panel_size(slab_steps)
            self.block = kernel.scratch(tile.element, self.panel_size * (self.plan.panels or self.panels))

    def _is_steady(self) -> bool:
        problem = self.problem
        tensors = [touch.tensor for touch in problem.columns.touches if touch.tensor is not None]
        own = {problem.n.var, *(axis.var for axis in problem.summed)}
        is_static = not (problem.n.extent.terms or problem.k.terms or problem.columns.uses_scalars)
        return is_static and self.used <= own and self.job.steady.issuperset(tensors)

    def _pack_ahead(self) -> Value:
        """Columns that outlive the dispatch are packed by a kernel of their own, which can then be hoisted."""
        problem, size = self.problem, self.panel_size
        kernel, elements = self.job.start()
        target = kernel.output(problem.element)

        def pack(panel: Expr) -> None:
            self.packer.pack(
                kernel, elements, {}, problem.whole, problem.summed, panel, kernel.advance(target, panel * size)
            )

        total = size * self.panels
        kernel.tasks([self.panels], pack, threaded=total.offset > THREAD_CYCLES)
        step = self.job.finish(kernel, "pack", [(TensorType((total.offset,), problem.element), (total,))], total.offset)
        return self.f.input(step, flat(problem.element))

    def run(self) -> None:
        problem, plan = self.problem, self.plan
        if self.task is not None:
            # Panels last from task to task if only the task's coordinates decide what is in them.
            deciding = [axis for axis in self.task if axis.var in self.used]
            lasting = not any(axis.var in self.used for axis in problem.batch) and all(
                touch.tensor in self.job.shapes for touch in problem.columns.touches if touch.tensor is not None
            )
            key = (
                linearize([axis.var.expr for axis in deciding], [axis.extent for axis in deciding]) if lasting else None
            )
            whole = (ZERO, self.row_tiles), (ZERO, self.panels)
            across(self.f, Point(), problem.batch, lambda point: self._block(point.where, *whole, key))
            return
        assert plan.panels and plan.row_tiles
        panels, row_tiles = plan.panels, plan.row_tiles
        counts = [
            *(axis.extent for axis in problem.batch),
            ceil_div(self.panels, panels),
            ceil_div(self.row_tiles, row_tiles),
        ]

        def task(*coordinates: Expr) -> None:
            *batch, column_block, row_block = coordinates
            self._block(
                dict(zip([axis.var for axis in problem.batch], batch, strict=True)),
                (row_block * row_tiles, _count(self.row_tiles, row_tiles, row_block * row_tiles)),
                (column_block * panels, _count(self.panels, panels, column_block * panels)),
                None if counts[-1] is ONE else linearize(coordinates[:-1], counts[:-1]),
            )

        self.f.tasks(counts, task, threaded=plan.cycles > THREAD_CYCLES or any(count.terms for count in counts))

    def _block(self, where: Where, rows: tuple[Expr, Expr], panels: tuple[Expr, Expr], key: Expr | None) -> None:
        """`rows` and `panels` are each a first and a count, in tiles."""
        problem = self.problem
        if not self.slab_size:
            self._slab(where, rows, panels, key, problem.summed, ZERO, None)
            return
        outermost = problem.summed[0]

        def slab(s: Expr) -> None:
            start = s * self.slab_size
            piece = Axis.named("slab", _count(outermost.extent, self.slab_size, start))
            self._slab(where, rows, panels, None, [piece, *problem.summed[1:]], start, s)

        self.f.loop(ceil_div(outermost.extent, self.slab_size), slab)

    def _slab(
        self,
        where: Where,
        rows: tuple[Expr, Expr],
        panels: tuple[Expr, Expr],
        key: Expr | None,
        summed: list[Axis],
        start: Expr,
        slab: Expr | None,
    ) -> None:
        f, problem, tile = self.f, self.problem, self.tile
        shift = {problem.summed[0].var: start + summed[0].index} if slab is not None else {}
        origin = where | {axis.var: ZERO for axis in summed}
        row_address = problem.row_address.substitute(shift)
        extents = [axis.extent for axis in summed]
        if self.block is not None:
            block, at = self.block, tuple([each.substitute(shift) for each in problem.whole])

            def pack(p: Expr) -> None:
                self.packer.pack(
                    f, problem.elements, where, at, summed, panels[0] + p, f.advance(block, p * self.panel_size)
                )

            if key is None:
                f.loop(panels[1], pack)
            else:
                f.once_per(key, lambda: f.loop(panels[1], pack))
        if self.block is None and self.packed is None:
            assert problem.source is not None
            panel_address = problem.source[1].substitute(shift)
        else:
            panel_address = linearize(indices(summed), extents) * tile.columns
        space = Space(summed, [row_address, panel_address]).merge()
        row_strides, panel_strides = (problem.strides(address, space.axes) or [] for address in space.watched)
        sweeps = [
            Sweep(axis.extent, *steps) for axis, *steps in zip(space.axes, row_strides, panel_strides, strict=True)
        ]

        def panel_of(p: Expr) -> Value:
            if self.packed is not None:
                return f.advance(
                    self.packed, (panels[0] + p) * self.panel_size + start * product(extents[1:]) * tile.columns
                )
            if self.block is not None:
                return f.advance(self.block, p * self.panel_size)
            assert problem.source is not None
            return f.advance(
                problem.source[0], panel_address.substitute(origin | {problem.n.var: self.packer.start(panels[0] + p)})
            )

        def locate(first: Expr, count: Expr | int) -> None:
            def row(r: Expr) -> None:
                # Rows past the end repeat the last one, and their results are dropped.
                m = f.settle(minimum(first + r, problem.m.extent - 1))
                memory.store(
                    f, f.index(row_address.substitute(origin | {problem.m.var: m})), self.starts, (r,), Point()
                )

            f.loop(count, row)

        def multiply(t: Expr, p: Expr, starts: Value) -> None:
            offset = ZERO if slab is None else (t * (self.plan.panels or 1) + p) * (tile.rows * tile.columns)
            panel, result = panel_of(p), f.advance(self.results, offset)
            ahead = self._ahead(where, panels[0] + p, rows[0] + t, start, slab) or Ahead(panel, ZERO, ZERO)
            subroutines.multiply(
                f, self.job.library, tile, problem.rows.memref, starts, panel, sweeps, result, ahead, slab
            )
            is_last = [] if slab is None else [start + self.slab_size - problem.summed[0].extent]
            f.when(
                is_last,
                lambda: self._finish(where, (rows[0] + t) * tile.rows, self.packer.start(panels[0] + p), offset),
            )

        def row_tile(t: Expr) -> None:
            locate((rows[0] + t) * tile.rows, tile.rows)
            f.loop(panels[1], lambda p: multiply(t, p, self.starts.memref))

        def panel(p: Expr) -> None:
            f.loop(rows[1], lambda t: multiply(t, p, f.advance(self.starts.memref, t * tile.rows)))

        if self.rows_held > tile.rows:
            locate(rows[0] * tile.rows, rows[1] * tile.rows)
            f.loop(panels[1], panel)
        else:
            f.loop(rows[1], row_tile)

    def _ahead(self, where: Where, panel: Expr, row_tile: Expr, start: Expr, slab: Expr | None) -> Ahead | None:
        """Each row tile fetches a share of the panel that this thread will want next, so that memory never idles."""
        f, problem, tile = self.f, self.problem, self.tile
        size = volume([problem.n, *problem.summed]) * problem.item_bytes
        if self.task is not None or problem.k.terms or size < f.machine.l2_bytes // 8:
            return None
        block = self.plan.panels or 1
        per_index = product(axis.extent for axis in problem.summed[1:])
        following, steps = panel + block, problem.k
        if slab is not None:
            slabs, steps = ceil_div(problem.summed[0].extent, self.slab_size), per_index * self.slab_size
            following, start = panel + (slab + 1) // slabs * block, (slab + 1) % slabs * self.slab_size
        step: Expr | None = expr(tile.columns)
        if self.packed is not None:
            memref, first = self.packed, following * self.panel_size + start * per_index * tile.columns
        elif problem.source is not None:
            memref, address = problem.source
            corner = {axis.var: ZERO for axis in problem.summed} | {problem.summed[0].var: start}
            first = address.substitute(where | corner | {problem.n.var: following * tile.columns})
            if address.factor(problem.n.var) == 1:
                step = stride(address, problem.summed[-1].var)
            elif expr(address.factor(problem.n.var) or 0) is not steps:
                step = None  # Otherwise the next columns lie in one piece.
        if step is None or step.terms or (self.packed is None and problem.source is None):
            return None
        shares = min(estimate(self.row_tiles), _MOST_SHARES)
        is_active = minimum(1, maximum(0, shares - row_tile))
        return Ahead(
            f.advance(memref, first + minimum(row_tile, shares - 1) * steps // shares * step),
            step,
            is_active * (PACE // shares),
        )

    def _finish(self, where: Where, first_row: Expr, first_column: Expr, offset: Expr) -> None:
        """Run the rest of the stage on one tile."""
        f, problem, tile = self.f, self.problem, self.tile
        width = (
            minimum(tile.columns, problem.n.extent - first_column) if problem.is_ragged(tile.columns) else tile.columns
        )
        columns, given = Axis.named("column", width), problem.elements.given

        def row(r: Expr) -> None:
            def vector(point: Point) -> None:
                column = point.where[columns.var]
                place = offset + r * tile.columns + column.split(f.varying)[1]
                given[problem.op.result] = memory.load_vector(f, self.results, place, tile.lanes, written=None)
                self.put(point.moved({problem.n.var: first_column + column}), problem.at)

            along(f, Point(where | {problem.m.var: first_row + r}), columns, tile.lanes, vector)

        f.loop(_count(problem.m.extent, tile.rows, first_row), row)
        given.pop(problem.op.result, None)
