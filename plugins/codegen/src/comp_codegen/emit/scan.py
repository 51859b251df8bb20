"""Emits a scan: one pass along each line, with threads across the lines, and vectors across or along them."""

from __future__ import annotations

from comp.ir import Value
from comp_codegen import memory
from comp_codegen.analysis.pieces import Piece, Pieces
from comp_codegen.analysis.updates import Lines
from comp_codegen.attributes import SCHEDULE
from comp_codegen.emit import nest
from comp_codegen.emit.folds import identity
from comp_codegen.emit.kernels import Kernels
from comp_codegen.emit.runs import in_runs
from comp_codegen.kernel import Values
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across, along
from comp_linalg.ops import float_sums, operators
from comp_std import arith


def emit_scan(kernels: Kernels, lines: Lines) -> None:
    f, elements = kernels.start()
    op, schedule = lines.op, lines.op.attrs[SCHEDULE]
    targets = [Buffer(f.output(value.type.element), *kernels.body.layouts[value]) for value in op.results]
    loops, lanes = lines.nest.loops(schedule.order, schedule.vector, schedule.lanes), schedule.line_lanes
    elements.expect([lines.nest.accesses])

    def combine(point: Point, totals: Values, items: Values) -> list[Value]:
        captured = [elements.at(value, (), point) for value in op.captured]
        return [f.broadcast(each, point.width) for each in elements.call(op.body.entry, [*totals, *items, *captured])]

    def within_register(point: Point, items: Values) -> Values:
        """Each lane takes in the one before it, then the two before those, and so on."""
        for bits in range(lanes.bit_length() - 1):
            picks = range(lanes - (1 << bits), 2 * lanes - (1 << bits))
            pairs = zip(operators(op), items, strict=True)
            items = combine(
                point, [f.shuffle(identity(f, operator, each), picks, each) for operator, each in pairs], items
            )
        return items

    def line(start: Point) -> None:
        def sweep(run: Piece, held: Values, earlier: dict[int, Value]) -> Values:
            at = run.moved(loops.moved(lines.at))

            def step(point: Point, *totals: Value) -> Values:
                items = [f.broadcast(elements.at(value, at, point), point.width) for value in op.inputs]
                results = combine(point, totals, within_register(point, items))
                for position, (result, target) in enumerate(zip(results, targets, strict=True)):
                    whole = f.pure(arith.AddF, earlier[position], result) if position in earlier else result
                    memory.store(f, whole, target, at, point)
                return [f.shuffle(result, [lanes - 1] * lanes) for result in results] if lanes > 1 else results

            if lanes > 1:
                return along(f, start, run.axes[0], lanes, step, held)
            return across(f, start, run.axes, step, held)

        first = loops.moved(lines.start)
        inits = [f.broadcast(elements.at(init, first, start), max(start.width, lanes)) for init in op.inits]
        in_runs(f, Pieces([lines.step], schedule.run, lanes, equal=True), float_sums(op), inits, sweep)

    nest.share(f, loops, schedule.chunks, line)
    kernels.finish(f, "scan")
