"""Scalars and vectors that emit `arith` and `math` through Python's operators, so that a routine reads as algebra."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.ir import FloatType, Value, VectorType, element_type
from comp_affine import vector
from comp_codegen.kernel import Function
from comp_std import arith, math


def _operator(on_floats: Any, on_integers: Any = None, flipped: bool = False) -> Callable[[Number, Any], Number]:
    def apply(self: Number, other: Any) -> Number:
        op = on_floats if self.is_float else on_integers
        return self.like(other).apply(op, self) if flipped else self.apply(op, other)

    return apply


def _comparison(on_floats: str, on_integers: str) -> Callable[[Number, Any], Number]:
    def apply(self: Number, other: Any) -> Number:
        op, predicate = (arith.CmpF, on_floats) if self.is_float else (arith.CmpI, on_integers)
        return self.apply(op, other, predicate=predicate)

    return apply


class Number:
    """A Python number beside it stands for a constant, and a scalar beside a vector is in every lane."""

    __slots__ = ("f", "value")

    def __init__(self, f: Function, value: Value) -> None:
        self.f, self.value = f, value

    @property
    def is_float(self) -> bool:
        return isinstance(element_type(self.value.type), FloatType)

    @property
    def width(self) -> int:
        return self.value.type.size if type(self.value.type) is VectorType else 1  # type: ignore[no-any-return]

    def like(self, other: Any) -> Number:
        return other if isinstance(other, Number) else Number(self.f, self.f.constant(other, self.value.type))

    def apply(self, op: Any, *others: Any, **attrs: Any) -> Number:
        operands = [self, *map(self.like, others)]
        width = max(operand.width for operand in operands)
        return Number(self.f, self.f.pure(op, *(self.f.broadcast(x.value, width) for x in operands), **attrs))

    __add__, __radd__ = _operator(arith.AddF, arith.AddI), _operator(arith.AddF, arith.AddI, True)
    __sub__ = _operator(arith.SubF, arith.SubI)
    __mul__, __rmul__ = _operator(arith.MulF, arith.MulI), _operator(arith.MulF, arith.MulI, True)
    __truediv__, __rtruediv__ = _operator(arith.DivF), _operator(arith.DivF, flipped=True)
    __and__, __or__ = _operator(None, arith.AndI), _operator(None, arith.OrI)
    __lt__, __gt__, __ge__ = _comparison("olt", "slt"), _comparison("ogt", "sgt"), _comparison("oge", "sge")
    equals = _comparison("oeq", "eq")

    def __neg__(self) -> Number:
        return self.apply(arith.NegF)

    def __abs__(self) -> Number:
        return self.apply(math.AbsF)


def where(condition: Number, yes: Any, no: Any) -> Number:
    like = yes if isinstance(yes, Number) else no
    return condition.apply(arith.Select, like.like(yes), like.like(no))


def exchanged(condition: Number, x: Number, y: Number) -> tuple[Number, Number]:
    return where(condition, y, x), where(condition, x, y)


def fma(x: Number, y: Any, z: Any) -> Number:
    return x.apply(math.Fma, y, z)


def sqrt(x: Number) -> Number:
    return x.apply(math.Sqrt)


def copysign(size: Number, sign: Number) -> Number:
    return size.apply(math.CopySign, sign)


def in_any_lane(condition: Number) -> Value:
    f, value, width = condition.f, condition.value, condition.width
    while width > 1:
        width //= 2
        value = f.pure(arith.OrI, *(f.shuffle(value, range(first, first + width)) for first in (0, width)))
    return f.pure(vector.Extract, value, lane=0) if condition.width > 1 else value
