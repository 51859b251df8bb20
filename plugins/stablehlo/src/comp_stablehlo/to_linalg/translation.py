"""The kernel's `Translation`, for StableHLO: integers lose their signs, and a complex tensor has two parts.

A rule reads signs and complex types from the old op, and returns the parts of all its results.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from comp import conversion
from comp.ir import Builder, ComplexType, Op, Value, element_type, with_element
from comp.rewrite import Pattern, PatternSet
from comp_linalg import build
from comp_shape.extents import Extent, elements, extents
from comp_shape.shapex import TieShape
from comp_stablehlo.dialects.base import HloOp
from comp_stablehlo.scalars.arithmetic import Arithmetic, stored
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic

rules = PatternSet()
"""A rule is `(op, translation)`. One that returns None leaves its op to the next, and in the end to be copied."""


def _scalar_parts(type: Any) -> tuple[Any, ...]:
    element = element_type(type)
    return (stored(element),) * (1 + isinstance(element, ComplexType))


SCALAR_PARTS = conversion.TypeConverter(_scalar_parts)
PARTS = conversion.TypeConverter(lambda type: [with_element(type, part) for part in _scalar_parts(type)])


def part_types(type: Any, scalar: bool = False) -> tuple[Any, ...]:
    return (SCALAR_PARTS if scalar else PARTS).parts(type)


def _gives_nothing(op: Op) -> bool:
    return len(op.results) == 1 and isinstance(op, HloOp) and 0 in getattr(op.results[0].type, "shape", ()) and op.pure


def _without_elements(op: Op, t: Translation) -> list[Value]:
    return [build.splat(t.b, 0, t.shape(op.results[0]), type.element) for type in t.types(op.results)]


class Translation(conversion.Translation):
    """With `scalar`, tensors of rank 0 become scalars."""

    def __init__(self, b: Builder, outside: Callable[[Value], Sequence[Value]] | None = None, scalar: bool = False):
        super().__init__(b, rules, SCALAR_PARTS if scalar else PARTS, outside)
        self.scalar = scalar
        self.packed: dict[Value, Value] = {}  # Complex arguments and call results, as they arrive.

    def patterns_for(self, op: Op) -> Sequence[Pattern]:
        return (_without_elements,) if _gives_nothing(op) else rules.for_class(type(op))

    def shape(self, value: Value) -> list[Extent]:
        """The extents of an old operand or result, as new values. Those may be worked out only below its op."""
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

    def arithmetic(self, value: Value) -> Arithmetic:
        return Arithmetic(self.b) if self.scalar else TensorArithmetic(self.b, self.shape(value))

    def converted(self, value: Value, target: Any) -> list[Value]:
        """The parts of an old value, converted to another element type."""
        source, parts = value.type.element, self.parts(value)
        if source is target:
            return list(parts)
        arithmetic, count = self.arithmetic(value), len(part_types(target))
        parts = [arithmetic.convert(part, source, target) for part in parts[:count]]
        return parts if len(parts) == count else [*parts, arithmetic.constant(0, stored(target))]
