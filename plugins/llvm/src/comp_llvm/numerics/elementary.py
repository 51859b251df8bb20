"""The functions that networks spend their time in, in the precision of their argument.

Each reduces its argument to a short interval, where a polynomial of `coefficients` holds.
"""

from __future__ import annotations

import math

from comp_llvm.numerics import avx512, libm
from comp_llvm.numerics import coefficients as fits
from comp_llvm.numerics.exponents import BIAS, MANTISSA_BITS, Whole, split
from comp_llvm.numerics.numbers import Numbers
from comp_llvm.numerics.routines import inline

LN2 = math.log(2)
# ln 2 in two parts, of which the first is short enough for its product with any exponent to be exact.
LN2_PARTS = {
    "float": (0.693145751953125, 1.4286068203094173e-06),
    "double": (0.6931471803691238, 1.9082149292705877e-10),
}


def _reduce(x: Numbers) -> tuple[Whole, Numbers]:
    """n and r with x = n ln 2 + r."""
    n, (high, low) = Whole.nearest(x, 1 / LN2), LN2_PARTS[x.element]
    return n, n.value.fma(-low, n.value.fma(-high, x))


def _remainder(x: Numbers, n: Whole, step: float) -> Numbers:
    """x - n * step * ln 2, for functions that flatten out as n grows: the rounding of ln 2 fades with it."""
    high, low = LN2_PARTS[x.element]
    if x.code.machine.has_fma:
        return n.value.fma(-step * LN2, x)
    return n.value.fma(-step * low, n.value.fma(-step * high, x))


def exp_range(x: Numbers) -> tuple[float, float]:
    """Just past underflow and overflow, and within the reach of `Whole.scale`."""
    return -(BIAS[x.element] + MANTISSA_BITS[x.element] + 0.25) * LN2, (BIAS[x.element] + 1.25) * LN2


def _saturation(x: Numbers) -> float:
    """Where e ** -x is lost in adding it to 1."""
    return (MANTISSA_BITS[x.element] + 4) * LN2


def _expm1_reduced(r: Numbers) -> Numbers:
    return (r * r).fma(r.polynomial(fits.EXPM1[r.element]), r)


@inline
def exp(x: Numbers) -> Numbers:
    least, most = exp_range(x)
    if avx512.available(x):  # A mask costs what a bound does, and spares the lanes that it clears their underflow.
        n, r = _reduce(x.at_most(most))
        return n.scale(r.polynomial(fits.EXP[x.element])).where(x < least, 0)
    n, r = _reduce(x.at_least(least).at_most(most))
    return n.scale(r.polynomial(fits.EXP[x.element]) if x.code.machine.has_fma else _expm1_reduced(r) + 1)


@inline
def expm1(x: Numbers) -> Numbers:
    n, r = _reduce(x.at_least(-_saturation(x)).at_most(exp_range(x)[1]))
    half = n.power_of_two(-1)  # 2 ** n itself overflows before the result does.
    result = half.fma(_expm1_reduced(r), half - 0.5) * 2
    return result.where(abs(x) < 2.0**-60, x)


def tanh(x: Numbers) -> Numbers:
    """The addition theorem for x = n ln(2) / 2 + r, where the tanh of the first part is (2 ** n - 1) / (2 ** n + 1)."""
    x = x.at_least(-_saturation(x) / 2).at_most(_saturation(x) / 2)
    n = Whole.nearest(x, 2 / LN2)
    r = _remainder(x, n, 0.5)
    rest = r * (r * r).polynomial(fits.TANH[x.element])
    power = n.power_of_two()
    below, above = -(1 - power), power + 1  # `below` is -0 for small x, which keeps the sign of a zero.
    return above.fma(rest, below) / below.fma(rest, above)


@inline
def erf(x: Numbers) -> Numbers:
    """1 - e ** -u, where u = -log(erfc |x|) is close to a polynomial."""
    size = abs(x).at_most(fits.ERF_END[x.element])
    u = size.fma(size.polynomial(fits.ERF[x.element]), -size)
    n = Whole.nearest(u, 1 / LN2)
    power = n.power_of_two()
    return power.fma(_expm1_reduced(_remainder(u, n, 1)), power - 1).intrinsic("copysign", x)


@inline
def erfc(x: Numbers) -> Numbers:
    """e ** -(x * x) over a function that is close to a line. The square is only rounded once it is reduced."""
    if not x.code.machine.has_fma:
        return libm.call("erfc", x.cast("fpext", "double")).cast("fptrunc", x.element)
    size, (high, low) = abs(x).at_most(fits.ERFC_END[x.element]), LN2_PARTS[x.element]
    s, center = size / (size + fits.ERFC_PIVOT[x.element]), fits.ERFC_CENTER[x.element]
    curve = s.fma((s - center if center else s).polynomial(fits.ERFC[x.element]), 1)
    line = size.fma(fits.ERFC_SLOPE[x.element], curve)
    n = Whole.nearest(size * size, -1 / LN2)
    r = n.value.fma(-low, (-size).fma(size, n.value * -high))
    tail = n.scale(r.polynomial((1, 1, *fits.EXPM1[x.element])) / line)
    return tail.where(x < 0, 2 - tail)


def _log_reduced(mantissa: Numbers) -> Numbers:
    """2 atanh(s) for s = f / (2 + f), arranged so that rounding only touches a correction to f."""
    f = mantissa - 1
    s = f / (mantissa + 1)
    square = s * s
    return s.fma(square.fma(square.polynomial(fits.LOG[f.element]), -f), f)


def _add_binades(exponent: Numbers, rest: Numbers) -> Numbers:
    if exponent.element == "float" and exponent.code.machine.has_fma:
        return exponent.fma(LN2, rest)  # ln 2 happens to lie within 0.04 ULP of an f32.
    high, low = LN2_PARTS[exponent.element]
    return exponent.fma(high, exponent.fma(low, rest))


@inline
def log(x: Numbers) -> Numbers:
    exponent, mantissa = split(x)
    return _add_binades(exponent, _log_reduced(mantissa))


@inline
def log1p(x: Numbers) -> Numbers:
    """log(u) for u = 1 + x, corrected to first order for what that sum lost."""
    u = x + 1
    exponent, mantissa = split(u)
    lost = (x - (u - 1)) / u
    result = _add_binades(exponent, _log_reduced(mantissa) + lost.where(lost.differs(lost), 0))
    return result.where(x.equals(0), x)


def rsqrt(x: Numbers) -> Numbers:
    if x.element == "double" or not avx512.available(x):
        return 1 / x.intrinsic("sqrt")
    estimate = avx512.apply("rsqrt14", x)
    error = (-(x * estimate)).fma(estimate, 1)
    # One step of Newton's method. For 0 and infinity the error is NaN and the estimate exact.
    error = x.like(1).where(error < 1, error)
    return error.fma(estimate * 0.5, estimate)
