"""Reduces several distant rows at once. Memory delivers a few runs of addresses a third faster than it does one."""

from __future__ import annotations

from comp_affine.index import Expr, expr, minimum
from comp_codegen import memory
from comp_codegen.analysis.nest import Loops, Nest
from comp_codegen.emit.folds import FoldingElements
from comp_codegen.emit.nest import Visit
from comp_codegen.kernel import Kernel
from comp_codegen.memory import Buffer
from comp_codegen.points import Point


def in_streams(f: Kernel, elements: FoldingElements, nest: Nest, loops: Loops, put: Visit) -> Visit:
    """What a step of the loops does: the reductions of all its streams, and then the rest of the stage for each."""
    assert loops.streams is not None
    (axis, steps, count), (level,) = loops.streams, nest.accesses.folds
    results = level.reduction.results
    held = [Buffer.dense(f.scratch(result.type.element, count), (expr(count),), None) for result in results]

    def visit(point: Point) -> None:
        def position(stream: Expr | int) -> Expr:
            return point.where[steps.var] + stream * steps.extent

        def place(stream: Expr | int) -> Point:
            """A stream that is past the end repeats the last row, and its result is dropped."""
            return point.moved({axis.var: f.settle(minimum(position(stream), axis.extent - 1))})

        def finish(stream: Expr) -> None:
            for result, buffer in zip(results, held, strict=True):
                elements.given[result] = memory.load(f, buffer, (stream,), Point())
            put(place(stream))

        folded = elements.in_lanes(level.reduction, loops.moved(level.at), [place(stream) for stream in range(count)])
        for stream, totals in enumerate(folded):
            for total, buffer in zip(totals, held, strict=True):
                memory.store(f, total, buffer, (expr(stream),), Point())
        f.loop(count, lambda stream: f.when([axis.extent - 1 - position(stream)], lambda: finish(stream)))
        for result in results:
            elements.given.pop(result, None)

    return visit
