"""Numbers of twice the precision, as sums of two floats."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from comp_llvm.numerics.numbers import Numbers, nearest


class Pair(NamedTuple):
    """`high` is about what plain arithmetic gives, and `low` what that lost: None for nothing, NaN if out of range."""

    high: Numbers
    low: Numbers | None = None

    @classmethod
    def constant(cls, number: Fraction, like: Numbers) -> Pair:
        high = nearest(float(number), like.element)
        return cls(like.like(high), like.like(float(number - Fraction(high))))

    def times(self, other: Pair) -> Pair:
        high = self.high * other.high
        low = self.high.fused(other.high, -high)
        for first, second in ((self, other), (other, self)):
            low = low if first.low is None else first.low.fma(second.high, low)
        return Pair(high, low)

    def plus_smaller(self, other: Pair) -> Pair:
        """`other` must be no larger than this, unless this is zero."""
        high = self.high + other.high
        lost = (self.high - high) + other.high
        return Pair(high, sum((low for low in (self.low, other.low) if low is not None), lost))

    def reciprocal(self) -> Pair:
        high = 1 / self.high
        error = (-high).fused(self.high, 1)
        return Pair(high, high * (error if self.low is None else (-high).fma(self.low, error)))

    def rounded(self) -> Numbers:
        return self.high if self.low is None else self.high.where(abs(self.low) < abs(self.high), self.high + self.low)
