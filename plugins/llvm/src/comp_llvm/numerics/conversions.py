"""Conversions between number formats. Floats narrower than f32 are held as integers of their width."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from comp.ir import DTYPES, FloatType, f16, float_limits
from comp_llvm.numerics.exponents import BIAS, MANTISSA_BITS
from comp_llvm.numerics.numbers import Numbers


@dataclass(frozen=True)
class Format:
    """A narrow float's encoding. The codes are those of positive numbers."""

    digits: int  # bits of mantissa
    bias: int
    sign: int  # the sign bit, or 0 if there is none; the format of bare exponents has no zero either
    largest: int  # the code of the largest finite number
    overflow: int  # what larger numbers become: infinity, NaN, or the largest
    nan: int  # equal to `sign` where NaN takes the place of -0, and where there is no NaN
    has_infinity: bool
    has_nan: bool

    @staticmethod
    @cache
    def of(type: FloatType) -> Format:
        dtype = DTYPES[type]
        info = float_limits(dtype)
        samples = np.array([info.max, math.inf, math.nan]).astype(dtype)
        largest, overflow, nan = samples.view(f"u{dtype.itemsize}").tolist()
        signed = info.nexp + info.nmant < type.width
        sign, bias = signed << type.width - 1, (1 if info.nmant else 0) - info.minexp
        return Format(info.nmant, bias, sign, largest, overflow, nan, math.isinf(samples[1]), math.isnan(samples[2]))

    @property
    def is_short_f32(self) -> bool:
        return self.bias == BIAS["float"] and self.has_infinity

    @property
    def has_negative_zero(self) -> bool:
        return not (self.has_nan and self.nan == self.sign)


def extend(x: Numbers, source: FloatType) -> Numbers:
    """A narrow float as f32, which is exact."""
    if source is f16 and x.code.machine.converts_f16:
        return x.as_float().cast("fpext", "float")
    form, code = Format.of(source), x.cast("zext", "i32")
    shift = MANTISSA_BITS["float"] - form.digits
    if form.is_short_f32:
        return (code << shift).as_float()
    if not form.digits:
        return (code << shift).as_float().where(code.equals(0), 2.0**-form.bias).where(code.equals(form.nan), math.nan)
    size = code & form.sign - 1
    # Moving the bias by a multiplication also normalises subnormals.
    result = (size << shift).as_float() * 2.0 ** (BIAS["float"] - form.bias)
    if form.has_nan:
        result = result.where(size > form.largest if form.has_negative_zero else code.equals(form.nan), math.nan)
    if form.has_infinity:
        result = result.where(size.equals(form.overflow), math.inf)
    return (result.bits() | (code & form.sign) << 32 - source.width).as_float()


def truncate(x: Numbers, target: FloatType, *, nans_fit: bool = False) -> Numbers:
    """An f32 or f64 as a narrow float: rounded once, to nearest, ties to even.

    `nans_fit` promises that a NaN has no bits set below the narrow mantissa, so that rounding leaves it a NaN.
    """
    if target is f16 and x.element == "float" and x.code.machine.converts_f16:
        return x.cast("fptrunc", "half").bits()
    form, narrow = Format.of(target), f"i{target.width}"
    digits, bias = MANTISSA_BITS[x.element], BIAS[x.element]
    shift, is_nan = digits - form.digits, x.differs(x)

    def rounded(bits: Numbers) -> Numbers:
        odd = bits >> shift & 1 if form.digits else 1
        return (bits + ((1 << shift - 1) - 1) + odd) >> shift

    if form.is_short_f32 and x.element == "float":
        code = rounded(x.bits())
        return (code if nans_fit else code.where(is_nan, form.nan)).cast("trunc", narrow)
    size = abs(x)
    code = rounded(size.bits()) - (bias - form.bias << form.digits)
    smallest_normal = 2.0 ** (1 - form.bias)
    if form.digits:
        # Next to this number, the last place is worth the smallest subnormal, so the addition does the rounding.
        anchor = x.like(smallest_normal * 2.0**shift)
        code = code.where(size < smallest_normal, (size + anchor).bits() - anchor.bits())
    else:
        code = code.where(size < smallest_normal, (size >= smallest_normal * 0.75).cast("zext", code.element))
    if not form.sign:
        is_nan = is_nan | (x < 0 if form.digits else x <= 0)
    code = code.where(code > form.largest, form.overflow)
    if form.sign:
        signed = code | x.bits() >> x.width - target.width & form.sign
        code = signed if form.has_negative_zero else signed.where(code.equals(0), 0)
    return code.where(is_nan, form.nan).cast("trunc", narrow)


def to_integer(x: Numbers, width: int, *, signed: bool) -> Numbers:
    """Round toward zero and saturate; NaN gives 0. LLVM's own intrinsic would go lane by lane on x86."""
    least, past = (-(1 << width - 1), 1 << width - 1) if signed else (0, 1 << width)
    x = x.where(x.differs(x), 0).at_least(least)
    if width < MANTISSA_BITS["float"]:
        return x.at_most(past - 1).cast("fptosi", "i32").cast("trunc", f"i{width}")
    return x.cast("fptosi" if signed else "fptoui", f"i{width}").where(x >= past, past - 1)


def integer_for_rounding(x: Numbers, *, signed: bool) -> Numbers:
    """An integer as an f32 or f64 that rounds to the same narrow float as the integer itself would."""
    if x.width == 64:
        # Where f64 would drop bits, it is enough to keep whether any of the last twelve is set.
        large = ((x + (1 << 53) if signed else x) >> 53 + signed).differs(0)
        x = x.where(large, (x | (x & 2047) + 2047) & ~2047)
    return x.cast("sitofp" if signed else "uitofp", "float" if x.width <= 16 else "double")
