"""Emits a dispatch of stages. One stage shares out its own loops; several run a tile at a time."""

from __future__ import annotations

from comp_codegen import memory
from comp_codegen.analysis.donations import overwritten
from comp_codegen.analysis.product import Product
from comp_codegen.analysis.stages import StagePart, Tiling
from comp_codegen.attributes import SCHEDULE
from comp_codegen.emit import nest
from comp_codegen.emit.contraction.loops import Contraction
from comp_codegen.emit.folds import FoldingElements
from comp_codegen.emit.kernels import Kernels
from comp_codegen.emit.streams import in_streams
from comp_codegen.emit.transposition import Blocks
from comp_codegen.kernel import Kernel
from comp_codegen.memory import Buffer
from comp_codegen.points import Point


def emit_stages(kernels: Kernels, tiling: Tiling) -> None:
    f, elements = kernels.start()
    body = kernels.body
    outputs = {value: f.output(value.type.element) for value in body.results}
    reused = overwritten(tiling, kernels.spare)

    def task() -> None:
        for part in tiling.parts:
            for value in part.op.results:
                if value.uses:
                    layout = body.layouts[value]
                    memref = outputs.get(value) or f.scratch(value.type.element, layout.size)
                    elements.buffers[value] = Buffer(memref, *layout, f.depth)
            _fill(kernels, f, elements, tiling, part, overlap=reused.keys().isdisjoint(part.op.results))

    kind = "contract" if any(isinstance(part.work, Product) for part in tiling.parts) else "map"
    if tiling.tasks is None:
        task()
    else:
        f.tasks_over(tiling.tasks, task)
    tied = [reused.get(value) for value in body.results] if reused else ()
    kernels.finish(f, kind if tiling.tasks is None else f"fused_{kind}", tied)


def _fill(
    kernels: Kernels, f: Kernel, elements: FoldingElements, tiling: Tiling, part: StagePart, overlap: bool
) -> None:
    stage, work = part.op, part.work
    targets = [(source, elements.buffers[value]) for source, value in zip(stage.operands, stage.results) if value.uses]
    elements.expect([work.accesses])

    def put(point: Point) -> None:
        values = [elements.at(source, at, point) for source, _ in targets]
        for value, (_, target) in zip(values, targets, strict=True):
            memory.store(f, value, target, at, point)

    at = tuple([each.substitute(work.moves) for each in part.at])
    if isinstance(work, Product):
        Contraction(kernels, f, elements, work, put).emit(tiling.tasks)
        return
    schedule = stage.attrs[SCHEDULE]
    if schedule.turn:
        Blocks(f, elements, kernels.library, work, schedule).run(put)
        return
    loops = work.loops(schedule.order, schedule.vector, schedule.lanes, schedule.streams or 1)
    at = loops.moved(part.at)
    visit = in_streams(f, elements, work, loops, put) if loops.streams else put
    if tiling.tasks is None:
        nest.share(f, loops, schedule.chunks, visit, overlap)
    else:
        nest.run(f, loops, Point(), visit, overlap)
