"""IEEE's maximum and minimum, which pass NaN on and order -0 below +0, in fewer instructions than LLVM's on x86."""

from __future__ import annotations

import math

from comp_llvm.numerics import avx512
from comp_llvm.numerics.numbers import Numbers

RANGE_MAXIMUM = 0b0101  # It orders zeros, but drops a NaN.


def maximum(a: Numbers, b: Numbers) -> Numbers:
    if not a.code.machine.is_x86:
        return a.intrinsic("maximum", b)
    if avx512.available(a):
        return avx512.apply("range", a, b, immediate=RANGE_MAXIMUM).where(a.unordered(b), math.nan)
    # The two orders differ only for NaN and for zeros of unlike signs.
    larger = a.at_least(b).bits() & b.at_least(a).bits()
    return (larger | a.unordered(b).cast("sext", larger.element)).as_float()


def minimum(a: Numbers, b: Numbers) -> Numbers:
    if not a.code.machine.is_x86:
        return a.intrinsic("minimum", b)
    return (a.at_most(b).bits() | b.at_most(a).bits()).as_float()


def maximum_with(x: Numbers, bound: float) -> Numbers:
    """For a constant that is not NaN."""
    if bound == -math.inf:
        return x
    if bound == 0 and math.copysign(1, bound) > 0 and x.code.machine.is_x86:
        return x.at_least(0) + 0.0  # -0 + 0 is +0.
    return x.at_least(bound)


def minimum_with(x: Numbers, bound: float) -> Numbers:
    if bound == 0 and math.copysign(1, bound) < 0:
        return minimum(x, x.like(bound))
    return x.at_most(bound)
