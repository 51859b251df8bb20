"""Emits one element of a `linalg.reduce`, or a vector of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

from comp.ir import Value
from comp_affine import vector
from comp_affine.index import expr
from comp_affine.space import Axis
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
        if level is not None:
            whole, schedule = at + tuple([each.substitute(level.moves) for each in indices(axes)]), op.attrs[SCHEDULE]
            if schedule.vector:
                totals = self._in_lanes(op, whole, point, totals, list(level.axes))
            else:
                totals = self._in_order(op, whole, point, totals, Pieces(level.axes, schedule.run, equal=True))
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

    def _in_lanes(self, op: Reduce, at: Index, point: Point, inits: Values, axes: list[Axis]) -> Values:
        """Each lane reduces its own share; then the lanes are folded in halves."""
        f, operator, schedule = self.f, op.operator, op.attrs[SCHEDULE]
        width = schedule.lanes
        axes.append(axes.pop(schedule.vector[0]))

        def sweep(run: Piece, held: Values, _: Any) -> Values:
            def step(here: Point, *held: Value) -> Values:
                totals = [f.broadcast(total, width) for total in self._accumulate(op, run.moved(at), here, held)]
                mask = here.mask
                return (
                    [f.pure(arith.Select, mask, *pair) for pair in zip(totals, held, strict=True)] if mask else totals
                )

            *outer, last = run.axes
            return across(
                f, Point(point.where), outer, lambda here, *held: along(f, here, last, width, step, held), held
            )

        starts = [f.broadcast(start, width) for start in ([identity(f, operator, inits[0])] if operator else inits)]
        totals = in_runs(f, Pieces(axes, schedule.run, width, equal=True), float_sums(op), starts, sweep)
        half = width // 2
        while half:
            low, high = ([self._lanes(total, first, half) for total in totals] for first in (0, half))
            totals = [f.broadcast(total, half) for total in self._combine(op, low, high, point)]
            half //= 2
        return self._combine(op, inits, totals, point) if operator else totals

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
