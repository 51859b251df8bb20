"""Emits a dispatch that updates tensors in place."""

from __future__ import annotations

from comp_affine.index import ceil_div
from comp_affine.space import Axis
from comp_codegen import memory
from comp_codegen.analysis.updates import Updates
from comp_codegen.attributes import SCHEDULE
from comp_codegen.emit import nest
from comp_codegen.emit.kernels import Kernels
from comp_codegen.memory import Buffer
from comp_codegen.points import Point
from comp_shape.extents import untied


def emit_scatter(kernels: Kernels, updates: Updates) -> None:
    f, elements = kernels.start()
    op, schedule, indexer = updates.op, updates.op.attrs[SCHEDULE], kernels.body.indexer
    tied = [untied(target) for target in op.targets]
    for argument in tied:
        f.input(argument, argument.type, keep=True)
    targets = [Buffer.dense(f.output(value.type.element), indexer.shape(value), None) for value in op.targets]
    loops = updates.nest.loops(schedule.order, schedule.vector, schedule.lanes)
    at, owner = loops.moved(updates.at), Axis.named("owner", schedule.owners or 1)
    elements.expect([updates.nest.accesses])

    def update(point: Point) -> None:
        places, guards = elements.mapped(op, at, point)
        if owner.index.terms:
            owned = ceil_div(indexer.shape(op.targets[0])[0], owner.extent)
            guards += places[0] - owner.index * owned, (owner.index + 1) * owned - 1 - places[0]

        def apply(here: Point) -> tuple[()]:
            values = [elements.at(value, at, here) for value in op.updates]
            if op.body.blocks:
                old = [memory.load(f, target, places, here) for target in targets]
                captured = [elements.at(value, (), here) for value in op.captured]
                values = elements.call(op.body.entry, [*old, *values, *captured])
            for value, target in zip(values, targets, strict=True):
                memory.store(f, value, target, places, here)
            return ()

        elements.guarded(guards, point, apply, lambda _: ())

    if op.unique:
        nest.share(f, loops, schedule.chunks, update, overlap=not op.body.blocks)
    else:
        f.tasks_over([*updates.tasks, owner], lambda: nest.run(f, loops, Point(), update, overlap=False))
    kernels.finish(f, "scatter", tied)
