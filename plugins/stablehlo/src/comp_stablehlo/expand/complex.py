"""Functions of complex numbers, from those of their parts.

Products, quotients and comparisons work in the parts' own type. All else works in f64, and is arranged so that each
part of the result is accurate by itself, from subnormal arguments to the largest. Branch cuts follow the sign of zero.
Infinities and NaN give what Annex G of the C standard says.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand import real
from comp_stablehlo.expand import terms as fn
from comp_stablehlo.expand.terms import INF, Term, flip_sign, where


class Pair(NamedTuple):
    re: Term
    im: Term


def choose(condition: Term, yes: Any, no: Any) -> Pair:
    return Pair(where(condition, yes[0], no[0]), where(condition, yes[1], no[1]))


def _largest(z: Pair) -> Term:
    return fn.maximum(abs(z.re), abs(z.im))


def _is_infinite(z: Pair) -> Term:
    return abs(z.re).equals(INF) | abs(z.im).equals(INF)


def _is_zero(z: Pair) -> Term:
    return z.re.equals(0) & z.im.equals(0)


def _scaled_norm(z: Pair) -> tuple[Term, Term]:
    """|z * scale|^2, and the power of two that keeps it in range."""
    largest = _largest(z)
    scale = where(largest > 2.0**500, 2.0**-600, where(largest < 2.0**-500, 2.0**600, largest.like(1)))
    x, y = z.re * scale, z.im * scale
    return where(_is_infinite(z), INF, x * x + y * y), scale


def magnitude(z: Pair) -> Term:
    norm, scale = _scaled_norm(z)
    return fn.sqrt(norm) / scale


def _log_magnitude(z: Pair) -> Term:
    norm, scale = _scaled_norm(z)
    return 0.5 * fn.log(norm) - fn.log(scale)


def _norm_plus(z: Pair, total: Term) -> Term:
    """total + |z|^2 without cancellation: exact products, summed with their rounding errors carried along."""
    (x, x_low), (y, y_low) = fn.split(fn.maximum(abs(z.re), abs(z.im))), fn.split(fn.minimum(abs(z.re), abs(z.im)))
    errors = total.like(0)
    for term in (x * x, y * y, 2 * x * x_low, 2 * y * y_low, x_low * x_low, y_low * y_low):
        rounded = total + term
        taken = rounded - total
        total, errors = rounded, errors + ((total - (rounded - taken)) + (term - taken))
    return total + errors


def multiply(z: Pair, w: Pair) -> Pair:
    return Pair(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re)


def divide(z: Pair, w: Pair) -> Pair:
    """Smith's method: the ratio of the divisor's smaller part to its larger cannot overflow."""
    turn = abs(w.re) < abs(w.im)
    (a, b), (c, d) = choose(turn, (z.im, -z.re), z), choose(turn, (w.im, -w.re), w)
    ratio = d / c
    size = c + d * ratio
    quotient = choose(_is_zero(w), (z.re / abs(c), z.im / abs(c)), ((a + b * ratio) / size, (b - a * ratio) / size))
    return choose(_is_infinite(w) & (_largest(z) < INF), (0, 0), quotient)


def square(z: Pair) -> Pair:
    x, y = z
    return Pair(where(abs(x).equals(abs(y)) & (abs(x) < INF), 0, (x - y) * (x + y)), 2 * (x * y))


def sign(z: Pair) -> Pair:
    norm, scale = _scaled_norm(z)
    size = fn.sqrt(norm)
    return choose(_is_zero(z), z, (z.re * scale / size, z.im * scale / size))


def sqrt(z: Pair) -> Pair:
    x, y = z
    norm, scale = _scaled_norm(z)
    large = fn.sqrt(0.5 * (abs(x) * scale + fn.sqrt(norm))) / fn.sqrt(scale)
    large = where(_is_infinite(z), INF, large)
    small = where(abs(y).equals(INF), INF, where(_is_zero(z), 0, abs(y) / (2 * large)))
    re, im = choose(x < 0, (small, large), (large, small))
    return Pair(where(abs(y).equals(INF), INF, re), flip_sign(im, y))


def _exp_times(x: Term, factor: Term) -> Term:
    root = fn.exp(0.5 * x)
    return where(factor.equals(0), factor, where(x > 700, root * factor * root, fn.exp(x) * factor))


def exp(z: Pair) -> Pair:
    x, y = z
    sin = fn.sin(y)
    return Pair(_exp_times(x, _cos_beside(z)), _exp_times(x, where(fn.is_nan(sin) & x.equals(-INF), 0, sin)))


def exponential(z: Pair) -> Pair:
    """StableHLO's own tests give an infinite angle no value, even where C gives 0 or an infinity."""
    return choose(abs(z.im).equals(INF), (z.re.like(math.nan), math.nan), exp(z))


def exp2(z: Pair) -> Pair:
    half, angle = (0.5 * z.re).apply(hlo.Exp2), z.im * math.log(2)  # Halves put off the overflow.
    return Pair(half * fn.cos(angle) * half, where(angle.equals(0), angle, half * fn.sin(angle) * half))


def expm1(z: Pair) -> Pair:
    x, y = z
    half, whole = fn.sin(0.5 * y), exponential(z)
    return Pair(where(abs(x) < 1, fn.expm1(x) * fn.cos(y) - 2 * half * half, whole.re - 1), whole.im)


def log(z: Pair) -> Pair:
    excess = _norm_plus(z, z.re.like(-1))
    return Pair(where((excess > -0.5) & (excess < 3), 0.5 * fn.log1p(excess), _log_magnitude(z)), fn.atan2(z.im, z.re))


def log1p(z: Pair) -> Pair:
    excess, moved = _norm_plus(z, 2 * z.re), Pair(1 + z.re, z.im)
    re = where((excess > -0.5) & (excess < real.LARGE), 0.5 * fn.log1p(excess), _log_magnitude(moved))
    return Pair(re, fn.atan2(z.im, moved.re))


def power(z: Pair, w: Pair) -> Pair:
    general = exp(multiply(w, log(z)))
    general = choose(_is_zero(z) & (w.re > 0), (0, 0), general)
    return choose(_is_zero(w) | (z.re.equals(1) & z.im.equals(0)), (1, 0), general)


def cbrt(z: Pair) -> Pair:
    size, angle = magnitude(z).apply(hlo.Cbrt), fn.atan2(z.im, z.re) / 3
    return Pair(where(size < INF, size * fn.cos(angle), size), where(angle.equals(0), angle, size * fn.sin(angle)))


def reciprocal(z: Pair) -> Pair:
    return divide(Pair(z.re.like(1), z.re.like(0)), z)


def logistic(z: Pair) -> Pair:
    small = exp(choose(z.re < 0, z, (-z.re, -z.im)))
    return divide(choose(z.re < 0, small, (z.re.like(1), 0)), Pair(1 + small.re, small.im))


def atan2(y: Pair, x: Pair) -> Pair:
    """-i log((x + iy) / sqrt(x^2 + y^2))"""
    a, b = multiply(x, x), multiply(y, y)
    angle = log(divide(Pair(x.re - y.im, x.im + y.re), sqrt(Pair(a.re + b.re, a.im + b.im))))
    return Pair(angle.im, -angle.re)


def _hyperbolic(x: Term, of_sinh: Term, of_cosh: Term) -> tuple[Term, Term]:
    """sinh(x) and cosh(x), each times a factor. A zero outweighs an infinity or NaN."""
    large, a = abs(x) > 700, abs(x)
    odd = where(large, flip_sign(real.half_exp_times(a, of_sinh), x), real.sinh(x) * of_sinh)
    even = where(large, real.half_exp_times(a, of_cosh), real.cosh(x) * of_cosh)
    odd = where(of_sinh.equals(0) | x.equals(0), flip_sign(flip_sign(x.like(0), of_sinh), x), odd)
    return odd, where(of_cosh.equals(0), of_cosh, even)


def _cos_beside(z: Pair) -> Term:
    """cos(y), or 1 if only that is unknown of an infinite result."""
    cos = fn.cos(z.im)
    return where(fn.is_nan(cos) & abs(z.re).equals(INF), 1, cos)


def sinh(z: Pair) -> Pair:
    return Pair(*_hyperbolic(z.re, _cos_beside(z), fn.sin(z.im)))


def cosh(z: Pair) -> Pair:
    return Pair(*reversed(_hyperbolic(z.re, fn.sin(z.im), _cos_beside(z))))


def tanh(z: Pair) -> Pair:
    """(sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), where nothing cancels."""
    x, y = z
    s, c = real.sinh(x), fn.cos(y)
    size, product = s * s + c * c, fn.sin(y) * c
    lost = abs(x).equals(INF) & fn.is_nan(product)
    one = where(fn.is_nan(product) & (abs(x) < INF), product, flip_sign(x.like(1), x))
    far = one, where(lost, flip_sign(x.like(0), y), 4 * product * fn.exp(-2 * abs(x)))
    re, im = choose(abs(x) > 20, far, (s * real.cosh(x) / size, product / size))
    return Pair(where(x.equals(0), x, re), where(y.equals(0), y, im))


def _roots(z: Pair) -> tuple[Pair, Pair, Term, Term]:
    """For Kahan's formulas: sqrt(1 - z) and sqrt(1 + z) up to the signs, whether z is large, and |Im asin z|."""
    y, large = abs(z.im), (abs(z.re) > real.LARGE) | (abs(z.im) > real.LARGE)
    minus, plus = sqrt(Pair(1 - z.re, y)), sqrt(Pair(1 + z.re, y))
    height = where(large, _log_magnitude(z) + real.LOG_2, real.asinh(minus.re * plus.im + minus.im * plus.re))
    return minus, plus, large, height


def asin(z: Pair) -> Pair:
    minus, plus, large, height = _roots(z)
    angle = fn.atan2(z.re, where(large, abs(z.im), minus.re * plus.re + minus.im * plus.im))
    return Pair(where(z.re.equals(0), z.re, angle), flip_sign(height, z.im))


def acosh(z: Pair) -> Pair:
    minus, plus, large, height = _roots(z)
    angle = where(large, 1, z.re.like(2)) * fn.atan2(*choose(large, (abs(z.im), z.re), (minus.re, plus.re)))
    return Pair(height, flip_sign(where(z.re.equals(0), math.pi / 2, angle), z.im))


def acos(z: Pair) -> Pair:
    height, angle = acosh(z)
    return Pair(abs(angle), flip_sign(-height, z.im))


def atanh(z: Pair) -> Pair:
    x, y = abs(z.re), abs(z.im)
    gap, large = 1 - x, (x > real.LARGE**2) | (y > real.LARGE**2)
    norm, scale = _scaled_norm(z)
    re = where(
        x.equals(1) & (y < 1 / real.LARGE), 0.5 * (real.LOG_2 - fn.log(y)), 0.25 * fn.log1p(4 * x / (gap * gap + y * y))
    )
    re = where(_is_infinite(z) | x.equals(0), 0, where(large, x * scale / norm * scale, re))
    im = where(x.equals(1), fn.atan2(x + x, -y), fn.atan2(y + y, gap * (1 + x) - y * y))
    im = where(large & ~fn.is_nan(y), math.pi / 2, where(x.equals(1) & y.equals(0), 0, 0.5 * im))
    return Pair(flip_sign(re, z.re), flip_sign(im, z.im))


def _turned(function: Any) -> Any:
    """For an odd function f, its twin -i f(iz). Swapping the parts does the same, and keeps the signs of zeros."""
    return lambda z: Pair(*reversed(function(Pair(z.im, z.re))))


def is_less(z: Pair, w: Pair, or_equal: bool = False) -> Term:
    """In the lexicographic order of the parts."""
    return (z.re < w.re) | (z.re.equals(w.re) & (z.im <= w.im if or_equal else z.im < w.im))


def _has_nan(z: Pair) -> Term:
    return fn.is_nan(z.re) | fn.is_nan(z.im)


def maximum(z: Pair, w: Pair) -> Pair:
    return choose(is_less(w, z) | _has_nan(z), z, w)


def minimum(z: Pair, w: Pair) -> Pair:
    return choose(is_less(z, w) | _has_nan(z), z, w)


COMPARISONS = {
    "EQ": lambda z, w: z.re.equals(w.re) & z.im.equals(w.im),
    "NE": lambda z, w: z.re.differs(w.re) | z.im.differs(w.im),
    "LT": is_less,
    "LE": lambda z, w: is_less(z, w, or_equal=True),
    "GT": lambda z, w: is_less(w, z),
    "GE": lambda z, w: is_less(w, z, or_equal=True),
}
IN_OWN_TYPE: dict[Any, Any] = {
    hlo.Multiply: multiply,
    hlo.Divide: divide,
    hlo.Maximum: maximum,
    hlo.Minimum: minimum,
    hlo.Clamp: lambda low, z, high: minimum(maximum(z, low), high),
    chlo.Conj: lambda z: Pair(z.re, -z.im),
    chlo.Square: square,
}
IN_F64: dict[Any, Any] = {
    hlo.Abs: magnitude,
    hlo.Sign: sign,
    hlo.Sqrt: sqrt,
    hlo.Rsqrt: lambda z: reciprocal(sqrt(z)),
    hlo.Cbrt: cbrt,
    hlo.Exponential: exponential,
    hlo.ExponentialMinusOne: expm1,
    hlo.Exp2: exp2,
    hlo.Log: log,
    hlo.Log2: lambda z: Pair(*(part / math.log(2) for part in log(z))),
    hlo.LogPlusOne: log1p,
    hlo.Power: power,
    hlo.Atan2: atan2,
    hlo.Logistic: logistic,
    hlo.Sine: _turned(sinh),
    hlo.Cosine: lambda z: cosh(Pair(-z.im, z.re)),
    hlo.Tan: _turned(tanh),
    hlo.Tanh: tanh,
    chlo.Tan: _turned(tanh),
    chlo.Sinh: sinh,
    chlo.Cosh: cosh,
    chlo.Asin: asin,
    chlo.Acos: acos,
    chlo.Atan: _turned(atanh),
    chlo.Asinh: _turned(asin),
    chlo.Acosh: acosh,
    chlo.Atanh: atanh,
}
