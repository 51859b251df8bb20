"""Builds elementwise arith ops, and converts between element types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Builder, ComplexType, FloatType, IntegerType, Value, element_type, f32, i1, index, with_element
from comp_std import arith


def stored(element: Any) -> Any:
    """The type of each part of an element: integers lose their sign, and a complex number is two floats."""
    if type(element) is IntegerType:
        return IntegerType(element.width) if element.sign else element
    return element.element if type(element) is ComplexType else element


def computed(element: Any) -> Any:
    """The type in which arithmetic on an element is done."""
    return f32 if type(element) is FloatType and element.width < 32 else element


def is_unsigned(element: Any) -> bool:
    return element is i1 or getattr(element, "sign", "") == "u"


class Arithmetic:
    """A Python number stands for a scalar constant of the type of the operand beside it."""

    __slots__ = ("b",)

    def __init__(self, b: Builder) -> None:
        self.b = b

    def constant(self, number: Any, element: Any) -> Value:
        if computed(element) is not element:
            return self.cast(arith.TruncF, self.constant(number, f32), element)
        return arith.constant(self.b, number, element)

    def _values(self, operands: Sequence[Any]) -> list[Value]:
        like = operands[0] if type(operands[0]) is Value else operands[-1]
        return [x if type(x) is Value else self.constant(x, element_type(like.type)) for x in operands]

    def __call__(self, op: Any, *operands: Any) -> Value:
        return self.b.emit(op, *self._values(operands))

    def compare(self, predicate: str, lhs: Value, rhs: Any) -> Value:
        op = arith.CmpF if type(element_type(lhs.type)) is FloatType else arith.CmpI
        return self.b.emit(op, *self._values((lhs, rhs)), predicate=predicate)

    def select(self, condition: Value, yes: Any, no: Any) -> Value:
        return self.b.emit(arith.Select, condition, *self._values((yes, no)))

    def cast(self, op: Any, value: Value, element: Any) -> Value:
        if element_type(value.type) is element:
            return value
        return self.b.emit(op, value, type=with_element(value.type, element))

    def widen(self, value: Value) -> Value:
        return self.cast(arith.ExtF, value, computed(element_type(value.type)))

    def bits(self, value: Value) -> Value:
        return self.cast(arith.Bitcast, value, IntegerType(element_type(value.type).width))

    def ordered_bits(self, value: Value) -> Value:
        """A signed integer whose order is the total order of floats."""
        bits = self.bits(self.widen(value))
        sign = self(arith.ShRSI, bits, element_type(bits.type).width - 1)
        return self(arith.XOrI, bits, self(arith.ShRUI, sign, 1))

    def convert(self, value: Value, source: Any, target: Any) -> Value:
        """StableHLO's `convert` of one real part. `source` and `target` still say which integers are unsigned."""
        old, new = stored(source), stored(target)
        if old is new:
            return value
        if new is i1:
            return self.compare("une" if type(old) is FloatType else "ne", self.widen(value), 0)
        if type(old) is not FloatType:
            if type(new) is not FloatType:
                extend = arith.ExtUI if is_unsigned(source) else arith.ExtSI
                resize = arith.TruncI if new.width < old.width else extend
                return self.cast(arith.IndexCast if index in (old, new) else resize, value, new)
            return self.cast(arith.UIToFP if is_unsigned(source) else arith.SIToFP, value, new)
        value = self.widen(value)
        if type(new) is not FloatType:  # In kernels these saturate, with NaN as 0.
            return self.cast(arith.FPToUI if is_unsigned(target) else arith.FPToSI, value, new)
        return self.cast(arith.ExtF if new.width > element_type(value.type).width else arith.TruncF, value, new)
