"""Powers, roots, and logarithms to other bases. A result that the type can hold comes out exactly."""

from __future__ import annotations

import math
from fractions import Fraction

from comp_llvm.numerics import coefficients as fits
from comp_llvm.numerics.elementary import LN2, LN2_PARTS, exp_range
from comp_llvm.numerics.exponents import Whole, split
from comp_llvm.numerics.numbers import Numbers
from comp_llvm.numerics.pairs import Pair
from comp_llvm.numerics.routines import inline, inline_with_fma

MOST_FACTORS = 32  # that a constant exponent is multiplied out into; so many cost less than a logarithm


def _log(x: Numbers) -> Pair:
    """With a dozen more bits than x has, which the largest exponents use up. It is 2 atanh(s) for s = f / (2 + f)."""
    exponent, mantissa = split(x)
    f, inverse = mantissa - 1, 1 / (mantissa + 1)
    s = f * inverse
    s_lost = (-s).fused(f, s.fma(-2, f)) * inverse
    square = Pair(s).times(Pair(s))
    z, (high, low) = square.high, LN2_PARTS[x.element]
    series = Pair.constant(Fraction(2, 3), x).plus_smaller(Pair(z * z.polynomial(fits.LOG_TAIL[x.element])))
    first = Pair(s + s, s_lost * z.polynomial((2, 2, 2)))
    total = Pair(exponent * high, exponent * low).plus_smaller(first)
    return total.plus_smaller(square.times(Pair(s)).times(series))


def _exp(power: Pair) -> Numbers:
    """Only its last addition rounds by as much as a quarter of an ULP."""
    assert power.low is not None
    (least, most), (high, low) = exp_range(power.high), LN2_PARTS[power.high.element]
    x = power.high.at_least(least).at_most(most)
    n = Whole.nearest(x, 1 / LN2)
    r_high, r_low = n.value.fma(-high, x), n.value.fma(-low, x.like(0).where(x.equals(power.high), power.low))
    r, first = r_high + r_low, Pair(x.like(1), r_low).plus_smaller(Pair(r_high))
    assert first.low is not None
    return n.scale(first.high + (r * r).fma(r.polynomial(fits.EXPM1[x.element]), first.low))


@inline_with_fma
def exp2(x: Numbers) -> Numbers:
    return _exp(Pair(x).times(Pair.constant(Fraction(fits.LN_2), x)))


@inline_with_fma
def log2(x: Numbers) -> Numbers:
    return _log(x).times(Pair.constant(1 / Fraction(fits.LN_2), x)).rounded()


@inline_with_fma
def log10(x: Numbers) -> Numbers:
    return _log(x).times(Pair.constant(1 / Fraction(fits.LN_10), x)).rounded()


@inline_with_fma
def pow(x: Numbers, y: Numbers) -> Numbers:
    size, half = abs(x), y * 0.5
    result = _exp(_log(size).times(Pair(y)))
    result = result.where(y.equals(0) | x.equals(1) | size.equals(1) & abs(y).equals(math.inf), 1)
    whole = y.intrinsic("trunc").equals(y)
    result = result.where(whole & half.intrinsic("trunc").differs(half), result.intrinsic("copysign", x))
    return result.where((x < 0) & (x > -math.inf) & (whole ^ 1), math.nan)


def constant_power(x: Numbers, exponent: float) -> Numbers:
    """Small whole numbers and halves are multiplied out."""
    count = abs(exponent if exponent % 1 == 0 else 2 * exponent)
    if count not in range(1, MOST_FACTORS + 1) or not x.can_fuse:
        return pow(x, x.like(exponent))
    factor = Pair(x)
    if exponent % 1:
        root = abs(x.where(x.equals(-math.inf), math.inf).intrinsic("sqrt"))
        factor = Pair(root, (-root).fused(root, x) / (root + root))
    total = factor = factor.reciprocal() if exponent < 0 else factor
    for bit in f"{int(count):b}"[1:]:
        total = total.times(total).times(factor) if bit == "1" else total.times(total)
    return total.high if count == 1 else total.rounded()


@inline
def cbrt(x: Numbers) -> Numbers:
    """x = a * 8 ** n. An estimate of a ** (-1 / 3) gives the root, and one step of Newton's method its last bits."""
    exponent, mantissa = split(abs(x))
    n = Whole.nearest(exponent, 1 / 3)
    rest = n.value.fma(-3, exponent)  # -1, 0 or 1, where each parabola below goes through a power of two
    a, third = mantissa * rest.polynomial((1, 0.75, 0.25)), 2 ** (-1 / 3)
    inverse = rest.polynomial((1, (third - 1 / third) / 2, (third + 1 / third) / 2 - 1))
    inverse *= mantissa.polynomial(fits.INVERSE_CBRT)
    if x.element == "double":
        miss = (-(a * inverse)).fma(inverse * inverse, 1)
        inverse = (inverse * miss).fma(miss.fma(2 / 9, 1 / 3), inverse)
    slope = inverse * inverse
    root = a * slope
    root = (-(root * root)).fma(root, a).fma(slope * (1 / 3), root)
    return x.where(abs(exponent) < math.inf, (root * n.power_of_two()).intrinsic("copysign", x))
