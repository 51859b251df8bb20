"""Bases for ops whose one result has a type that a builder can work out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Op, Type, Value, index


class GivesIndex(Op):
    __slots__ = ()

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return (index,)


class GivesElement(Op):
    """The result is an element of the first operand."""

    __slots__ = ()

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return (operands[0].type.element,)
