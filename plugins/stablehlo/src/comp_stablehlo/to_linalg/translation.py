"""Copies ops into a new block, lowering those that have a rule.

The old ops stay untouched meanwhile, so a rule reads signs and complex types from them. Each old value stands for a
list of new ones, its parts: two for a complex tensor, else one. A rule returns the parts of all its op's results.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from comp.ir import Block, Builder, ComplexType, Op, Region, Value, element_type, with_element
from comp.rewrite import PatternSet
from comp_linalg import build
from comp_shape.extents import Extent, elements, extents
from comp_shape.shapex import TieShape
from comp_stablehlo.dialects.base import HloOp
from comp_stablehlo.to_linalg.lanes import Lanes, stored

rules = PatternSet()
"""A rule is `(op, translation)`. One that returns None leaves its op to the next, and in the end to be copied."""


@cache
def part_types(type: Any, scalar: bool = False) -> tuple[Any, ...]:
    element = element_type(type)
    part = stored(element) if scalar else with_element(type, stored(element))
    return (part, part) if isinstance(element, ComplexType) else (part,)


def _gives_nothing(op: Op) -> bool:
    return len(op.results) == 1 and isinstance(op, HloOp) and 0 in getattr(op.results[0].type, "shape", ()) and op.pure


def _without_elements(op: Op, t: Translation) -> list[Value]:
    return [build.splat(t.b, 0, t.shape(op.results[0]), type.element) for type in t.types(op.results)]


class Translation:
    """With `scalar`, tensors of rank 0 become scalars. `outside` gives the parts of a value that no op has defined."""

    def __init__(self, b: Builder, outside: Callable[[Value], Sequence[Value]] | None = None, scalar: bool = False):
        self.b = b
        self.outside = outside
        self.scalar = scalar
        self.mapping: dict[Value, Sequence[Value]] = {}
        self.packed: dict[Value, Value] = {}  # Complex arguments and call results, as they arrive.

    def parts(self, value: Value) -> Sequence[Value]:
        if value not in self.mapping:
            self.mapping[value] = (self.outside or self.early)(value)
        return self.mapping[value]

    def early(self, value: Value) -> Sequence[Value]:
        """Translate a value's op out of turn: an extent may be worked out below the op whose result it describes."""
        assert isinstance(value.owner, Op)
        self.op(value.owner)
        return self.mapping[value]

    def __getitem__(self, value: Value) -> Value:
        return self.parts(value)[0]

    def flat(self, values: Iterable[Value]) -> list[Value]:
        return [part for value in values for part in self.parts(value)]

    def types(self, values: Iterable[Value]) -> list[Any]:
        return [type for value in values for type in part_types(value.type, self.scalar)]

    def bind(self, values: Iterable[Value], parts: Sequence[Value]) -> None:
        start = 0
        for value in values:
            end = start + len(part_types(value.type))
            self.mapping[value], start = parts[start:end], end

    def shape(self, value: Value) -> list[Extent]:
        """The extents of an old operand or result, as new values."""
        if value.type.is_static:
            return list(value.type.shape)
        tie = next((op for op in (value.owner, *value.uses) if isinstance(op, TieShape)), None)
        if tie is None:
            return build.extents(self.b, self[value])
        return self._extents(extents(tie.results[0]))

    def integers(self, value: Value) -> list[Extent]:
        """The elements of an old shape operand."""
        return self._extents(elements(value))

    def _extents(self, old: Iterable[Extent]) -> list[Extent]:
        return [extent if isinstance(extent, int) else self[extent] for extent in old]

    def lanes(self, value: Value) -> Lanes:
        return Lanes(self.b, None if self.scalar else self.shape(value))

    def converted(self, value: Value, target: Any) -> list[Value]:
        """The parts of an old value, converted to another element type."""
        source, parts = value.type.element, self.parts(value)
        if source is target:
            return list(parts)
        lanes, count = self.lanes(value), len(part_types(target))
        parts = [lanes.convert(part, source, target) for part in parts[:count]]
        return parts if len(parts) == count else [*parts, lanes.constant(0, stored(target))]

    def ops(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if not op.results or op.results[0] not in self.mapping:
                self.op(op)

    def op(self, op: Op) -> None:
        outer, self.b.loc = self.b.loc, op.loc
        for rule in (_without_elements,) if _gives_nothing(op) else rules.for_class(type(op)):
            lowered = rule(op, self)
            if lowered is not None:
                break
        else:
            lowered = self.copy(op).results
        self.b.loc = outer
        if type(lowered) is Value:
            self.mapping[op.results[0]] = (lowered,)
        else:
            self.bind(op.results, lowered)

    def copy(self, op: Op) -> Op:
        operands, regions = self.flat(op.operands), [self._region(region) for region in op.regions]
        return self.b.insert(type(op)(operands, self.types(op.results), op.attrs.copy(), regions, (), op.loc))

    def _region(self, region: Region) -> Region:
        outer, copy = self.b, Region()
        for block in region.blocks:
            self.b = outer.at(copy.append(Block(self.types(block.args))))
            self.bind(block.args, self.b.block.args)
            self.ops(block.ops)
        self.b = outer
        return copy
