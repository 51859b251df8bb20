"""A point of a loop nest, and the loops that visit them: one index at a time, or a vector of neighbours."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from comp.ir import Value
from comp_affine.index import ZERO, Expr, Var, ceil_div, counter, expr, maximum, minimum
from comp_affine.space import Axis
from comp_codegen.arithmetic import on_lanes, resized
from comp_codegen.kernel import Function, Values
from comp_std import arith

Body = Callable[..., "Values | None"]


@dataclass(slots=True)
class Point:
    """`where` gives each axis in terms of the kernel's loops and, along a vector, of `lane`.

    Lanes outside `mask` must touch no memory. At least one lane is inside it, unless the point is `guarded`.
    One with `parts` is those vectors end to end, and serves only for elementwise ops on what lies in memory.
    """

    where: dict[Var, Expr] = field(default_factory=dict)
    lane: Var | None = None
    mask: Value | None = None
    guarded: bool = False
    parts: Sequence[Point] = ()
    known: dict[Any, Value] = field(default_factory=dict)  # the elements that were evaluated here

    @property
    def width(self) -> int:
        return self.lane.high + 1 if self.lane else 1

    def moved(self, where: dict[Var, Expr]) -> Point:
        """The same lanes in an inner scope."""
        return Point(self.where | where, self.lane, self.mask, self.guarded)

    def masked(self, f: Function, mask: Value) -> Point:
        return Point(self.where, self.lane, f.all([self.mask, mask]) if self.mask else mask, True)


def lane_variable(f: Function, width: int) -> Var:
    lane = counter(f"lane{width}", width)
    f.varying.add(lane)
    return lane


def lanes_where(f: Function, guard: Expr, lane: Var) -> Value:
    """The mask of the lanes in which a guard is not negative."""
    moving, fixed = guard.split(f.varying)
    # The least that `moving` must be, clamped to its range so that both fit the narrowest type.
    least = minimum(maximum(-fixed, moving.low), moving.high + 1)
    sign = 1 if moving.terms[0][1] > 0 else -1
    sides = [on_lanes(f, sign * side, lane) for side in (moving, f.settle(least))]
    kind = max((side.type for side in sides), key=lambda type: type.element.width)
    return f.pure(arith.CmpI, *(resized(f, side, kind) for side in sides), predicate="sge" if sign > 0 else "sle")


def across(f: Function, point: Point, axes: Sequence[Axis], body: Body, carried: Values = ()) -> Values:
    """Run `body(point, *carried)` at every index of the axes, in row-major order."""
    if not axes:
        return body(point, *carried) or ()
    first, *rest = axes
    return f.loop(first.extent, lambda i, *held: across(f, point.moved({first.var: i}), rest, body, held), carried)


def along(
    f: Function,
    point: Point,
    axis: Axis,
    width: int,
    body: Body,
    carried: Values = (),
    steps: tuple[Expr, Expr] | None = None,
    overlap: bool = False,
) -> Values:
    """Run `body(point, *carried)` over an axis, `width` lanes at a time, for all steps or for `(first, count)`.

    With `overlap`, the last step may go back over elements that are done, and so needs no mask.
    """
    extent = axis.extent
    first, count = steps or (ZERO, ceil_div(extent, width))
    if width == 1:
        return f.loop(count, lambda i, *held: body(point.moved({axis.var: first + i}), *held), carried)
    lane = lane_variable(f, width)

    def visit(start: Expr, held: Values, is_partial: bool = False) -> Values:
        mask = lanes_where(f, extent - 1 - start - lane.expr, lane) if is_partial else None
        return body(Point(point.where | {axis.var: start + lane.expr}, lane, mask), *held) or ()

    def each(step: Callable[[Expr, Values], Values], count: Expr = count) -> Values:
        return f.loop(count, lambda i, *held: step((first + i) * width, held), carried)

    if extent % width is ZERO:
        return each(visit)
    if overlap and extent.low >= width:
        return each(lambda start, held: visit(minimum(start, extent - width), held))
    if extent.terms and extent.high >= width and steps is None:
        held = each(visit, extent // width)
        return f.when([extent % width - 1], lambda: visit(extent // width * width, held, True), lambda: held)
    if extent.high < width or (f.machine.has_masks and not carried):
        return each(lambda start, held: visit(start, held, True))
    if steps is None and not extent.terms:
        return visit(expr(extent.offset // width * width), each(visit, extent // width), True)
    return each(
        lambda start, held: f.when(
            [extent - width - start], lambda: visit(start, held), lambda: visit(start, held, True)
        )
    )
