"""Trigonometric functions, and the remainder, in the precision of their argument."""

from __future__ import annotations

import math
from typing import NamedTuple

from comp_llvm.numerics import coefficients as fits
from comp_llvm.numerics import libm
from comp_llvm.numerics.exponents import MANTISSA_BITS, Whole
from comp_llvm.numerics.numbers import Numbers, nearest
from comp_llvm.numerics.routines import inline, inline_with_fma

# Up to here, three floats hold enough of pi for the argument that comes closest to a zero.
REDUCIBLE = {"float": 2.0**20, "double": 2.0**40}


class _Reduced(NamedTuple):
    """For |x| = n pi / 2 + r. LLVM computes it once for the sine and the cosine of one argument."""

    n: Numbers  # in the last bits
    is_odd: Numbers
    sine: Numbers
    cosine: Numbers


def _reduce(x: Numbers) -> _Reduced:
    size, (first, second, third) = abs(x), fits.HALF_PI[x.element]
    n = Whole.nearest(size, 2 / math.pi, bias=0)
    exact = n.value.fused(-first, size)
    r = exact - n.value * second  # Not fused, or exact - r would be rounded.
    lost = n.value.fma(-third, n.value.fused(-second, exact - r))
    z = r * r
    sine = r + (z * r).fma(z.polynomial(fits.SIN[x.element]), lost)
    cosine = 1 + z.fma(-0.5, (z * z).fma(z.polynomial(fits.COS[x.element]), -(r * lost)))
    return _Reduced(n.biased.bits(), n.biased.bits() << x.width - 1 < 0, sine, cosine)


def _negated(x: Numbers, where_sign_of: Numbers) -> Numbers:
    return (x.bits() ^ where_sign_of & 1 << x.width - 1).as_float()


def _if_reducible(result: Numbers, function: str, x: Numbers) -> Numbers:
    return libm.patch(result, abs(x) > REDUCIBLE[x.element], function, x)


@inline_with_fma
def sin(x: Numbers) -> Numbers:
    n, is_odd, sine, cosine = _reduce(x)
    return _if_reducible(_negated(sine.where(is_odd, cosine), n << x.width - 2 ^ x.bits()), "sin", x)


@inline_with_fma
def cos(x: Numbers) -> Numbers:
    n, is_odd, sine, cosine = _reduce(x)
    return _if_reducible(_negated(cosine.where(is_odd, sine), n + 1 << x.width - 2), "cos", x)


@inline_with_fma
def tan(x: Numbers) -> Numbers:
    n, is_odd, sine, cosine = _reduce(x)
    ratio = sine.where(is_odd, cosine) / cosine.where(is_odd, sine)
    return _if_reducible(_negated(ratio, n << x.width - 1 ^ x.bits()), "tan", x)


def _first_quadrant(height: Numbers, run: Numbers) -> Numbers:
    steep = height > run
    slope = height.where(steep, run) / run.where(steep, height)
    z, lost = slope * slope, slope.like(0).where(steep, -fits.HALF_PI[slope.element][1])
    rest = (z * slope).fma(z.polynomial(fits.ATAN[slope.element]), lost)
    angle = slope + rest
    return angle.where(steep, math.pi / 2 - angle).where(height.equals(run), math.pi / 4)


@inline
def atan2(y: Numbers, x: Numbers) -> Numbers:
    angle = _first_quadrant(abs(y), abs(x)).where(y.equals(0) & x.equals(0), 0)
    half_turn = 2 * nearest(math.pi / 2, x.element)
    return angle.where(x.bits() < 0, half_turn - angle).intrinsic("copysign", y)


@inline
def atan(x: Numbers) -> Numbers:
    return _first_quadrant(abs(x), x.like(1)).intrinsic("copysign", x)


def fmod_by(x: Numbers, period: float) -> Numbers | None:
    """For a constant power of two from 1 up, which divides exactly and so needs no correction."""
    if abs(period) < 1 or abs(math.frexp(period)[0]) != 0.5:
        return None
    return (x - (x / period).intrinsic("trunc") * period).intrinsic("copysign", x)


@inline_with_fma
def fmod(x: Numbers, y: Numbers) -> Numbers:
    """Exact: a quotient that has a unit's place is the right one or the next, and either remainder is a float."""
    size, period = abs(x), abs(y)
    quotient = (size / period).intrinsic("trunc")
    rest = (-quotient).fused(period, size).where(quotient.equals(0), size)  # The period may be infinite.
    result = rest.where(rest < 0, rest + period).intrinsic("copysign", x)
    return libm.patch(result, quotient >= 2.0 ** (MANTISSA_BITS[x.element] + 1), "fmod", x, y)
