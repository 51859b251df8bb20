"""Taking floats apart into exponent and mantissa, and putting them together."""

from __future__ import annotations

import math
from typing import NamedTuple

from comp_llvm.numerics import avx512
from comp_llvm.numerics.numbers import Numbers

MANTISSA_BITS = {"float": 23, "double": 52}
BIAS = {"float": 127, "double": 1023}
HEADROOM = 64  # binades by which `Whole.scale` lifts a small result, which is more than there are of subnormals


class Whole(NamedTuple):
    """A whole number as a float, and another float whose last bits hold it plus the exponent bias."""

    value: Numbers
    biased: Numbers

    @classmethod
    def nearest(cls, x: Numbers, factor: float, bias: int | None = None) -> Whole:
        """Round x * factor, by adding a number so large that no fraction is left."""
        large = 1.5 * 2.0 ** MANTISSA_BITS[x.element] + (BIAS[x.element] if bias is None else bias)
        biased = x.fma(factor, large)
        return cls(biased - large, biased)

    def power_of_two(self, offset: int = 0) -> Numbers:
        """2 ** (self + offset), which must be a normal number."""
        bits = self.biased.bits()
        return ((bits + offset if offset else bits) << MANTISSA_BITS[self.value.element]).as_float()

    def scale(self, x: Numbers) -> Numbers:
        """x * 2 ** self, rounded once, for a positive x near 1 and exponents just past overflow and underflow.

        A product that underflows takes many CPUs several times as long. So a small result is computed larger, gets the
        last place of a subnormal from being added to the smallest normal number, and is lowered as an integer.
        """
        if avx512.available(x):
            return avx512.apply("scalef", x, self.value)
        lift = x.bits().like(0).where(self.value < 0, HEADROOM << MANTISSA_BITS[x.element])
        half = x * (self.power_of_two(-1).bits() + lift).as_float()
        return ((half + half.at_least(lift.as_float())).bits() - lift).as_float()


def split(x: Numbers) -> tuple[Numbers, Numbers]:
    """e and m in [0.75, 1.5) with x = m * 2 ** e.

    Zero and infinity get an infinite e; for NaN and negative numbers, e or m is NaN.
    """
    if avx512.available(x):
        mantissa = avx512.apply("getmant", x, immediate=0b1111)
        return avx512.apply("getexp", x) - avx512.apply("getexp", mantissa), mantissa
    digits, bias = MANTISSA_BITS[x.element], BIAS[x.element]
    subnormal = x < 2.0 ** (1 - bias)
    # Half a binade more carries into the exponent for mantissas from 1.5.
    carried = x.where(subnormal, x * 2.0**digits).bits() + (1 << digits - 1)
    mantissa = ((carried & (1 << digits) - 1) + ((bias << digits) - (1 << digits - 1))).as_float()
    # The exponent field becomes the last bits of 2 ** digits, which needs no conversion instruction.
    field = (carried >> digits | (bias + digits) << digits).as_float()
    exponent = field - x.like(2.0**digits + bias).where(subnormal, 2.0**digits + bias + digits)
    special = x.where(x < 0, math.nan).where(x.equals(0), -math.inf)
    return special.where((x > 0) & (x < math.inf), exponent), mantissa
