"""Copies columns into panels: for each step of the sum, one tile's width of elements side by side.

The columns are evaluated like any other tensor, so whatever produces them is fused into the copy.
"""

from __future__ import annotations

from comp.ir import Value
from comp_affine.index import ZERO, Expr, Var, ceil_div, expr, linearize, minimum
from comp_affine.space import Axis, product
from comp_codegen import memory
from comp_codegen.analysis.pieces import Piece
from comp_codegen.analysis.product import Product
from comp_codegen.attributes import SCHEDULE
from comp_codegen.emit import nest
from comp_codegen.emit.contraction.tile import Tile
from comp_codegen.emit.folds import FoldingElements
from comp_codegen.emit.transposition import transpose
from comp_codegen.executable import Library
from comp_codegen.kernel import Kernel
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across, lane_variable
from comp_linalg.indexing import indices

Where = dict[Var, Expr]


def first_column(problem: Product, width: int, panel: Expr) -> Expr:
    """The last panel goes back over its neighbour rather than past the end."""
    extent = problem.n.extent
    return panel * width if extent % width is ZERO or extent.low < width else minimum(panel * width, extent - width)


def panel_size(problem: Product, tile: Tile, steps: Expr) -> Expr:
    """In elements. A transposition writes whole squares."""
    return (ceil_div(steps, tile.lanes) * tile.lanes if problem.op.attrs[SCHEDULE].turn else steps) * tile.columns


class Packer:
    def __init__(self, f: Kernel, elements: FoldingElements, library: Library, problem: Product, tile: Tile) -> None:
        self.f, self.elements, self.library, self.problem, self.tile = f, elements, library, problem, tile
        elements.expect([problem.columns])

    def pack(self, where: Where, steps: Piece, panel: Expr, target: Value) -> None:
        first = first_column(self.problem, self.tile.columns, panel)
        (self._turned if self.problem.op.attrs[SCHEDULE].turn else self._straight)(where, steps, first, target)

    def _straight(self, where: Where, steps: Piece, first: Expr, target: Value) -> None:
        f, elements, problem, tile = self.f, self.elements, self.problem, self.tile
        at, step = steps.moved(problem.whole), linearize(indices(steps.axes), [axis.extent for axis in steps.axes])
        lane, zero = lane_variable(f, tile.lanes), f.constant(0, tile.element)

        def vector(point: Point, v: Expr) -> None:
            column = first + v * tile.lanes + lane.expr
            here = Point(point.where | {problem.n.var: column}, lane)
            guards = [problem.n.extent - 1 - column] if problem.is_ragged(tile.columns) else []
            (value,) = elements.guarded(
                guards, here, lambda p: [elements.at(problem.op.columns, at, p)], lambda _: [zero]
            )
            place = step.substitute(point.where) * tile.columns + v * tile.lanes
            memory.store_vector(f, f.broadcast(value, tile.lanes), target, place)

        def row(point: Point) -> None:
            if problem.column_address and problem.has_dense_columns:
                for v in range(tile.vectors):
                    vector(point, expr(v))
            else:
                f.loop(tile.vectors, lambda v: vector(point, v))

        across(f, Point(where), steps.axes, row)

    def _turned(self, where: Where, steps: Piece, first: Expr, target: Value) -> None:
        """Columns that lie along the sum are read that way, a vector's worth of them at a time, and then turned."""
        f, problem, tile = self.f, self.problem, self.tile
        extents = [axis.extent for axis in steps.axes]
        pitch = (ceil_div(problem.k, tile.lanes) + 1) * tile.lanes
        strip = f.scratch(tile.element, pitch * tile.lanes)
        buffer = Buffer(strip, lambda at: at[0] * pitch + linearize(at[1:], extents), pitch * tile.lanes)
        row, column = Axis.named("strip", tile.lanes), problem.one_column(steps)
        turn = problem.op.attrs[SCHEDULE].turn
        lanes = min(column.accesses.full_lanes, 1 << (column.axes[turn[0]].extent.high - 1).bit_length())
        loops = column.loops(range(len(column.axes)), turn, lanes)
        at, place = loops.moved(steps.moved(problem.whole)), loops.moved((row.index, *indices(steps.axes)))

        def copy(point: Point) -> None:
            memory.store(f, self.elements.at(problem.op.columns, at, point), buffer, place, point)

        def vector(v: Expr) -> None:
            def line(r: Expr) -> None:
                number = minimum(first + v * tile.lanes + r, problem.n.extent - 1)
                nest.run(f, loops, Point(where | {row.var: r, problem.n.var: f.settle(number)}), copy)

            f.loop(tile.lanes, line)
            turned, squares = f.advance(target, v * tile.lanes), ceil_div(product(extents), tile.lanes)
            transpose(f, self.library, tile.element, strip, pitch, turned, expr(tile.columns), squares)

        f.loop(tile.vectors, vector)
