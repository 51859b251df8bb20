"""Emits one element of a `linalg.reduce`, or a vector of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from comp.ir import Value
from comp_affine import vector
from comp_affine.index import expr
from comp_codegen.analysis.accesses import Accesses, Level
from comp_codegen.analysis.pieces import Piece, Pieces
from comp_codegen.attributes import SCHEDULE
from comp_codegen.elements import Elements
from comp_codegen.emit.runs import in_runs
from comp_codegen.kernel import Function, Values
from comp_codegen.points import Point, across, along
from comp_linalg.indexing import Index, Indexer, indices
from comp_linalg.ops import IDENTITIES, Reduce, float_sums
from comp_std import arith, math


def identity(f: Function, operator: Any, like: Value) -> Value:
    """The scalar or vector that an operator leaves others unchanged with."""
    return f.constant(IDENTITIES[operator](getattr(like.type, "element", like.type).width), like.type)


class FoldingElements(Elements):
    """Elements of any op, reductions included."""

    def __init__(self, f: Function, indexer: Indexer) -> None:
        super().__init__(f, indexer)
        self._long: dict[Reduce, Level] = {}

    def expect(self, analysed: Iterable[Accesses]) -> None:
        """Learn the loops that the schedules of the coming long reductions refer to."""
        self._long |= {level.reduction: level for accesses in analysed for level in accesses.folds}

    def fold(self, op: Reduce, at: Index, point: Point) -> Values:
        axes, level = self.indexer.reduced_axes(op), self._long.get(op)
        totals: Values = [self.at(init, (), point) for init in op.inits]
        if level is not None and op.attrs[SCHEDULE].vector:
            (totals,) = self.in_lanes(op, at, [point])
        elif level is not None:
            runs = Pieces(level.axes, op.attrs[SCHEDULE].run, equal=True)
            totals = self._in_order(op, self._whole(op, at), point, totals, runs)
        elif any(axis.extent.terms for axis in axes):
            totals = self._in_order(op, at + indices(axes), point, totals, Pieces(axes, 0))
        else:
            for position in itertools.product(*[range(axis.extent.offset) for axis in axes]):
                totals = self._accumulate(op, at + tuple(map(expr, position)), point, totals)
        point.known.update({(result, at): each for result, each in zip(op.results, totals, strict=True)})
        return totals

    def _in_order(self, op: Reduce, at: Index, point: Point, inits: Values, runs: Pieces) -> Values:
        f = self.f
        varies = any(not f.varying.isdisjoint(each.substitute(point.where).variables) for each in at)
        width = point.width if varies else 1

        def sweep(run: Piece, held: Values, _: Any) -> Values:
            def step(here: Point, *held: Value) -> Values:
                return [f.broadcast(total, width) for total in self._accumulate(op, run.moved(at), here, held)]

            return across(f, point, run.axes, step, held)

        return in_runs(f, runs, float_sums(op), [f.broadcast(init, width) for init in inits], sweep)

    def in_lanes(self, op: Reduce, at: Index, points: Sequence[Point]) -> list[Values]:
        """The results at each point, from shared loops. Each lane reduces its own share; then the lanes are folded."""
        f, operator, schedule, level = self.f, op.operator, op.attrs[SCHEDULE], self._long[op]
        width, count, whole, axes = schedule.lanes, len(op.results), self._whole(op, at), list(level.axes)
        axes.append(axes.pop(schedule.vector[0]))
        inits = [self.at(init, (), points[0]) for init in op.inits]

        def by_point(held: Values) -> list[Values]:
            return [held[first : first + count] for first in range(0, len(held), count)]

        def sweep(run: Piece, held: Values, _: Any) -> Values:
            def step(here: Point, *held: Value) -> Values:
                totals = [
                    f.broadcast(total, width)
                    for point, own in zip(points, by_point(held), strict=True)
                    for total in self._accumulate(op, run.moved(whole), here.moved(point.where), own)
                ]
                mask = here.mask
                return (
                    [f.pure(arith.Select, mask, *pair) for pair in zip(totals, held, strict=True)] if mask else totals
                )

            *outer, last = run.axes
            return across(f, Point(), outer, lambda here, *held: along(f, here, last, width, step, held), held)

        def folded(totals: Values, point: Point) -> Values:
            half = width // 2
            while half:
                low, high = ([self._lanes(total, first, half) for total in totals] for first in (0, half))
                totals = [f.broadcast(total, half) for total in self._combine(op, low, high, point)]
                half //= 2
            return self._combine(op, inits, totals, point) if operator else totals

        starts = [f.broadcast(start, width) for start in ([identity(f, operator, inits[0])] if operator else inits)]
        sums = [i * count + position for i in range(len(points)) for position in float_sums(op)]
        totals = in_runs(f, Pieces(axes, schedule.run, width, equal=True), sums, starts * len(points), sweep)
        return list(map(folded, by_point(totals), points))

    def _whole(self, op: Reduce, at: Index) -> Index:
        """The index of a long reduction's inputs, over its loops."""
        return at + tuple([each.substitute(self._long[op].moves) for each in indices(self.indexer.reduced_axes(op))])

    def _lanes(self, value: Value, first: int, count: int) -> Value:
        if count > 1:
            return self.f.shuffle(value, range(first, first + count))
        return self.f.pure(vector.Extract, value, lane=first)

    def _accumulate(self, op: Reduce, at: Index, point: Point, totals: Values) -> Values:
        product: Any = op.operands[0].owner
        if type(product) is arith.MulF and op.operator is arith.AddF:
            operands = [*(self.at(factor, at, point) for factor in product.operands), totals[0]]
            width = max(getattr(operand.type, "size", 1) for operand in operands)
            return [self.f.pure(math.Fma, *(self.f.broadcast(operand, width) for operand in operands))]
        return self._combine(op, totals, [self.at(value, at, point) for value in op.inputs], point)

    def _combine(self, op: Reduce, totals: Values, items: Values, point: Point) -> Values:
        return self.call(op.body.entry, [*totals, *items, *(self.at(value, (), point) for value in op.captured)])
