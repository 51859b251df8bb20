"""Elementary functions of f64 that are all but correctly rounded, by working in sums of two f64.

Each is given the ordinary result too, which some take as the start of one step of Newton's method. It is kept where it
is zero, infinite or NaN, so none of these functions has to mind those.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from comp.ir import f64, i64
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand import polynomials as fitted
from comp_stablehlo.expand.terms import INF, Term, flip_sign, look_up, maximum, minimum, rint, split, where

_PIECE_BITS = 24  # of each entry of `fitted.TWO_OVER_PI`; its product with half an f64 is exact
_PIECES = 10  # cover 53 bits of argument, 61 that may cancel, and those of the result


class Doubled:
    """high + low, where `high` is that sum rounded."""

    __slots__ = ("high", "low")

    def __init__(self, high: Term, low: Term | float = 0) -> None:
        self.high, self.low = high, high.like(low)

    @classmethod
    def sum(cls, x: Term, y: Term) -> Doubled:
        rounded = x + y
        taken = rounded - x
        return cls(rounded, (x - (rounded - taken)) + (y - taken))

    @classmethod
    def product(cls, x: Term, y: Term) -> Doubled:
        (x_high, x_low), (y_high, y_low), rounded = split(x), split(y), x * y
        return cls(rounded, x_high * y_high - rounded + x_high * y_low + x_low * y_high + x_low * y_low)

    def like(self, other: Operand) -> Doubled:
        if isinstance(other, (Doubled, Term)):
            return other if isinstance(other, Doubled) else Doubled(other)
        return Doubled(self.high.like(float(other)), float(Fraction(other) - Fraction(float(other))))

    def map(self, function: Callable[[Term], Term]) -> Doubled:
        """For a function that is exact and linear, such as a change of sign."""
        return Doubled(function(self.high), function(self.low))

    def __add__(self, other: Operand) -> Doubled:
        other = self.like(other)
        total = Doubled.sum(self.high, other.high)
        return Doubled.sum(total.high, total.low + (self.low + other.low))

    def __mul__(self, other: Operand) -> Doubled:
        other = self.like(other)
        total = Doubled.product(self.high, other.high)
        return Doubled.sum(total.high, total.low + (self.high * other.low + self.low * other.high))

    def __truediv__(self, other: Doubled) -> Doubled:
        first = self.high / other.high
        return Doubled.sum(first, (self + other * -first).high / other.high)

    def series(self, coefficients: Sequence[Fraction]) -> Doubled:
        """The constant term comes first. Only the first three terms are large enough to need two floats."""
        tail = self.high.like(0)
        for coefficient in coefficients[:2:-1]:
            tail = tail * self.high + float(coefficient)
        return ((self * tail + coefficients[2]) * self + coefficients[1]) * self + coefficients[0]


Operand = Doubled | Term | Fraction | int


def _choose(condition: Term, yes: Doubled, no: Doubled) -> Doubled:
    return Doubled(where(condition, yes.high, no.high), where(condition, yes.low, no.low))


def _power_of_two(n: Term) -> Term:
    return ((n.to(i64) + 1023) << 52).bitcast(f64)


def _scale(x: Term, n: Term) -> Term:
    """x * 2^n, for n up to twice the largest exponent."""
    half = rint(0.5 * n)
    return x * _power_of_two(half) * _power_of_two(n - half)


def _exp_parts(x: Term) -> tuple[Term, Doubled]:
    """n and m with e^x = 2^n (1 + m)."""
    x = minimum(maximum(x, -760), 760)
    n = rint(x * (1 / math.log(2)))
    r = Doubled(-n) * sum(map(Fraction, fitted.LOG_2), Fraction()) + x
    return n, r * r.series([Fraction(1, math.factorial(k)) for k in range(1, 16)])


def _expm1(x: Term) -> Doubled:
    n, m = _exp_parts(x)
    power = _scale(x.like(1), n)
    return m.map(lambda part: part * power) + Doubled.sum(power, x.like(-1))


def exp(x: Term, ordinary: Term) -> Term:
    n, m = _exp_parts(x)
    return _scale((m + 1).high, n)


def expm1(x: Term, ordinary: Term) -> Term:
    return where(x > 100, exp(x, ordinary), _expm1(x).high)


def tanh(x: Term, ordinary: Term) -> Term:
    m = _expm1(2 * minimum(abs(x), 30))
    return flip_sign((m / (m + 2)).high, x)


def logistic(x: Term, ordinary: Term) -> Term:
    n, m = _exp_parts(-abs(x))
    total = (m + 1).map(lambda part: _scale(part, n)) + 1
    return where(x < 0, _scale(((m + 1) / total).high, n), (total.like(1) / total).high)


def _log(x: Doubled, ordinary: Term) -> Term:
    n, m = _exp_parts(-ordinary)
    x = x.map(lambda part: _scale(part, n))
    return ordinary + (x + -1 + x * m).high


def _root(degree: int) -> Callable[[Term, Term], Term]:
    """x^(1 / degree), where the degree is 3 or -2."""

    def refine(x: Term, ordinary: Term) -> Term:
        n = where(abs(x) > 2.0**500, -600, where(abs(x) < 2.0**-500, 600, x.like(0)))  # keeps the products in range
        x, root = x * _power_of_two(n), ordinary * _power_of_two(n / degree)
        square = Doubled.product(root, root)
        excess = (square * root + -x).high / x if degree == 3 else -(square * x + -1).high
        return ordinary - ordinary * (excess / degree)

    return refine


def _quarter_turns(x: Term) -> tuple[Term, Doubled]:
    """n and r with x = n pi / 2 + r, but for whole turns. Bits of 2 / pi that only add whole turns are skipped."""
    exponent = (abs(x).bits() >> 52) - 1023
    skipped = maximum(exponent - 54, 0) / _PIECE_BITS
    halves, n, rest = split(x * _power_of_two(-_PIECE_BITS * skipped)), x.like(0), Doubled(x.like(0))
    for k in range(_PIECES):
        piece = look_up(fitted.TWO_OVER_PI, skipped + k, f64) * 2.0 ** (-_PIECE_BITS * (k + 1))
        for half in halves:
            term = half * piece
            rest += term - 4 * rint(0.25 * term)
        whole = rint(rest.high)
        n, rest = n + whole, Doubled.sum(rest.high - whole, rest.low)
    small, r = abs(x) < 0.75, rest * sum(map(Fraction, fitted.HALF_PI), Fraction())
    return where(small, 0, n).to(i64), _choose(small, Doubled(x), r)


def _sine_and_cosine(x: Term) -> tuple[Doubled, Doubled]:
    n, r = _quarter_turns(x)
    even, odd = ((r * r).series([Fraction((-1) ** k, math.factorial(2 * k + j)) for k in range(11)]) for j in (0, 1))
    sine, turned = r * odd, (n & 1).equals(1)

    def signed(value: Doubled, quarters: Term) -> Doubled:
        return value.map(lambda part: where((quarters & 2).equals(0), part, -part))

    return signed(_choose(turned, even, sine), n), signed(_choose(turned, sine, even), n + 1)


FUNCTIONS: dict[Any, Callable[[Term, Term], Term]] = {
    hlo.Exponential: exp,
    hlo.ExponentialMinusOne: expm1,
    hlo.Tanh: tanh,
    hlo.Logistic: logistic,
    hlo.Log: lambda x, ordinary: _log(Doubled(x), ordinary),
    hlo.LogPlusOne: lambda x, ordinary: _log(Doubled.sum(x.like(1), x), ordinary),
    hlo.Cbrt: _root(3),
    hlo.Rsqrt: _root(-2),
    hlo.Sine: lambda x, ordinary: _sine_and_cosine(x)[0].high,
    hlo.Cosine: lambda x, ordinary: _sine_and_cosine(x)[1].high,
    hlo.Tan: lambda x, ordinary: Doubled.__truediv__(*_sine_and_cosine(x)).high,
}


def evaluate(function: Any, x: Term) -> Term:
    ordinary = x.apply(function)
    return where((abs(ordinary) > 0) & (abs(ordinary) < INF), FUNCTIONS[function](x, ordinary), ordinary)
