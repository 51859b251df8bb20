"""Copies columns into panels: for each step of the sum, one tile's width of elements side by side.

The columns are evaluated like any other tensor, so whatever produces them is fused into the copy.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from comp.ir import Value
from comp_affine.index import ZERO, Expr, Var, ceil_div, expr, linearize, minimum
from comp_affine.space import Axis, product, volume
from comp_codegen import memory
from comp_codegen.contraction.plan import Tile
from comp_codegen.contraction.problem import Problem
from comp_codegen.elements import Elements
from comp_codegen.job import Library
from comp_codegen.kernel import Kernel
from comp_codegen.memory import Buffer
from comp_codegen.nest import Nest
from comp_codegen.points import Point, across, lane_variable
from comp_codegen.survey import Survey
from comp_codegen.transposition import transpose
from comp_linalg.indexing import Index, indices

_LEAST_TRANSPOSED = 2048  # elements; fewer are gathered, which saves compiling the transposition


class Packer:
    def __init__(self, problem: Problem, tile: Tile, library: Library) -> None:
        self.problem, self.tile, self.library = problem, tile, library
        n = problem.n
        reads = [touch.address for touch in problem.columns.touches if touch.tensor is not None]
        self.is_dense = all(self._step(address) in (0, 1) for address in reads)
        self.transposes = (
            not self.is_dense
            and problem.item_bytes >= 4
            and volume([n, *problem.summed]) >= _LEAST_TRANSPOSED
            and any(all(address.factor(axis.var) in (0, 1) for address in reads) for axis in problem.summed)
        )

    def _step(self, address: Expr) -> int | None:
        """How far apart the lanes of a vector of columns lie."""
        vector, lane = (
            Axis.named("vector", ceil_div(self.problem.n.extent, self.tile.lanes)),
            Axis.named("lane", self.tile.lanes),
        )
        return address.substitute({self.problem.n.var: vector.index * self.tile.lanes + lane.index}).factor(lane.var)

    def panel_size(self, steps: Expr) -> Expr:
        """In elements. A transposition writes whole squares."""
        return (ceil_div(steps, self.tile.lanes) * self.tile.lanes if self.transposes else steps) * self.tile.columns

    def start(self, panel: Expr) -> Expr:
        """A panel's first column. The last one goes back over its neighbour rather than past the end."""
        extent, width = self.problem.n.extent, self.tile.columns
        if extent % width is ZERO or extent.low < width:
            return panel * width
        return minimum(panel * width, extent - width)

    def pack(
        self,
        f: Kernel,
        elements: Elements,
        where: dict[Var, Expr],
        at: Index,
        summed: Sequence[Axis],
        panel: Expr,
        target: Value,
    ) -> None:
        first = self.start(panel)
        if self.transposes:
            f.loop(self.tile.vectors, self._transposer(f, elements, where, at, summed, first, target))
            return
        problem, tile = self.problem, self.tile
        step = linearize(indices(summed), [axis.extent for axis in summed])
        lane = lane_variable(f, tile.lanes)
        zero = f.constant(0, tile.element)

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
            if problem.source and self.is_dense:
                for v in range(tile.vectors):
                    vector(point, expr(v))
            else:
                f.loop(tile.vectors, lambda v: vector(point, v))

        across(f, Point(where), summed, row)

    def _transposer(
        self,
        f: Kernel,
        elements: Elements,
        where: dict[Var, Expr],
        at: Index,
        summed: Sequence[Axis],
        first: Expr,
        target: Value,
    ) -> Callable[[Expr], None]:
        """Columns that lie along the sum are read that way, a vector's worth of them at a time, and then turned."""
        problem, tile = self.problem, self.tile
        extents = [axis.extent for axis in summed]
        squares = ceil_div(product(extents), tile.lanes)
        pitch = (ceil_div(problem.k, tile.lanes) + 1) * tile.lanes
        strip = f.scratch(tile.element, pitch * tile.lanes)
        buffer = Buffer(strip, lambda at: at[0] * pitch + linearize(at[1:], extents), pitch * tile.lanes)
        row = Axis.named("strip", tile.lanes)
        place = (row.index, *indices(summed))
        survey = Survey(elements, [problem.op.columns], at)
        survey.add(buffer.address(place), problem.op.columns)
        nest = Nest(survey, summed)
        at, place = nest.moved(at), nest.moved(place)

        def copy(point: Point) -> None:
            memory.store(f, elements.at(problem.op.columns, at, point), buffer, place, point)

        def vector(v: Expr) -> None:
            def line(r: Expr) -> None:
                column = minimum(first + v * tile.lanes + r, problem.n.extent - 1)
                nest.run(Point(where | {row.var: r, problem.n.var: f.settle(column)}), copy)

            f.loop(tile.lanes, line)
            turned = f.advance(target, v * tile.lanes)
            transpose(f, self.library, tile.element, strip, pitch, turned, expr(tile.columns), squares)

        return vector
