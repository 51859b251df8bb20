"""Emits one element of a `linalg.reduce`, or a vector of them."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

from comp_affine import vector
from comp_affine.index import expr
from comp_affine.space import Axis, volume
from comp_codegen.kernel import Values
from comp_codegen.points import Point, across, along
from comp_codegen.survey import Survey
from comp_linalg.fusion.roots import SHORT_REDUCTION
from comp_linalg.indexing import Index, indices
from comp_linalg.ops import IDENTITIES, Reduce
from comp_std import arith, math

if TYPE_CHECKING:
    from comp_codegen.elements import Elements


def reduce(elements: Elements, op: Reduce, at: Index, point: Point) -> Values:
    f, axes = elements.f, elements.indexer.reduced_axes(op)
    totals: Values = [elements.at(init, (), point) for init in op.inits]
    whole = at + indices(axes)
    if volume(axes) <= SHORT_REDUCTION and not any(axis.extent.terms for axis in axes):
        for position in itertools.product(*[range(axis.extent.offset) for axis in axes]):
            totals = _accumulate(elements, op, at + tuple(map(expr, position)), point, totals)
        return totals
    survey = Survey(elements, op.inputs, whole)
    space = survey.refine(axes)
    whole = tuple([each.substitute(space.moves) for each in whole])
    varies = any(not f.varying.isdisjoint(each.substitute(point.where).variables) for each in at)
    if not varies and not point.guarded and (op.operator or op.any_order):
        axis, width, _ = survey.choose(space.axes, is_sum=True)
        if axis is not None and width > 1:
            return _along_lanes(elements, op, whole, point, totals, space.axes, axis, width)
    width = point.width if varies else 1

    def step(here: Point, *held: Any) -> Values:
        return [f.broadcast(total, width) for total in _accumulate(elements, op, whole, here, held)]

    return across(f, point, space.axes, step, [f.broadcast(total, width) for total in totals])


def _accumulate(elements: Elements, op: Reduce, at: Index, point: Point, totals: Values) -> Values:
    source = op.operands[0]
    product: Any = source.owner
    if op.operator is arith.AddF and type(product) is arith.MulF and source not in elements.given:
        operands = [*(elements.at(factor, at, point) for factor in product.operands), totals[0]]
        width = max(getattr(operand.type, "size", 1) for operand in operands)
        return [elements.f.pure(math.Fma, *(elements.f.broadcast(operand, width) for operand in operands))]
    return _combine(elements, op, totals, [elements.at(value, at, point) for value in op.inputs], point)


def _combine(elements: Elements, op: Reduce, totals: Values, items: Values, point: Point) -> Values:
    return elements.call(op.body.entry, [*totals, *items, *(elements.at(value, (), point) for value in op.captured)])


def _along_lanes(
    elements: Elements, op: Reduce, at: Index, point: Point, inits: Values, axes: list[Axis], axis: Axis, width: int
) -> Values:
    """Each lane reduces its own share; then the lanes are folded in halves."""
    f, operator = elements.f, op.operator
    starts = [f.constant(IDENTITIES[operator](inits[0].type.width), inits[0].type)] if operator else inits

    def step(here: Point, *held: Any) -> Values:
        totals = [f.broadcast(total, width) for total in _accumulate(elements, op, at, here, held)]
        mask = here.mask
        return [f.pure(arith.Select, mask, new, old) for new, old in zip(totals, held, strict=True)] if mask else totals

    def row(here: Point, *held: Any) -> Values:
        return along(f, here, axis, width, step, held)

    outer = [other for other in axes if other is not axis]
    totals = across(f, Point(point.where), outer, row, [f.broadcast(start, width) for start in starts])
    while width > 1:
        width //= 2
        low, high = (
            [
                f.shuffle(total, range(first, first + width))
                if width > 1
                else f.pure(vector.Extract, total, lane=first)
                for total in totals
            ]
            for first in (0, width)
        )
        totals = [f.broadcast(total, width) for total in _combine(elements, op, low, high, point)]
    return _combine(elements, op, inits, totals, point) if operator else totals
