"""Tensors that emit StableHLO through Python's operators, so that an expansion reads as its formula."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from comp.errors import Error
from comp.ir import Builder, IntegerType, TensorType, Value, i1
from comp_shape.extents import Extent, as_value, extents, static_shape, tie
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_std import arith

INF, NAN = math.inf, math.nan


def _operator(op: Any, flipped: bool = False) -> Callable[[Term, Any], Term]:
    if flipped:
        return lambda self, other: self.like(other).apply(op, self)
    return lambda self, other: self.apply(op, other)


def _comparison(direction: str) -> Callable[[Term, Any], Term]:
    return lambda self, other: self.apply(hlo.Compare, other, element=i1, direction=direction)


class Term:
    """A value with its extents, to which it is tied. A Python number beside it stands for a constant like it."""

    __slots__ = ("b", "shape", "value")

    def __init__(self, b: Builder, value: Value, shape: Sequence[Extent] | None = None) -> None:
        """Give `shape` for a value that is not tied yet."""
        self.b = b
        self.shape = extents(value, b) if shape is None else list(shape)
        self.value = value if shape is None else tie(b, value, shape)

    @property
    def element(self) -> Any:
        return self.value.type.element

    def like(self, number: Any, element: Any = None) -> Term:
        if isinstance(number, Term):
            return number
        return Term(self.b, building.full(self.b, number, element or self.element, self.shape), self.shape)

    def apply(self, op: Any, *others: Any, element: Any = None, shape: Any = None, **attrs: Any) -> Term:
        """The op on this and `others`. The result is like this one, but for the `element` and `shape` given."""
        shape = self.shape if shape is None else shape
        operands = [x if isinstance(x, (Value, list)) else self.like(x).value for x in others]
        type = TensorType(static_shape(shape), element or self.element)
        return Term(self.b, self.b.emit(op, self.value, *operands, type=type, **attrs), shape)

    def to(self, element: Any) -> Term:
        return self if element is self.element else self.apply(hlo.Convert, element=element)

    def bitcast(self, element: Any) -> Term:
        if element.width == 6:
            raise Error("this op works on the bits of a 6-bit float, which no integer type holds", self.b.loc)
        return self.apply(hlo.BitcastConvert, element=element)

    def bits(self) -> Term:
        return self.bitcast(IntegerType(self.element.width))

    def broadcast(self, shape: Sequence[Extent], dims: Sequence[int] = ()) -> Term:
        return Term(self.b, building.broadcast(self.b, self.value, shape, dims), shape)

    def reshape(self, shape: Sequence[Extent]) -> Term:
        return Term(self.b, building.reshape(self.b, self.value, shape), shape)

    def transpose(self, dims: Sequence[int]) -> Term:
        return self.apply(hlo.Transpose, shape=[self.shape[dim] for dim in dims], dims=tuple(dims))

    def iota(self, dim: int, element: Any) -> Term:
        return Term(self.b, building.iota(self.b, self.shape, dim % len(self.shape), element), self.shape)

    def slice(self, dim: int, start: Extent, length: Extent) -> Term:
        starts: list[Any] = [0] * len(self.shape)
        shape: list[Any] = list(self.shape)
        starts[dim], shape[dim] = start, length
        limits, strides = list(shape), (1,) * len(shape)
        limits[dim] = add_extents(self.b, start, length)
        if all(isinstance(bound, int) for bound in (*starts, *limits)):
            bounds = {"start_indices": tuple(starts), "limit_indices": tuple(limits), "strides": strides}
            return self.apply(hlo.Slice, shape=shape, **bounds)
        ranges = [building.shape_operand(self.b, part) for part in (starts, limits, strides)]
        return self.apply(hlo.RealDynamicSlice, *ranges, shape=shape)

    __add__, __radd__ = _operator(hlo.Add), _operator(hlo.Add, True)
    __sub__, __rsub__ = _operator(hlo.Subtract), _operator(hlo.Subtract, True)
    __mul__, __rmul__ = _operator(hlo.Multiply), _operator(hlo.Multiply, True)
    __truediv__, __rtruediv__ = _operator(hlo.Divide), _operator(hlo.Divide, True)
    __mod__, __pow__ = _operator(hlo.Remainder), _operator(hlo.Power)
    __and__, __or__, __xor__ = _operator(hlo.And), _operator(hlo.Or), _operator(hlo.Xor)
    __lshift__, __rshift__ = _operator(hlo.ShiftLeft), _operator(hlo.ShiftRightLogical)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("LT", "LE", "GT", "GE"))
    equals, differs = _comparison("EQ"), _comparison("NE")

    def __neg__(self) -> Term:
        return self.apply(hlo.Negate)

    def __abs__(self) -> Term:
        return self.apply(hlo.Abs)

    def __invert__(self) -> Term:
        return self.apply(hlo.Not)


def add_extents(b: Builder, x: Extent, y: Extent) -> Extent:
    if x == 0 or (isinstance(x, int) and isinstance(y, int)):
        return y if x == 0 else x + y  # type: ignore[operator]
    return b.emit(arith.AddI, as_value(b, x), as_value(b, y))


def _function(op: Any) -> Callable[..., Term]:
    return lambda x, *others: x.apply(op, *others)


sqrt, exp, expm1 = _function(hlo.Sqrt), _function(hlo.Exponential), _function(hlo.ExponentialMinusOne)
log, log1p, atan2 = _function(hlo.Log), _function(hlo.LogPlusOne), _function(hlo.Atan2)
sin, cos, tan, tanh = _function(hlo.Sine), _function(hlo.Cosine), _function(hlo.Tan), _function(hlo.Tanh)
maximum, minimum, rint = _function(hlo.Maximum), _function(hlo.Minimum), _function(hlo.RoundNearestEven)
floor = _function(hlo.Floor)


def where(condition: Term, yes: Any, no: Any) -> Term:
    like = yes if isinstance(yes, Term) else no
    return condition.apply(hlo.Select, like.like(yes), like.like(no), element=like.element)


def is_nan(x: Term) -> Term:
    return x.differs(x)


def has_sign_bit(x: Term) -> Term:
    return x.bits() < 0


def flip_sign(x: Term, by: Term) -> Term:
    """`x`, negated where the sign bit of `by` is set."""
    return where(has_sign_bit(by), -x, x)


def polynomial(x: Term, fitted: tuple[float, Sequence[float]]) -> Term:
    center, (first, *rest) = fitted
    x, total = x - center if center else x, x.like(first)
    for coefficient in rest:
        total = total * x + coefficient
    return total


def look_up(table: Sequence[float], position: Term, element: Any) -> Term:
    """A position outside the table gets its nearer end."""
    b, numbers = position.b, hlo.GatherNumbers((), (0,), (), (), (0,), len(position.shape))
    entries = Term(b, building.constant(b, table, element, [len(table)]))
    return entries.apply(hlo.Gather, position, shape=position.shape, numbers=numbers, slice_sizes=(1,))


def split(x: Term) -> tuple[Term, Term]:
    """Two halves that add up to `x`, short enough that any product of two is exact."""
    exponent, mantissa = (8, 11) if x.element.width == 32 else (11, 25)
    high = x.apply(hlo.ReducePrecision, exponent_bits=exponent, mantissa_bits=mantissa)
    return high, x - high


def concatenate(terms: Sequence[Term], dim: int) -> Term:
    first, shape = terms[0], list(terms[0].shape)
    for term in terms[1:]:
        shape[dim] = add_extents(first.b, shape[dim], term.shape[dim])
    type = TensorType(static_shape(shape), first.element)
    return Term(first.b, first.b.emit(hlo.Concatenate, [x.value for x in terms], dim=dim, type=type), shape)
