"""Functions of each element."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from comp.ir import DTYPES, ComplexType, IntegerType, float_limits, i1, integer_limits
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors.tensor import Operand, Tensor, broadcast, elementwise, emit


def _function(op: Any) -> Callable[..., Tensor]:
    return lambda *operands: elementwise(op, *operands)


def _rounding(op: Any) -> Callable[[Tensor], Tensor]:
    return lambda x: elementwise(op, x) if x.is_a(hlo.FLOAT) else x


sqrt, rsqrt, cbrt = map(_function, (hlo.Sqrt, hlo.Rsqrt, hlo.Cbrt))
exp, exp2, expm1, sigmoid = map(_function, (hlo.Exponential, hlo.Exp2, hlo.ExponentialMinusOne, hlo.Logistic))
log, log2, log1p = map(_function, (hlo.Log, hlo.Log2, hlo.LogPlusOne))
sin, cos, tan, atan2 = map(_function, (hlo.Sine, hlo.Cosine, hlo.Tan, hlo.Atan2))
asin, acos, atan = map(_function, (chlo.Asin, chlo.Acos, chlo.Atan))
sinh, cosh, tanh = map(_function, (chlo.Sinh, chlo.Cosh, hlo.Tanh))
asinh, acosh, atanh = map(_function, (chlo.Asinh, chlo.Acosh, chlo.Atanh))
erf, erfc, erf_inv, bessel_i1e = map(_function, (chlo.Erf, chlo.Erfc, chlo.ErfInv, chlo.BesselI1e))
lgamma, digamma, polygamma, zeta = map(_function, (chlo.Lgamma, chlo.Digamma, chlo.Polygamma, chlo.Zeta))
maximum, minimum, next_after = map(_function, (hlo.Maximum, hlo.Minimum, chlo.NextAfter))
floor, ceil, rint, round_away = map(_rounding, (hlo.Floor, hlo.Ceil, hlo.RoundNearestEven, hlo.RoundNearestAfz))


def where(condition: Tensor, yes: Operand, no: Operand) -> Tensor:
    """One of `yes` and `no` is a tensor."""
    chosen, other = broadcast(yes, no, shape=condition.shape)
    return emit(
        hlo.Select, condition.broadcast_to(chosen.shape), chosen, other, shape=chosen.shape, element=chosen.element
    )


def clamp(x: Tensor, low: Operand | None, high: Operand | None) -> Tensor:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def sign(x: Tensor) -> Tensor:
    return elementwise(hlo.Sign, x) if x.is_a(hlo.SIGNED | hlo.INEXACT) else x.differs(0).to(x.element)


def trunc(x: Tensor) -> Tensor:
    return where(x < 0, ceil(x), floor(x)) if x.is_a(hlo.FLOAT) else x


def is_nan(x: Tensor) -> Tensor:
    return x.differs(x)


def is_inf(x: Tensor) -> Tensor:
    return abs(x).equals(math.inf) if x.is_a(hlo.FLOAT) else x.like(False, i1)


def is_finite(x: Tensor) -> Tensor:
    return elementwise(hlo.IsFinite, x, element=i1) if x.is_a(hlo.FLOAT) else x.like(True, i1)


def has_sign_bit(x: Tensor) -> Tensor:
    return (x.bitcast(IntegerType(x.element.width)) if x.is_a(hlo.FLOAT) else x) < 0


def copy_sign(x: Tensor, of: Tensor) -> Tensor:
    return where(has_sign_bit(of), -abs(x), abs(x))


def _rounds_the_other_way(rest: Tensor, divisor: Tensor) -> Tensor:
    return rest.differs(0) & (rest < 0).differs(divisor < 0)


def modulo(dividend: Operand, divisor: Operand) -> Tensor:
    """Python's `%`: the remainder with the sign of the divisor."""
    x, y = broadcast(dividend, divisor)
    rest = x % y
    return where(_rounds_the_other_way(rest, y), rest + y, rest)


def floor_divide(dividend: Operand, divisor: Operand) -> Tensor:
    """Python's `//`."""
    x, y = broadcast(dividend, divisor)
    rest = x % y
    excess = _rounds_the_other_way(rest, y).to(x.element)
    if not x.is_a(hlo.FLOAT):
        return x / y - excess
    return where(y.equals(0), x / y, copy_sign(rint((x - rest) / y - excess), x / y))


def real(x: Tensor) -> Tensor:
    return elementwise(hlo.Real, x, element=x.element.element) if x.is_a(hlo.COMPLEX) else x


def imag(x: Tensor) -> Tensor:
    return elementwise(hlo.Imag, x, element=x.element.element) if x.is_a(hlo.COMPLEX) else x.like(0)


def make_complex(re: Tensor, im: Operand) -> Tensor:
    return elementwise(hlo.Complex, re, im, element=ComplexType(re.element))


def conj(x: Tensor) -> Tensor:
    return make_complex(real(x), -imag(x)) if x.is_a(hlo.COMPLEX) else x


def value_range(element: Any) -> tuple[Any, Any]:
    """The least and the greatest value of a type, which are infinite if it has such."""
    if element is i1:
        return False, True
    dtype = DTYPES[element]
    if hlo.kind_of(element) & hlo.INT:
        return integer_limits(dtype).min, integer_limits(dtype).max
    if np.isinf(np.float32(math.inf).astype(dtype)):
        return -math.inf, math.inf
    return float(float_limits(dtype).min), float(float_limits(dtype).max)
