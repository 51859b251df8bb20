"""Runs the rest of a stage on each register tile as it is finished: the bias, the activation, and the store."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.ir import Value
from comp_affine.index import Expr, ceil_div, minimum
from comp_affine.machine import CACHE_LINE
from comp_affine.space import Axis
from comp_codegen import memory
from comp_codegen.analysis.pieces import piece
from comp_codegen.analysis.product import Product
from comp_codegen.attributes import SCHEDULE, ContractionSchedule
from comp_codegen.emit.contraction.packing import Where, first_column
from comp_codegen.emit.contraction.tile import Tile
from comp_codegen.emit.folds import FoldingElements
from comp_codegen.kernel import Kernel
from comp_codegen.points import Point, along, lane_variable
from comp_linalg.indexing import item_bytes
from comp_std import arith


class Finisher:
    def __init__(
        self, f: Kernel, elements: FoldingElements, problem: Product, tile: Tile, put: Callable[[Point], Any]
    ) -> None:
        self.f, self.elements, self.problem, self.tile, self.put = f, elements, problem, tile, put
        self.schedule: ContractionSchedule = problem.op.attrs[SCHEDULE]

    def prefetch(self, where: Where, row_tile: Expr, panel: Expr) -> None:
        """Fetch the tile's share of the results, and of inputs such as a residual, while it is multiplied."""
        f, problem, tile = self.f, self.problem, self.tile
        first, buffers = first_column(problem, tile.columns, panel), self.elements.buffers

        def row(r: Expr) -> None:
            corner = where | {problem.m.var: row_tile * tile.rows + r, problem.n.var: first}
            for tensor, address in problem.tiled_tensors:
                start, writes = address.substitute(corner), tensor not in problem.body.tensors
                for column in range(0, tile.columns, CACHE_LINE // item_bytes(tensor)) if tensor in buffers else ():
                    memory.prefetch(f, buffers[tensor].memref, start + column, 3, writes)

        f.loop(tile.rows, row)

    def run(self, where: Where, row_tile: Expr, panel: Expr, totals: Value) -> None:
        f, problem, tile, given = self.f, self.problem, self.tile, self.elements.given
        first_row, first = row_tile * tile.rows, first_column(problem, tile.columns, panel)
        at_once, lanes = self.schedule.finished_rows, self.schedule.finished_vectors * tile.lanes
        height, is_ragged = piece(problem.m.extent, tile.rows, first_row), problem.is_ragged(tile.columns)
        columns = Axis.named("column", piece(problem.n.extent, tile.columns, first) if is_ragged else tile.columns)

        def some_rows(number: Expr) -> None:
            top = number * at_once
            rows = [top, *(f.settle(minimum(top + r, height - 1)) for r in range(1, at_once))]  # The last may repeat.

            def vector(point: Point) -> None:
                column = point.where[columns.var]
                places = [r * tile.columns + column.split(f.varying)[1] for r in rows]
                sums = [memory.load_vector(f, totals, at, lanes, written=None) for at in places]
                total = memory.joined(f, sums, lanes)
                if self.schedule.skips_zeros:  # A sum that underflows to -0 would show whether a step was left out.
                    total = f.pure(arith.AddF, total, f.constant(0, total.type))
                given[problem.op.result] = total
                parts = [point.moved({problem.m.var: first_row + r, problem.n.var: first + column}) for r in rows]
                self.put(Point(lane=lane_variable(f, at_once * lanes), parts=parts) if at_once > 1 else parts[0])

            along(f, Point(where), columns, lanes, vector)

        f.loop(ceil_div(height, at_once), some_rows)
        given.pop(problem.op.result, None)
