"""Ops in which each element of the result depends on the same element of the operands."""

from __future__ import annotations

from typing import Any

from comp.ir import Attr, ComplexType, Operand, Result, TensorType, attr, codecs, f32, f64, i1
from comp_stablehlo.dialects import syntax
from comp_stablehlo.dialects.attributes import COMPARISON_TYPE, DIRECTION, ResultAccuracy
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, HloOp, Types
from comp_stablehlo.dialects.types import (
    ANY,
    BOOL,
    COMPLEX,
    FLOAT,
    INEXACT,
    INT,
    NUMERIC,
    PER_AXIS,
    QUANTIZED,
    REAL,
    SIGNED,
    Kind,
    QuantizedType,
    kind_of,
    real_part,
    same_shape,
    stablehlo,
)


class Elementwise(HloOp):
    """All operands have the result's shape, except that `Select` and `Clamp` also take some of rank 0."""

    __slots__ = ()
    traits = frozenset({"pure", "elementwise"})
    result: Result[TensorType]

    def infer(self) -> Types | None:
        return [self.common_type(self.operands)]


class Unary(Elementwise):
    __slots__ = ()
    operand: Operand[TensorType]
    syntax = "$operand $attrs : $type"


class Binary(Elementwise):
    __slots__ = ()
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    syntax = "$lhs, $rhs $attrs : $type"


class Transcendental(Unary):
    __slots__ = ()
    result_accuracy: Attr[ResultAccuracy | None]

    def check(self) -> None:
        if accuracy := self.result_accuracy:
            tolerances = (accuracy.atol, accuracy.rtol, accuracy.ulps)
            self.require(min(tolerances) >= 0, "needs tolerances that are not negative, got {}", tolerances)
            allowed = accuracy.mode.case == "TOLERANCE" or not any(tolerances)
            self.require(allowed, "takes no tolerances with the accuracy mode {}", accuracy.mode.case)


class RealValued(Unary):
    __slots__ = ()

    def infer(self) -> Types:
        return [self.operand.type.with_element(real_part(self.operand.type.element))]


class Conversion(Unary):
    __slots__ = ()

    def infer(self) -> None:
        return None

    def check(self) -> None:
        source, target = self.operand.type, self.result.type
        self.require(same_shape(source.shape, target.shape), "cannot change the shape of {} to {}", source, target)


def _op(base: Any, name: str, kinds: Kind, doc: str, **traits: bool) -> Any:
    return stablehlo.derive(base, name, doc, {"kinds": kinds}, **traits)


Abs = _op(RealValued, "abs", SIGNED | INEXACT, "The magnitude.")
Real = _op(RealValued, "real", FLOAT | COMPLEX, "The real part.")
Imag = _op(RealValued, "imag", FLOAT | COMPLEX, "The imaginary part; zero for a float.")
Negate = _op(Unary, "negate", NUMERIC, "The negative; integers wrap around.")
Sign = _op(Unary, "sign", SIGNED | INEXACT, "x / |x|, keeping zeros and NaN.")
Ceil = _op(Unary, "ceil", REAL, "Rounds up.")
Floor = _op(Unary, "floor", REAL, "Rounds down.")
RoundNearestAfz = _op(Unary, "round_nearest_afz", REAL, "Rounds to the nearest integer, ties away from zero.")
RoundNearestEven = _op(Unary, "round_nearest_even", REAL, "Rounds to the nearest integer, ties to even.")
Not = _op(Unary, "not", INT | BOOL, "Flips every bit.")
Popcnt = _op(Unary, "popcnt", INT, "Counts the bits that are set.")
CountLeadingZeros = _op(Unary, "count_leading_zeros", INT, "Counts the clear bits above the highest set one.")
Convert = _op(Conversion, "convert", BOOL | INT | FLOAT | COMPLEX, "The nearest value of another element type.")

Cbrt = _op(Transcendental, "cbrt", INEXACT, "The cube root.")
Sqrt = _op(Transcendental, "sqrt", INEXACT, "The square root.")
Rsqrt = _op(Transcendental, "rsqrt", INEXACT, "1 / sqrt(x).")
Exponential = _op(Transcendental, "exponential", INEXACT, "e to the power x.")
Exp2 = _op(Transcendental, "exp2", INEXACT, "2 to the power x.")
ExponentialMinusOne = _op(Transcendental, "exponential_minus_one", INEXACT, "exp(x) - 1, accurate near zero.")
Log = _op(Transcendental, "log", INEXACT, "The natural logarithm.")
Log2 = _op(Transcendental, "log2", INEXACT, "The logarithm to base 2.")
LogPlusOne = _op(Transcendental, "log_plus_one", INEXACT, "log(1 + x), accurate near zero.")
Logistic = _op(Transcendental, "logistic", INEXACT, "1 / (1 + exp(-x)).")
Sine = _op(Transcendental, "sine", INEXACT, "The sine.")
Cosine = _op(Transcendental, "cosine", INEXACT, "The cosine.")
Tan = _op(Transcendental, "tan", INEXACT, "The tangent.")
Tanh = _op(Transcendental, "tanh", INEXACT, "The hyperbolic tangent.")

Subtract = _op(Binary, "subtract", NUMERIC, "lhs - rhs.")
Multiply = _op(Binary, "multiply", ANY, "lhs * rhs; `and` for booleans.", commutes=True)
Divide = _op(Binary, "divide", NUMERIC, "lhs / rhs; integers round toward zero.")
Remainder = _op(Binary, "remainder", NUMERIC, "The remainder of division, with the sign of lhs.")
Power = _op(Binary, "power", NUMERIC, "lhs to the power rhs.")
Atan2 = _op(Binary, "atan2", INEXACT, "The angle of the point (rhs, lhs).")
Maximum = _op(Binary, "maximum", ANY, "The larger; NaN wins.", commutes=True)
Minimum = _op(Binary, "minimum", ANY, "The smaller; NaN wins.", commutes=True)
And = _op(Binary, "and", INT | BOOL, "Bitwise and.", commutes=True)
Or = _op(Binary, "or", INT | BOOL, "Bitwise or.", commutes=True)
Xor = _op(Binary, "xor", INT | BOOL, "Bitwise exclusive or.", commutes=True)
ShiftLeft = _op(Binary, "shift_left", INT, "Shifts toward the high bits.")
ShiftRightArithmetic = _op(Binary, "shift_right_arithmetic", INT, "Shifts toward the low bits, copying the highest.")
ShiftRightLogical = _op(Binary, "shift_right_logical", INT, "Shifts toward the low bits, filling with zeros.")


@stablehlo.op("add", commutes=True)
class Add(Binary):
    """lhs + rhs; `or` for booleans."""

    kinds = ANY_OR_PER_AXIS

    def infer(self) -> Types | None:
        # Operands that are quantized per tensor and per axis may be mixed, so the result's element is its own.
        if all(isinstance(value.type.element, QuantizedType) for value in self.operands):
            return None
        return super().infer()

    def check(self) -> None:
        if self.infer() is None:
            self.common_shape((*self.operands, self.result))
            self.need(self.result, QUANTIZED | PER_AXIS)
            lhs, rhs, result = elements = [value.type.element for value in (*self.operands, self.result)]
            bases = {(element.storage, element.expressed) for element in elements}
            self.require(len(bases) == 1, "needs one storage type and one expressed type")
            axes = {lhs.axis, rhs.axis} - {None} or {None}
            self.require(axes == {result.axis}, "needs its result quantized along the axis of its operands")


@stablehlo.op("fma")
class Fma(Elementwise):
    """a * b + c, rounded once."""

    a: Operand[TensorType]
    b: Operand[TensorType]
    c: Operand[TensorType]
    kinds = FLOAT
    syntax = "$a, $b, $c $attrs : $type"


@stablehlo.op("is_finite")
class IsFinite(Unary):
    """Whether an element is neither infinite nor NaN."""

    syntax = "$operand $attrs : $signature"

    def infer(self) -> Types:
        self.need(self.operand, REAL)
        return [self.operand.type.with_element(i1)]


@stablehlo.op("complex")
class Complex(syntax.ComplexSyntax, Binary):
    """lhs + i * rhs."""

    def infer(self) -> Types:
        parts = self.common_type(self.operands)
        self.require(parts.element in (f32, f64), "needs f32 or f64 elements, got {}", parts)
        return [parts.with_element(ComplexType(parts.element))]


@stablehlo.op("compare")
class Compare(Binary):
    """Compares by `direction`: EQ, NE, GE, GT, LE or LT. With TOTALORDER, -NaN < -inf < -0 < 0 < inf < NaN.

    WEAKORDER is the order of NumPy's sort: the zeros are equal, and so are all NaNs, which come last.
    """

    direction: Attr[str] = attr("comparison_direction", codec=DIRECTION)
    compare_type: Attr[str | None] = attr(codec=COMPARISON_TYPE)
    syntax = "keyword($direction), $lhs, $rhs {{, keyword($compare_type)}} $attrs : $signature"

    def infer(self) -> Types:
        if self.compare_type == "WEAKORDER":
            self.need(self.lhs, REAL)
        return [self.common_type(self.operands).with_element(i1)]


@stablehlo.op("select")
class Select(syntax.SelectSyntax, Elementwise):
    """`on_true` where `pred` holds, else `on_false`. `pred` may have rank 0."""

    pred: Operand[TensorType]
    on_true: Operand[TensorType]
    on_false: Operand[TensorType]

    def infer(self) -> Types:
        self.need(self.pred, BOOL)
        result = self.common_type(self.operands[1:])
        if self.pred.type.shape in ((), result.shape):
            return [result]
        return [result.with_shape(self.common_shape(self.operands))]


@stablehlo.op("clamp")
class Clamp(Elementwise):
    """minimum(maximum(operand, min), max). Either limit may have rank 0."""

    min: Operand[TensorType]
    operand: Operand[TensorType]
    max: Operand[TensorType]
    syntax = "$min, $operand, $max $attrs : $type"

    def infer(self) -> Types:
        self.need_same_element(*self.operands)
        self.common_shape([self.operand, *(limit for limit in (self.min, self.max) if limit.type.rank)])
        return [self.operand.type]


@stablehlo.op("reduce_precision")
class ReducePrecision(syntax.PrecisionFormatSyntax, Unary):
    """Rounds to a float format with fewer bits, and back."""

    exponent_bits: Attr[int] = attr(codec=codecs.I32)
    mantissa_bits: Attr[int] = attr(codec=codecs.I32)
    kinds = REAL

    def check(self) -> None:
        self.require(self.exponent_bits >= 1, "needs at least one exponent bit, got {}", self.exponent_bits)
        self.require(self.mantissa_bits >= 0, "cannot have {} mantissa bits", self.mantissa_bits)


@stablehlo.op("uniform_quantize")
class UniformQuantize(Conversion):
    """The nearest quantized value of a float, or of another quantized value."""

    kinds = REAL | PER_AXIS

    def check(self) -> None:
        super().check()
        self.need(self.result, QUANTIZED | PER_AXIS)
        source, target = self.operand.type.element, self.result.type.element
        expressed = source if kind_of(source) is FLOAT else source.expressed
        self.require(expressed is target.expressed, "cannot change the expressed type {} of {}", expressed, target)


@stablehlo.op("uniform_dequantize")
class UniformDequantize(Unary):
    """The float that a quantized value stands for."""

    kinds = REAL | PER_AXIS

    def infer(self) -> Types:
        self.need(self.operand, QUANTIZED | PER_AXIS)
        return [self.operand.type.with_element(self.operand.type.element.expressed)]
