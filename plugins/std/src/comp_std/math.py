"""Mathematical functions, element by element on scalars, vectors and tensors."""

from __future__ import annotations

from typing import Any

from comp.ir import Dialect, Op, Operand, Result
from comp_std import arith

math = Dialect("math", "Mathematical functions on scalars, vectors and tensors.")
math.make_constant = arith.constant


def _function(name: str, doc: str, base: type[Op] = arith.Unary, elements: Any = arith.FLOATS) -> Any:
    return math.derive(base, name, doc, {"elements": elements}, pure=True, elementwise=True)


AbsF = _function("absf", "The operand with its sign cleared.")
Ceil = _function("ceil", "Rounds up.")
Floor = _function("floor", "Rounds down.")
Trunc = _function("trunc", "Rounds toward zero.")
Round = _function("round", "Rounds to the nearest integer, ties away from zero.")
RoundEven = _function("roundeven", "Rounds to the nearest integer, ties to even.")
Sqrt = _function("sqrt", "The square root.")
Rsqrt = _function("rsqrt", "One over the square root.")
Cbrt = _function("cbrt", "The cube root.")
Exp = _function("exp", "e to the power of x.")
Exp2 = _function("exp2", "Two to the power of x.")
ExpM1 = _function("expm1", "exp(x) - 1, accurate near zero.")
Log = _function("log", "The natural logarithm.")
Log2 = _function("log2", "The logarithm to base two.")
Log10 = _function("log10", "The logarithm to base ten.")
Log1p = _function("log1p", "log(1 + x), accurate near zero.")
Sin = _function("sin", "The sine.")
Cos = _function("cos", "The cosine.")
Tan = _function("tan", "The tangent.")
Atan = _function("atan", "The inverse tangent.")
Tanh = _function("tanh", "The hyperbolic tangent.")
Erf = _function("erf", "The error function.")
Erfc = _function("erfc", "1 - erf(x), accurate for large x.")
Atan2 = _function("atan2", "The angle of the point (rhs, lhs).", arith.Binary)
PowF = _function("powf", "lhs to the power of rhs.", arith.Binary)
CopySign = _function("copysign", "The magnitude of lhs with the sign of rhs.", arith.Binary)
AbsI = _function("absi", "The absolute value, wrapping.", elements=arith.INTEGERS)
CountLeadingZeros = _function("ctlz", "How many zero bits lie above the highest one.", elements=arith.INTEGERS)
CountTrailingZeros = _function("cttz", "How many zero bits lie below the lowest one.", elements=arith.INTEGERS)
CtPop = _function("ctpop", "How many bits are one.", elements=arith.INTEGERS)
IPowI = _function("ipowi", "A signed integer power, wrapping.", arith.Binary, arith.INTEGERS)


@math.op("fma", pure=True, elementwise=True)
class Fma(arith.SameType):
    """a * b + c, rounded once."""

    a: Operand[Any]
    b: Operand[Any]
    c: Operand[Any]
    result: Result[Any]
    syntax = "$a, $b, $c $attrs : $type"
