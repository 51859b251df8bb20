"""Lowers a dispatch of stages. One stage shares out its own loops; several run a tile at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence

from comp.ir import Value
from comp_affine.index import ONE, ZERO, Expr, ceil_div, expr, linearize
from comp_affine.space import Axis, estimate, product, volume
from comp_codegen import contraction, memory
from comp_codegen.elements import Elements
from comp_codegen.job import Job
from comp_codegen.kernel import CACHE_LINE, THREAD_CYCLES, Kernel
from comp_codegen.memory import Buffer
from comp_codegen.nest import Nest
from comp_codegen.points import Point, piece
from comp_codegen.survey import Survey
from comp_codegen.transposition import Blocks
from comp_linalg.fusion.groups import TILE_ROWS, slices_at_once
from comp_linalg.indexing import Index, indices, item_bytes
from comp_linalg.ops import Contract, Stage

_LEAST_TASKS = 8


def lower(job: Job) -> None:
    stages = [op for op in job.body.ops if isinstance(op, Stage)]
    kernel, elements = job.start()
    results = job.body.terminator.operands
    for value in results:
        elements.buffers[value] = Buffer.dense(kernel.output(value.type.element), job.indexer.shape(value))
    if len(stages) == 1:
        axes = job.indexer.axes(stages[0].results[0])
        cycles = _fill(job, kernel, elements, stages[0], indices(axes), axes, None)
    else:
        cycles = _Tiles(job, kernel, elements, stages).run()
    kind = "contract" if any(isinstance(op, Contract) for op in job.body.ops) else "map"
    job.finish(kernel, kind if len(stages) == 1 else f"fused_{kind}", results, cycles).flops = job.flops


def _fill(
    job: Job, kernel: Kernel, elements: Elements, stage: Stage, at: Index, axes: list[Axis], tile: Sequence[Axis] | None
) -> float:
    """Compute a stage over `axes`: within the task at the coordinates `tile`, or else as the kernel's tasks."""
    targets = [
        (source, elements.buffers[result])
        for source, result in zip(stage.operands, stage.results, strict=True)
        if result in elements.buffers
    ]
    survey = Survey(elements, stage.operands, at)
    for source, target in targets:
        survey.add(target.address(at), source)

    def put(point: Point, at: Index) -> None:
        values = [elements.at(source, at, point) for source, _ in targets]
        for value, (_, target) in zip(values, targets, strict=True):
            memory.store(kernel, value, target, at, point)

    if survey.contraction:
        return contraction.emit(job, kernel, survey, axes, at, put, tile)
    nest = Nest(survey, axes)
    at = nest.moved(at)
    if blocks := Blocks.find(survey, nest.axes):
        blocks.run(kernel, job.library, lambda point: put(point, at), as_tasks=tile is None)
    elif tile is None:
        nest.share(kernel, lambda point: put(point, at))
    else:
        nest.run(Point(), lambda point: put(point, at))
    job.flops += int(job.indexer.size(stage.results[0]) * sum(level.trips * level.cycles for level in survey.levels))
    return nest.cycles


class _Tiles:
    """A task takes one index of each outer shared loop and `size` of the next; inner ones are left to each stage."""

    def __init__(self, job: Job, kernel: Kernel, elements: Elements, stages: list[Stage]) -> None:
        self.job, self.kernel, self.elements, self.stages = job, kernel, elements, stages
        shape = job.indexer.shape(stages[0].results[0])
        self.extents = [shape[dim] for dim in stages[0].shared]
        self.size = 1
        self.cycles = 0.0
        if self.extents:
            self._choose()

    def _choose(self) -> None:
        indexer, elements = self.job.indexer, self.elements
        slices = math.prod(map(estimate, self.extents))
        held = sum(indexer.size(value) * item_bytes(value) for stage in self.stages for value in stage.results)
        least, multiple, work = 1.0, 1, 0.0
        planned = Elements(self.kernel, indexer)
        planned.buffers = dict(elements.buffers)
        for stage in self.stages:
            axes = indexer.axes(stage.results[0])
            survey = Survey(planned, stage.operands, indices(axes))
            planned.buffers |= {value: Buffer.dense(value, indexer.shape(value)) for value in stage.results}
            work += volume(axes) * sum(level.trips * (level.cycles + 2) for level in survey.levels) / 16
            free = [axis for dim, axis in enumerate(axes) if dim not in stage.shared]
            least = max(least, slices_at_once([axis.extent for axis in axes], stage.shared))
            if survey.contraction:
                rows = volume(contraction.row_axes(indexer, *survey.contraction, free))
                work += volume(axes) * volume(indexer.reduced_axes(survey.contraction[0])) / 16
                least, multiple = max(least, TILE_ROWS / rows), max(multiple, TILE_ROWS // math.gcd(TILE_ROWS, rows))
                continue
            survey.add(linearize(indices(axes), indexer.shape(stage.results[0])), stage.operands[0])
            # Is the last shared loop the only good way for vectors? A long reduction beside a short stage is not.
            tiled = axes[stage.shared[-1]]
            if (survey.choose([*free]).cycles - survey.choose([*free, tiled]).cycles) * volume(axes) > held / 64:
                lanes = 4 * self.kernel.machine.vector_bytes // 4
                least, multiple = max(least, lanes), max(multiple, lanes // 4)
        if work < THREAD_CYCLES and not any(extent.terms for extent in self.extents):
            self.extents = []
            return
        fitting = self.kernel.machine.l1_bytes / 2 / max(held / slices, 1)
        wanted = max(min(fitting, slices / _LEAST_TASKS), min(least, slices / 2), 1)
        while len(self.extents) > 1 and not self.extents[-1].terms and self.extents[-1].offset <= wanted:
            dropped = self.extents.pop().offset
            wanted, multiple = wanted / dropped, multiple // math.gcd(multiple, dropped)
        self.size = _tile_size(self.extents[-1], wanted, multiple)

    def run(self) -> float:
        counts = [*self.extents[:-1], *(ceil_div(extent, self.size) for extent in self.extents[-1:])]
        self.kernel.tasks(counts, lambda *coordinates: self._task(coordinates, counts))
        return self.cycles * math.prod(map(estimate, counts))

    def _task(self, coordinates: Sequence[Expr], counts: Sequence[Expr]) -> None:
        job, kernel, size = self.job, self.kernel, self.size
        positions, rows, start = list(coordinates), [], ZERO
        if positions and size > 1:
            extent, start = self.extents[-1], positions[-1] * size
            rows = [Axis.named("tile", piece(extent, size, start))]
            positions[-1] = start + rows[0].index
        tile = [Axis(var, count) for at, count in zip(coordinates, counts, strict=True) for var in at.variables]
        for stage in self.stages:
            own = job.indexer.axes(stage.results[0])
            shared = dict(zip(stage.shared, positions, strict=False))
            tiled = stage.shared[len(positions) - 1] if rows else None
            kept = [dim for dim in range(len(own)) if dim not in shared or dim == tiled]
            for value in stage.results:
                if value in self.elements.buffers:
                    self.elements.buffers[value].written = kernel.depth
                elif value.uses:
                    shape = [expr(size) if dim == tiled else own[dim].extent for dim in kept]
                    self.elements.buffers[value] = self._scratch(value, kept, shape, tiled, start)
            at = tuple([shared.get(dim, axis.index) for dim, axis in enumerate(own)])
            axes = [rows[0] if dim == tiled else own[dim] for dim in kept]
            self.cycles += _fill(job, kernel, self.elements, stage, at, axes, tile)

    def _scratch(self, value: Value, kept: list[int], shape: list[Expr], tiled: int | None, start: Expr) -> Buffer:
        padded, line = list(shape), CACHE_LINE // item_bytes(value)
        if product(shape[:-1]) is not ONE and not shape[-1].terms and shape[-1].offset > 8 * line:
            # Rows start on cache lines, and never a whole number of pages apart, where they would share a set.
            lines = -(-shape[-1].offset // line)
            padded[-1] = expr((lines + (lines % 16 == 0)) * line)

        def address(at: Index) -> Expr:
            return linearize([at[dim] - start if dim == tiled else at[dim] for dim in kept], padded)

        size = product(padded)
        return Buffer(self.kernel.scratch(value.type.element, size), address, size, self.kernel.depth)


def _tile_size(extent: Expr, wanted: float, multiple: int) -> int:
    if multiple > 2 * wanted:
        multiple = 1
    size = max(1, round(wanted / multiple)) * multiple
    if extent.terms:
        return size
    even = [near for near in range(multiple, 2 * size, multiple) if extent.offset % near == 0 and 2 * near > size]
    return min(even, key=lambda near: abs(near - size), default=min(size, extent.offset))
