"""Lowers a dispatch that updates tensors in place."""

from __future__ import annotations

from comp.ir import Value
from comp_affine.index import ONE, ZERO, Expr, Var
from comp_affine.space import Axis
from comp_codegen import memory
from comp_codegen.job import Job
from comp_codegen.kernel import CACHE_LINE, THREAD_CYCLES
from comp_codegen.memory import Buffer
from comp_codegen.nest import Nest
from comp_codegen.points import Point
from comp_codegen.survey import Survey
from comp_linalg.ext import Scatter
from comp_linalg.indexing import Index, Loaded, indices, item_bytes
from comp_shape.extents import untied

_MOST_PARTS = 8  # Each part goes through all the indices again.


def lower(job: Job, op: Scatter) -> None:
    kernel, elements = job.start()
    indexer = job.indexer
    tied = tuple([untied(target) for target in op.targets])
    for argument in tied:
        kernel.input(argument, argument.type, keep=True)
    targets = [Buffer.dense(kernel.output(value.type.element), indexer.shape(value), None) for value in op.targets]
    axes = [axis for axis in indexer.axes(op.updates[0]) if axis.extent is not ONE]
    at = indices(indexer.axes(op.updates[0]))
    part = None
    if not op.unique:
        part, axes, at = _divide(axes, at, indexer.apply(op, at).results, op.targets[0])
    places, guards = indexer.apply(op, at)
    survey = Survey(elements, [*op.updates, *op.symbols], at)
    for guard in guards:
        survey.add(guard)
    for target, value in zip(targets, op.targets, strict=True):
        survey.add(target.address(places), value)
    nest = Nest(survey, axes, None if op.unique else [axis.var for axis in axes if _spreads(axis.var, places)])
    at = nest.moved(at)

    def update(point: Point) -> None:
        places, guards = elements.mapped(op, at, point)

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
    elif part is None:
        nest.run(Point(), update, overlap=False)
    else:
        threaded = nest.cycles > THREAD_CYCLES or part.extent.high > _MOST_PARTS
        kernel.tasks([part.extent], lambda i: nest.run(Point({part.var: i}), update, overlap=False), threaded)
    job.finish(kernel, "scatter", job.body.terminator.operands, nest.cycles, tied)


def _spreads(var: Var, places: Index) -> bool:
    """Whether neighbours along an axis meet different elements."""
    return any(place.factor(var) for place in places)


def _divide(axes: list[Axis], at: Index, places: Index, target: Value) -> tuple[Axis | None, list[Axis], Index]:
    """Find parts of the updates that meet different elements whatever the indices are, for threads to take."""

    def is_own(axis: Axis, place: Expr) -> bool:
        return (place - place.offset).atom is axis.var and not any(type(atom) is Loaded for atom, _ in place.terms)

    axis = next((axis for axis in axes if any(is_own(axis, place) for place in places)), None)
    if axis is None:
        return None, axes, at
    if axis is axes[0] and len(axes) > 1:
        return axis, axes[1:], at
    least = 2 * CACHE_LINE // item_bytes(target) if axis.var in places[-1].variables else 1
    for count in range(_MOST_PARTS, 1, -1):
        if not axis.extent.terms and axis.extent % (count * least) is ZERO:
            part, rest = Axis.named("part", count), Axis.named("rest", axis.extent // count)
            moved = tuple([each.substitute({axis.var: part.index * rest.extent + rest.index}) for each in at])
            return part, [rest if each is axis else each for each in axes], moved
    return None, axes, at
