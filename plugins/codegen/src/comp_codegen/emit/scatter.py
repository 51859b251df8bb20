"""Emits a dispatch that updates tensors in place."""

from __future__ import annotations

from comp.ir import Value, i32, i64
from comp_affine.index import Expr, ceil_div, expr
from comp_affine.space import Axis
from comp_codegen import memory
from comp_codegen.analysis.pieces import piece
from comp_codegen.analysis.updates import Updates
from comp_codegen.attributes import SCHEDULE
from comp_codegen.emit import nest
from comp_codegen.emit.kernels import Kernels
from comp_codegen.kernel import Values
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across, along
from comp_linalg.costs import CostModel
from comp_linalg.indexing import Index, splat_of
from comp_shape.extents import untied
from comp_std import arith

_NOWHERE = -1


def emit_scatter(kernels: Kernels, updates: Updates) -> None:
    f, elements = kernels.start()
    op, schedule, indexer = updates.op, updates.op.attrs[SCHEDULE], kernels.body.indexer
    tied = [untied(target) for target in op.targets]
    for argument in tied:
        f.input(argument, argument.type, keep=True)
    shape = indexer.shape(op.targets[0])
    whole = [Buffer.dense(f.output(value.type.element), shape, None) for value in op.targets]
    loops = updates.nest.loops(schedule.order, schedule.vector, schedule.lanes)
    at, owner = loops.moved(updates.at), Axis.named("owner", schedule.owners or 1)
    elements.expect([updates.nest.accesses])

    def located(point: Point) -> tuple[Index, Index]:
        places, guards = elements.mapped(op, at, point)
        if owner.index.terms:
            owned = ceil_div(shape[0], owner.extent)
            guards += places[0] - owner.index * owned, (owner.index + 1) * owned - 1 - places[0]
        return places, guards

    def apply(values: Values, targets: list[Buffer], places: Index, point: Point) -> tuple[()]:
        if op.body.blocks:
            old = [memory.load(f, target, places, point) for target in targets]
            captured = [elements.at(value, (), point) for value in op.captured]
            values = elements.call(op.body.entry, [*old, *values, *captured])
        for value, target in zip(values, targets, strict=True):
            memory.store(f, value, target, places, point)
        return ()

    def together(point: Point) -> None:
        places, guards = located(point)

        def inside(here: Point) -> tuple[()]:
            return apply([elements.at(value, at, here) for value in op.updates], whole, places, here)

        elements.guarded(guards, point, inside, lambda _: ())

    def in_order(point: Point, first: Expr, length: Expr) -> None:
        """Updates that may collide: their addresses and values are computed in vectors, and then applied one by one."""
        size, lanes, step = whole[0].size, loops.lanes, Axis.named("step", length)
        kind = i32 if size.high < 1 << 31 else i64
        spilt = [value for value in op.updates if splat_of(value) is None]
        addresses, *kept = (
            Buffer.dense(f.scratch(element, schedule.block), (expr(schedule.block),), None)
            for element in (kind, *(value.type.element for value in spilt))
        )
        flat = [Buffer.dense(target.memref, (size,), None) for target in whole]

        def compute(point: Point) -> None:
            here = point.moved({loops.axes[-1].var: first + point.where[step.var]})
            (places, guards), nowhere = located(here), f.constant(_NOWHERE, kind)
            (address,) = elements.guarded(
                guards, here, lambda p: [elements.integer(whole[0].address(places), kind, p)], lambda _: [nowhere]
            )
            if here.mask:
                address = f.pure(arith.Select, here.mask, *(f.broadcast(each, lanes) for each in (address, nowhere)))
            found = address, *(elements.at(value, at, here) for value in spilt)
            for value, buffer in zip(found, (addresses, *kept), strict=True):
                memory.store(f, value, buffer, (step.index,), Point(here.where, here.lane))

        def one(address: Value, *loaded: Value) -> None:
            values, place = dict(zip(spilt, loaded, strict=True)), f.bind(address, _NOWHERE, max(size.high - 1, 0))
            items = [values.get(value) or f.constant(splat_of(value), value.type.element) for value in op.updates]
            f.when([place], lambda: apply(items, flat, (place,), Point()))

        def several(i: Expr) -> None:
            places = [(i * count + lane,) for lane in range(count)]
            for loaded in [[memory.load(f, each, place, Point()) for each in (addresses, *kept)] for place in places]:
                one(*loaded)

        count = min(lanes, CostModel.updates_at_once)
        along(f, point, step, lanes, compute)
        f.loop(ceil_div(length, count), several)

    def in_blocks(point: Point) -> None:
        extent, size = loops.axes[-1].extent, schedule.block
        f.loop(ceil_div(extent, size), lambda i: in_order(point, i * size, piece(extent, size, i * size)))

    if op.unique:
        nest.share(f, loops, schedule.chunks, together, overlap=not op.body.blocks)
    elif schedule.block:
        f.tasks_over([*updates.tasks, owner], lambda: across(f, Point(), loops.axes[:-1], in_blocks))
    else:
        f.tasks_over([*updates.tasks, owner], lambda: nest.run(f, loops, Point(), together, overlap=False))
    kernels.finish(f, "scatter", tied)
