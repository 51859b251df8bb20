"""Looks over what evaluating a tensor will touch, and from that chooses the axis and width of its vectors."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from comp.ir import TensorType, Value
from comp_affine.index import Expr, Var
from comp_affine.space import Axis, Space, estimate, volume
from comp_codegen.memory import WIDEST_STEP
from comp_linalg.fusion.roots import SHORT_REDUCTION
from comp_linalg.indexing import Index, cycles, indices, is_elementwise, item_bytes
from comp_linalg.ops import Contract, Iota, Reduce, View
from comp_shape.shapex import TieShape
from comp_std import tensor

if TYPE_CHECKING:
    from comp_codegen.elements import Elements

_HORIZONTAL_CYCLES = 12  # to fold the lanes of an accumulator


@dataclass(eq=False)
class Level:
    """Code that runs `trips` times for each element: the element's own, or the body of a long reduction."""

    axes: Sequence[Axis] = ()
    any_order: bool = False
    cycles: float = 1

    @property
    def trips(self) -> int:
        return max(volume(self.axes), 1)


class Touch(NamedTuple):
    """An address, or with no `tensor` an index that is only computed with. It is used `repeats` times in its level."""

    address: Expr
    level: Level
    repeats: int
    tensor: Value | None = None


class Lanes(NamedTuple):
    axis: Axis | None
    width: int
    cycles: float  # for one element


class Survey:
    def __init__(self, elements: Elements, values: Iterable[Value], at: Index) -> None:
        self.elements = elements
        self.levels = [Level()]
        self.touches: list[Touch] = []
        self.contraction: tuple[Contract, Index] | None = None
        self.has_guards = False
        self.uses_scalars = False  # from the host
        self.widest = 4  # bytes in an element
        seen = set()
        pending = [(value, at, self.levels[0], 1) for value in values]
        while pending:
            value, at, level, repeats = pending.pop()
            if type(value.type) is not TensorType or type(value.owner) is tensor.FromElements:
                self.uses_scalars = True
            elif value not in elements.given and (value, at) not in seen:
                seen.add((value, at))
                pending += self._visit(value, at if value.type.shape else (), level, repeats)

    def _visit(self, value: Value, at: Index, level: Level, repeats: int) -> list[tuple[Value, Index, Level, int]]:
        op: Any = value.owner
        kind, indexer, buffer = type(op), self.elements.indexer, self.elements.buffers.get(value)
        if buffer is not None:
            self.touches.append(Touch(buffer.address(at), level, repeats, value))
        elif kind is View or kind is Iota:
            below, guards = indexer.apply(op, at)
            self.has_guards |= bool(guards)
            self.touches += [Touch(each, level, repeats) for each in (below if kind is Iota else guards)]
            others = [(operand, at, level, repeats) for operand in op.operands[kind is View :]]
            return [(op.operands[0], below, level, repeats), *others] if kind is View else others
        elif kind is Contract:
            self.contraction = op, at
        elif kind is Reduce:
            axes = indexer.reduced_axes(op)
            if volume(axes) <= SHORT_REDUCTION:
                repeats *= volume(axes)
            else:
                level = Level(axes, bool(op.operator or op.any_order), 0)
                self.levels.append(level)
            level.cycles += repeats * (len(op.body.entry.ops) - 1)
            return [(operand, at + indices(axes), level, repeats) for operand in op.inputs]
        elif kind is TieShape or is_elementwise(op):
            if at and kind is not TieShape:
                level.cycles += repeats * cycles(op)
                self.widest = max(self.widest, item_bytes(value))
            return [(operand, at, level, repeats) for operand in op.operands]
        return []

    def add(self, address: Expr, tensor: Value | None = None) -> None:
        """Note something that is touched besides the values, such as the place that they go to."""
        self.touches.append(Touch(address, self.levels[0], 1, tensor))

    @property
    def addresses(self) -> list[Expr]:
        return [touch.address for touch in self.touches]

    def refine(self, axes: Sequence[Axis]) -> Space:
        """Split and merge the axes to suit what is touched."""
        space = Space(axes, self.addresses).split().merge()
        self.touches = [touch._replace(address=new) for touch, new in zip(self.touches, space.watched, strict=True)]
        return space

    def choose(self, axes: Sequence[Axis], allowed: Collection[Var] | None = None, is_sum: bool = False) -> Lanes:
        """The cheapest way over the axes. With no axis, long reductions may still run vectors along their own.

        `is_sum` says that each step waits for the one before, so that several vectors should be under way.
        """
        widest = max([self.widest, *(item_bytes(touch.tensor) for touch in self.touches if touch.tensor)])
        full = self.elements.f.machine.vector_bytes // widest
        scalar = sum(level.trips * self._alone(level, full) for level in self.levels)
        best = Lanes(None, 1, scalar)
        for axis in reversed(axes):
            if allowed is None or axis.var in allowed:
                cost = sum(level.trips * self._cost(level, axis, full) for level in self.levels)
                if cost + _HORIZONTAL_CYCLES * is_sum / max(volume(axes), 1) < best.cycles:
                    best = Lanes(axis, self._width(axis, full, is_sum), cost)
        return best

    def _alone(self, level: Level, full: int) -> float:
        scalar = level.cycles + sum(touch.repeats for touch in self.touches if touch.level is level) / 2
        if not level.any_order:
            return scalar + 2 * bool(level.axes)
        touches = [touch for touch in self.touches if touch.level is level]
        space = Space(level.axes, [touch.address for touch in touches]).split().merge()
        touches = [touch._replace(address=new) for touch, new in zip(touches, space.watched, strict=True)]
        costs = [self._cost(level, axis, full, touches) + _HORIZONTAL_CYCLES / level.trips for axis in space.axes]
        return min([scalar + 2, *costs])

    def _cost(self, level: Level, axis: Axis, full: int, touches: list[Touch] | None = None) -> float:
        extent = estimate(axis.extent)
        width = min(full, 1 << (max(extent, 1) - 1).bit_length())
        total = level.cycles
        for touch in self.touches if touches is None else touches:
            if touch.level is level:
                step = touch.address.factor(axis.var)
                if touch.tensor is None:
                    total += touch.repeats * (0 if step == 0 else 8 if step is None else 1)
                elif step is not None and -1 <= step <= WIDEST_STEP:
                    total += touch.repeats * (0.5 if step == 0 else 1 if step == 1 else 2 * abs(step))
                else:
                    total += touch.repeats * 1.5 * width
        return total * math.ceil(extent / width) / max(extent, 1)

    def _width(self, axis: Axis, full: int, is_sum: bool) -> int:
        """Several registers at once hide latency and spread the cost of loops and tests, but make more code."""
        size = sum(level.cycles for level in self.levels) + len(self.touches)
        waits = is_sum or len(self.levels) > 1 or self.has_guards
        width = full * (4 if waits and size <= 24 else 2 if waits and size <= 48 else 1)
        extent = axis.extent
        if any(touch.address.factor(axis.var) not in (0, 1) for touch in self.touches):
            width = full
        while (
            width > full and not extent.terms and (width > extent.offset or -extent.offset % width > extent.offset // 8)
        ):
            width //= 2
        return min(width, 1 << (max(extent.high, 1) - 1).bit_length())
