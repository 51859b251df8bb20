"""The loops around the register tile: tasks, slabs of the sum, rows, panels, and the rest of the stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from comp.ir import TensorType, Value, index
from comp_affine.index import ONE, ZERO, Expr, Var, ceil_div, expr, linearize, minimum
from comp_affine.space import Axis, Space, product, variables, volume
from comp_codegen import memory
from comp_codegen.contraction import tile as subroutines
from comp_codegen.contraction.packing import Packer
from comp_codegen.contraction.plan import plan
from comp_codegen.contraction.problem import Problem
from comp_codegen.contraction.tile import Ahead, Sweep
from comp_codegen.job import Job
from comp_codegen.kernel import CACHE_LINE, THREAD_CYCLES, Kernel, flat
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across, along
from comp_codegen.survey import Survey
from comp_linalg.indexing import Index, indices

Where = dict[Var, Expr]
Put = Callable[[Point, Index], None]



def emit(job: Job, kernel: Kernel, survey: Survey, axes: Sequence[Axis], at: Index, put: Put, task: Sequence[Axis] | None) -> float:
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
        self.starts = Buffer.dense(kernel.scratch(index, tile.rows), (expr(tile.rows),), None)

        self.packed: Value | None = None  # every panel, made by an earlier kernel
        self.block: Value | None = None  # the panels of one task
        if is_steady:
            self.panel_size = self.packer.panel_size(problem.k)
            self.packed = self._pack_ahead()
        elif not problem.is_readable(tile.rows, tile.columns):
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
            self.packer.pack(kernel, elements, {}, problem.whole, problem.summed, panel, kernel.advance(target, panel * size))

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
            key = linearize([axis.var.expr for axis in deciding], [axis.extent for axis in deciding]) if lasting else None
            whole = (ZERO, self.row_tiles), (ZERO, self.panels)
            across(self.f, Point(), problem.batch, lambda point: self._block(point.where, *whole, key))
            return
        assert plan.panels and plan.row_tiles
        panels, row_tiles = plan.panels, plan.row_tiles
        counts = [*(axis.extent for axis in problem.batch), ceil_div(self.panels, panels), ceil_div(self.row_tiles, row_tiles)]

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
                self.packer.pack(f, problem.elements, where, at, summed, panels[0] + p, f.advance(block, p * self.panel_size))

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
        sweeps = [Sweep(axis.extent, *steps) for axis, *steps in zip(space.axes, row_strides, panel_strides, strict=True)]

        def panel_of(p: Expr) -> Value:
            if self.packed is not None:
                return f.advance(self.packed, (panels[0] + p) * self.panel_size + start * product(extents[1:]) * tile.columns)
            if self.block is not None:
                return f.advance(self.block, p * self.panel_size)
            assert problem.source is not None
            return f.advance(problem.source[0], panel_address.substitute(origin | {problem.n.var: self.packer.start(panels[0] + p)}))

        def row_tile(t: Expr) -> None:
            first = (rows[0] + t) * tile.rows

            def locate(r: Expr) -> None:
                # Rows past the end repeat the last one, and their results are dropped.
                m = f.settle(minimum(first + r, problem.m.extent - 1))
                memory.store(f, f.index(row_address.substitute(origin | {problem.m.var: m})), self.starts, (r,), Point())

            f.loop(tile.rows, locate)

            def one(p: Expr) -> None:
                offset = ZERO if slab is None else (t * (self.plan.panels or 1) + p) * (tile.rows * tile.columns)
                panel = panel_of(p)
                ahead = self._ahead(where, panels[0] + p, rows[0] + t, start, slab) or Ahead(panel, ZERO)
                subroutines.multiply(f, self.job.library, tile, problem.rows.memref, self.starts.memref, panel, sweeps, f.advance(self.results, offset), ahead, slab)
                is_last = [] if slab is None else [start + self.slab_size - problem.summed[0].extent]
                f.when(is_last, lambda: self._finish(where, first, self.packer.start(panels[0] + p), offset))

            f.loop(panels[1], one)

        f.loop(rows[1], row_tile)

    def _ahead(self, where: Where, panel: Expr, row_tile: Expr, start: Expr, slab: Expr | None) -> Ahead | None:
        """The first few row tiles each fetch a share of the columns that this thread will want next."""
        f, problem, tile = self.f, self.problem, self.tile
        if self.task is not None or problem.k.terms or volume([problem.n, *problem.summed]) * problem.item_bytes < f.machine.l2_bytes // 8:
            return None
        line = CACHE_LINE // problem.item_bytes
        shares = -(-tile.columns // line)
        if self.plan.streams:
            assert problem.source is not None
            memref, address = problem.source
            (summed,), column = problem.summed, self.packer.start(panel)
            below = address.substitute(where | {summed.var: start + self.slab_size, problem.n.var: column})
            return Ahead(f.advance(memref, below), (problem.strides(address, [summed]) or [ZERO])[0], shares)
        active = minimum(1, -minimum(0, row_tile - shares))
        share = minimum(row_tile, shares - 1)
        following = panel + (self.plan.panels or 1)
        steps = problem.k.offset
        if slab is not None:
            slabs = ceil_div(problem.summed[0].extent, self.slab_size)
            steps = steps // problem.summed[0].extent.offset * self.slab_size
            following, start = panel + (slab + 1) // slabs * (self.plan.panels or 1), (slab + 1) % slabs * self.slab_size
        if self.packed is not None:
            done = start * product(axis.extent for axis in problem.summed[1:]) * tile.columns
            return Ahead(f.advance(self.packed, following * self.panel_size + done + share * (steps * line)), active * line)
        if problem.source is None:
            return None
        memref, address = problem.source
        origin = where | {axis.var: ZERO for axis in problem.summed} | {problem.summed[0].var: start}
        first = address.substitute(origin | {problem.n.var: following * tile.columns})
        if address.factor(problem.n.var) == 1 and (strides := problem.strides(address, problem.summed)):
            return Ahead(f.advance(memref, first + share * line), active * strides[-1])
        if address.factor(problem.n.var) == steps:
            return Ahead(f.advance(memref, first + share * (steps * line)), active * line)
        return None

    def _finish(self, where: Where, first_row: Expr, first_column: Expr, offset: Expr) -> None:
        """Run the rest of the stage on one tile."""
        f, problem, tile = self.f, self.problem, self.tile
        width = minimum(tile.columns, problem.n.extent - first_column) if problem.is_ragged(tile.columns) else tile.columns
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
