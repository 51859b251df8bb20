"""Functions of f32 that are evaluated in f64, where short polynomials and plain formulas are accurate enough.

Their f64 forms come from the C library.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import wraps

from comp_llvm.numerics import coefficients as fits
from comp_llvm.numerics import libm
from comp_llvm.numerics.elementary import LN2, log_reduced
from comp_llvm.numerics.exponents import Whole, split
from comp_llvm.numerics.numbers import Numbers

Routine = Callable[..., Numbers]

# The first part of pi has 31 bits, so its products with half-integers below REDUCIBLE are exact.
PI_PARTS = (3.1415926534682512, 1.2154201013012384e-10)
REDUCIBLE = 2.0**22


def _for_f32(routine: Routine) -> Routine:
    @wraps(routine)
    def choose(*operands: Numbers) -> Numbers:
        return routine(*operands) if operands[0].element == "float" else libm.call(routine.__name__, *operands)

    return choose


def _wide(x: Numbers) -> Numbers:
    return x.cast("fpext", "double")


def _narrow(x: Numbers) -> Numbers:
    return x.cast("fptrunc", "float")


def _exp(x: Numbers) -> Numbers:
    x = x.at_least(-200).at_most(200)
    n = Whole.nearest(x, 1 / LN2)
    return n.value.fma(-LN2, x).polynomial(fits.EXP_WIDE) * n.power_of_two()


def _log(x: Numbers) -> Numbers:
    exponent, mantissa = split(x)
    return _wide(exponent).fma(LN2, log_reduced(_wide(mantissa), fits.LOG_WIDE))


def _sine(x: Numbers, *, cosine: bool) -> Numbers:
    """Reduce by the nearest zero of the function."""
    n = Whole.nearest(x + math.pi / 2 if cosine else x, 1 / math.pi)
    turns = n.value - 0.5 if cosine else n.value
    r = turns.fma(-PI_PARTS[1], turns.fma(-PI_PARTS[0], x))
    odd = (n.biased.bits() + 1) << 63  # The bias is odd too.
    return ((r * (r * r).polynomial(fits.SIN_WIDE)).bits() ^ odd).as_float()


def _if_reducible(result: Numbers, function: str, x: Numbers) -> Numbers:
    return libm.patch(_narrow(result), abs(x) > REDUCIBLE, function, x)


@_for_f32
def sin(x: Numbers) -> Numbers:
    return _if_reducible(_sine(_wide(x), cosine=False), "sin", x)


@_for_f32
def cos(x: Numbers) -> Numbers:
    return _if_reducible(_sine(_wide(x), cosine=True), "cos", x)


@_for_f32
def tan(x: Numbers) -> Numbers:
    wide = _wide(x)
    return _if_reducible(_sine(wide, cosine=False) / _sine(wide, cosine=True), "tan", x)


@_for_f32
def atan2(y: Numbers, x: Numbers) -> Numbers:
    height, run = abs(y), abs(x)
    steep = height > run
    slope = _wide(height.where(steep, run)) / _wide(run.where(steep, height))
    slope = slope.where(height.equals(run), 1).where(y.equals(0) & x.equals(0), 0)  # inf / inf and 0 / 0
    angle = slope * (slope * slope).polynomial(fits.ATAN_WIDE)
    angle = angle.where(steep, math.pi / 2 - angle)
    return _narrow(angle.where(x.bits() < 0, math.pi - angle)).intrinsic("copysign", y)


@_for_f32
def atan(x: Numbers) -> Numbers:
    return atan2(x, x.like(1))


@_for_f32
def exp2(x: Numbers) -> Numbers:
    return _narrow(_exp(_wide(x) * LN2))


@_for_f32
def log2(x: Numbers) -> Numbers:
    return _narrow(_log(x) * (1 / LN2))


@_for_f32
def log10(x: Numbers) -> Numbers:
    return _narrow(_log(x) * (1 / math.log(10)))


def cbrt(x: Numbers) -> Numbers:
    if x.element == "float":
        return _narrow(_exp(_log(abs(x)) * (1 / 3))).intrinsic("copysign", x)
    # The library's can be over 3 ULP off, so take one step of Newton's method, except at 0 and infinity.
    root = libm.call("cbrt", x)
    step = (x / (root * root) - root) * (1 / 3)
    return (root + step).where(step.differs(step), root)


@_for_f32
def pow(x: Numbers, y: Numbers) -> Numbers:
    size, half = abs(x), y * 0.5
    result = _narrow(_exp(_log(size) * _wide(y)))
    result = result.where(y.equals(0) | x.equals(1) | size.equals(1) & abs(y).equals(math.inf), 1)
    whole = y.intrinsic("trunc").equals(y)
    result = result.where(whole & half.intrinsic("trunc").differs(half), result.intrinsic("copysign", x))
    return result.where((x < 0) & (x > -math.inf) & (whole ^ 1), math.nan)
