"""Lowers a dispatch that holds a scan: one pass along its dimension, with vectors and threads across the others."""

from __future__ import annotations

from typing import Any

from comp_affine.space import estimate
from comp_codegen import memory
from comp_codegen.job import Job
from comp_codegen.kernel import Values
from comp_codegen.memory import Buffer
from comp_codegen.nest import Nest
from comp_codegen.points import Point, across
from comp_codegen.survey import Survey
from comp_linalg.ext import Scan
from comp_linalg.indexing import cycles, indices


def lower(job: Job, op: Scan) -> None:
    kernel, elements = job.start()
    targets = [Buffer.dense(kernel.output(value.type.element), job.indexer.shape(value)) for value in op.results]
    axes = job.indexer.axes(op.results[0])
    positions = list(indices(axes))
    scanned = axes.pop(op.dimension)
    if op.reverse:
        positions[op.dimension] = scanned.extent - 1 - scanned.index
    survey = Survey(elements, op.inputs, tuple(positions))
    for target, value in zip(targets, op.results, strict=True):
        survey.add(target.address(tuple(positions)), value)
    survey.levels[0].cycles += sum(map(cycles, op.body.entry.ops[:-1]))
    nest = Nest(survey, axes)
    nest.cycles *= estimate(scanned.extent)
    at = nest.moved(tuple(positions))

    def step(point: Point, *totals: Any) -> Values:
        items = [elements.at(value, at, point) for value in (*op.inputs, *op.captured)]
        results = [kernel.broadcast(each, point.width) for each in elements.call(op.body.entry, [*totals, *items])]
        for result, target in zip(results, targets, strict=True):
            memory.store(kernel, result, target, at, point)
        return results

    def line(point: Point) -> None:
        inits = [kernel.broadcast(elements.at(init, (), point), point.width) for init in op.inits]
        across(kernel, point, [scanned], step, inits)

    nest.share(kernel, line)
    job.finish(kernel, "scan", op.results, nest.cycles)
