"""Lowers a dispatch that updates tensors in place."""

from __future__ import annotations

from comp.ir import Value
from comp_affine.index import ONE, ZERO, Expr, Var, ceil_div
from comp_affine.space import Axis, volume
from comp_codegen import memory
from comp_codegen.job import Job
from comp_codegen.kernel import THREAD_CYCLES
from comp_codegen.memory import Buffer
from comp_codegen.nest import Nest
from comp_codegen.points import Point
from comp_codegen.survey import Survey
from comp_linalg.ext import Scatter
from comp_linalg.indexing import Index, indices, item_bytes
from comp_shape.extents import untied

_MOST_PARTS = 8  # Each part goes through all the indices again.
_LEAST_PART_BYTES = 1024  # Threads that share a shorter row fight over its cache lines.
_LEAST_OWNED_ROW = 32  # elements; with shorter rows, looking at an index twice costs what a second thread saves


def lower(job: Job, op: Scatter) -> None:
    kernel, elements = job.start()
    indexer = job.indexer
    tied = tuple([untied(target) for target in op.targets])
    for argument in tied:
        kernel.input(argument, argument.type, keep=True)
    targets = [Buffer.dense(kernel.output(value.type.element), indexer.shape(value), None) for value in op.targets]
    domain = indexer.axes(op.updates[0])
    axes, at = [axis for axis in domain if axis.extent is not ONE], indices(domain)
    part = None
    if not op.unique:
        part, axes, at = _divide(axes, at, indexer.apply(op, at).results, op.targets[0])
    places, guards = indexer.apply(op, at)
    owner, owned = None, None
    row = volume(axis for axis in axes if _spreads(axis.var, places))
    if not op.unique and part is None and row >= _LEAST_OWNED_ROW and volume(axes) > 16 * THREAD_CYCLES:
        # Each task takes the updates that land in its half of the target.
        owner, owned = Axis.named("owner", 2), ceil_div(indexer.shape(op.targets[0])[0], 2)
    survey = Survey(elements, [*op.updates, *op.symbols], at)
    for guard in guards:
        survey.add(guard)
    for target, value in zip(targets, op.targets, strict=True):
        survey.add(target.address(places), value)
    nest = Nest(survey, axes, None if op.unique else [axis.var for axis in axes if _spreads(axis.var, places)])
    at = nest.moved(at)

    def update(point: Point) -> None:
        places, guards = elements.mapped(op, at, point)
        if owner and owned:
            guards += places[0] - owner.index * owned, (owner.index + 1) * owned - 1 - places[0]

        def apply(here: Point) -> tuple[()]:
            values = [elements.at(value, at, here) for value in op.updates]
            if op.body.blocks:
                old = [memory.load(kernel, target, places, here) for target in targets]
                captured = [elements.at(value, (), here) for value in op.captured]
                values = elements.call(op.body.entry, [*old, *values, *captured])
            for value, target in zip(values, targets, strict=True):
                memory.store(kernel, value, target, places, here)
            return ()

        elements.guarded(guards, point, apply, lambda _: ())

    if op.unique:
        nest.share(kernel, update, overlap=not op.body.blocks)
    elif (task := part or owner) is not None:
        threaded = nest.cycles > THREAD_CYCLES or task.extent.high > _MOST_PARTS
        kernel.tasks([task.extent], lambda i: nest.run(Point({task.var: i}), update, overlap=False), threaded)
    else:
        nest.run(Point(), update, overlap=False)
    job.finish(kernel, "scatter", job.body.terminator.operands, nest.cycles, tied)


def _spreads(var: Var, places: Index) -> bool:
    """Whether neighbours along an axis meet different elements."""
    return any(place.factor(var) for place in places)


def _divide(axes: list[Axis], at: Index, places: Index, target: Value) -> tuple[Axis | None, list[Axis], Index]:
    """Find parts of the updates that meet different elements whatever the indices are, for threads to take."""

    def is_own(axis: Axis, place: Expr) -> bool:
        return (place - place.offset).atom is axis.var

    axis = next((axis for axis in axes if any(is_own(axis, place) for place in places)), None)
    if axis is None:
        return None, axes, at
    if axis is axes[0] and len(axes) > 1:
        return axis, axes[1:], at
    least = _LEAST_PART_BYTES // item_bytes(target) if axis.var in places[-1].variables else 1
    for count in range(_MOST_PARTS, 1, -1):
        if not axis.extent.terms and axis.extent % (count * least) is ZERO:
            part, rest = Axis.named("part", count), Axis.named("rest", axis.extent // count)
            moved = tuple([each.substitute({axis.var: part.index * rest.extent + rest.index}) for each in at])
            return part, [rest if each is axis else each for each in axes], moved
    return None, axes, at
