"""CHLO's functions of real numbers, in f32 or f64."""

from __future__ import annotations

import math
from typing import Any

from comp.ir import IntegerType, f32, i32
from comp_stablehlo.dialects import chlo
from comp_stablehlo.expand import polynomials as fitted
from comp_stablehlo.expand.terms import (
    INF,
    NAN,
    Term,
    atan2,
    exp,
    expm1,
    flip_sign,
    floor,
    is_nan,
    log,
    log1p,
    look_up,
    minimum,
    polynomial,
    rint,
    sin,
    split,
    sqrt,
    tan,
    where,
)

LOG_2 = math.log(2)
LARGE = 2.0**30  # Beside its square, 1 is lost.
_FACTORIALS = (*(float(math.factorial(n)) for n in range(171)), INF)
_DIRECT_TERMS = 10  # of a series, before its asymptotic tail is accurate


def _other_leg(x: Term) -> Term:
    return sqrt((1 - x) * (1 + x))


def acosh(x: Term) -> Term:
    large, t = x > LARGE, x - 1
    return log1p(where(large, t, t + sqrt(t) * sqrt(x + 1))) + where(large, LOG_2, x.like(0))


def asinh(x: Term) -> Term:
    a = abs(x)
    large, square = a > LARGE, a * a
    return flip_sign(
        log1p(where(large, a - 1, a + square / (1 + sqrt(1 + square)))) + where(large, LOG_2, x.like(0)), x
    )


def atanh(x: Term) -> Term:
    a = abs(x)
    return flip_sign(0.5 * log1p((a + a) / (1 - a)), x)


def half_exp_times(a: Term, factor: Any) -> Term:
    """exp(a) * factor / 2, which may be finite where exp(a) is not."""
    root = exp(0.5 * a)
    return 0.5 * root * factor * root


def cosh(x: Term) -> Term:
    a = abs(x)
    grown = exp(a)
    return where(a > 80, half_exp_times(a, 1), 0.5 * grown + 0.5 / grown)


def sinh(x: Term) -> Term:
    a = abs(x)
    grown = expm1(a)
    return flip_sign(where(a > 80, half_exp_times(a, 1), 0.5 * (grown + grown / (grown + 1))), x)


def _erfcx(a: Term) -> Term:
    """erfc(a) * exp(a^2)"""
    pivot, fit = (2, fitted.ERFC_F32) if a.element is f32 else (4, fitted.ERFC_F64)
    return polynomial((a - pivot) / (a + pivot), fit) / (1 + 2 * a)


def erf(x: Term) -> Term:
    a = minimum(abs(x), 6)
    square = a * a
    near = a * polynomial(square, fitted.ERF_F32 if x.element is f32 else fitted.ERF_F64)
    return flip_sign(where(a < 1, near, 1 - exp(-square) * _erfcx(a)), x)


def erfc(x: Term) -> Term:
    a = minimum(abs(x), 11 if x.element is f32 else 28)
    high, low = split(a)
    tail = exp(-(low * (a + high))) * _erfcx(a) * exp(-(high * high))  # The rounding of a^2 would be magnified.
    return where(x < 0, 2 - tail, tail)


def erf_inv(x: Term) -> Term:
    w = -log((1 - x) * (1 + x))
    center, tail = (
        (fitted.ERF_INV_F32, fitted.ERF_INV_TAIL_F32)
        if x.element is f32
        else (fitted.ERF_INV_F64, fitted.ERF_INV_TAIL_F64)
    )
    return x * where(w < 5, polynomial(w, center), where(w.equals(INF), INF, polynomial(sqrt(w), tail)))


def lgamma(x: Term) -> Term:
    z = abs(x)
    log_z, below_one = log(z), z < 1
    u = where(below_one, z, z - 1)
    near = u * (u - 1) * polynomial(u, fitted.LGAMMA) - where(below_one, log_z, 0)
    far = (z - 0.5) * (log_z - 1) + (polynomial(1 / (z * z), fitted.STIRLING) / z + (math.log(2 * math.pi) - 1) / 2)
    positive = where(z < 3, near, far)
    reflected = -log(sin(math.pi * abs(z - rint(z))) / math.pi) - log_z - positive
    return where(z.equals(INF), INF, where(x < -1e-20, reflected, positive))


def digamma(x: Term) -> Term:
    z = where(x < 0, 1 - x, x)
    shifted = z + _DIRECT_TERMS
    inverse_square = 1 / (shifted * shifted)
    series = [number / (2 * k) for k, number in enumerate(fitted.BERNOULLI, 1)]
    total = 0.5 / shifted + inverse_square * polynomial(inverse_square, (0, series[::-1]))
    for k in reversed(range(_DIRECT_TERMS)):
        total += 1 / (z + k)
    positive, fraction = log(shifted) - total, x - rint(x)
    return where(x <= 0, where(fraction.equals(0), NAN, positive - math.pi / tan(math.pi * fraction)), positive)


def _zeta_tail(s: Term, a: Term) -> Term:
    """zeta(s, a) by the Euler-Maclaurin formula, for an `a` that is at least `_DIRECT_TERMS`."""
    inverse, power, series = 1 / a, a ** (1 - s), a.like(0)
    for k, number in reversed(list(enumerate(fitted.BERNOULLI, 1))):
        series = series * ((s + (2 * k - 1)) * (s + 2 * k)) * (inverse * inverse) + number / math.factorial(2 * k)
    return where(power.equals(0), 0, power / (s - 1) + power * inverse * (0.5 + s * inverse * series))


def zeta(s: Term, q: Term) -> Term:
    """The sum of (q + k)^-s. Terms on either side of 0 are summed in pairs, since for an odd s they may cancel."""
    negative, is_even, minus_s = q < 0, (s % 2).equals(0), -s
    below = where(negative, -floor(q), 0)  # how many terms have a negative base
    right, left, sign = q + below, abs(q + (below - 1)), where(is_even, 1, s.like(-1))
    far = below > _DIRECT_TERMS
    total = _zeta_tail(s, right + _DIRECT_TERMS) + where(far, sign * _zeta_tail(s, left + _DIRECT_TERMS), 0)
    for k in reversed(range(_DIRECT_TERMS)):
        total += (right + k) ** minus_s + where(below > k, sign * (left + k) ** minus_s, 0)
    total -= where(far, sign * _zeta_tail(s, 1 - q), 0)
    at_pole = where(is_even, INF, s.like(NAN))
    total = where(q <= 0, where(s.differs(rint(s)), NAN, where(q.equals(rint(q)), at_pole, total)), total)
    return where(s.equals(1), INF, where(s < 1, NAN, total))


def polygamma(n: Term, x: Term) -> Term:
    size = look_up(_FACTORIALS, minimum(n, len(_FACTORIALS)).to(i32), n.element) * zeta(n + 1, x)
    result = where(n.equals(0), digamma(x), where((n % 2).equals(0), -size, size))
    return where(n.differs(rint(n)) | (n < 0), NAN, result)


def bessel_i1e(x: Term) -> Term:
    a = abs(x)
    return flip_sign(
        where(a <= 8, a / (1 + a) * polynomial(a, fitted.I1E), polynomial(1 / a, fitted.I1E_TAIL) / sqrt(a)), x
    )


def next_after(x: Term, toward: Term) -> Term:
    bits = x.bits()
    inward = (bits - 1).bitcast(x.element)  # A NaN in types that use the bits of -0 for that.
    stepped = where((x < toward).equals(x > 0), (bits + 1).bitcast(x.element), where(is_nan(inward), 0, inward))
    smallest = bits.like(1).bitcast(x.element)
    result = where(x.equals(toward), toward, where(x.equals(0), where(toward < 0, -smallest, smallest), stepped))
    return where(is_nan(x), x, where(is_nan(toward), toward, result))


def mulhi(x: Term, y: Term) -> Term:
    element = x.element
    if element.width < 64:
        wide = IntegerType(2 * element.width, element.sign)
        return (x.to(wide) * y.to(wide) >> element.width).to(element)
    mask = (1 << 32) - 1
    x0, x1, y0, y1 = x & mask, x >> 32, y & mask, y >> 32
    middle = x1 * y0 + (x0 * y0 >> 32)
    high = x1 * y1 + (middle >> 32) + (x0 * y1 + (middle & mask) >> 32)
    return high if element.is_unsigned else high - where(x < 0, y, 0) - where(y < 0, x, 0)


IN_OWN_TYPE: dict[Any, Any] = {
    chlo.Conj: lambda x: x,
    chlo.Square: lambda x: x * x,
    chlo.Tan: tan,
    chlo.NextAfter: next_after,
    chlo.Mulhi: mulhi,
}
IN_F32_OR_WIDER: dict[Any, Any] = {
    chlo.IsInf: lambda x: abs(x).equals(INF),
    chlo.IsPosInf: lambda x: x.equals(INF),
    chlo.IsNegInf: lambda x: x.equals(-INF),
    chlo.Acos: lambda x: atan2(_other_leg(x), x),
    chlo.Asin: lambda x: atan2(x, _other_leg(x)),
    chlo.Atan: lambda x: atan2(x, 1),
    chlo.Acosh: acosh,
    chlo.Asinh: asinh,
    chlo.Atanh: atanh,
    chlo.Cosh: cosh,
    chlo.Sinh: sinh,
    chlo.Erf: erf,
    chlo.Erfc: erfc,
    chlo.ErfInv: erf_inv,
}
IN_F64: dict[Any, Any] = {
    chlo.Lgamma: lgamma,
    chlo.Digamma: digamma,
    chlo.Zeta: zeta,
    chlo.Polygamma: polygamma,
    chlo.BesselI1e: bessel_i1e,
}
