"""a * b + c with one rounding, which NumPy lacks: by Boldo and Melquiond's emulation, through rounding to odd."""

import math
from fractions import Fraction

import numpy as np

from comp_vmla.kernels.elements import cast
from comp_vmla.kernels.table import Array, kernel

_SAFE_EXPONENT = 450  # Within 2 ** +-this, no product of halves overflows or loses bits to underflow.


@kernel
def fma(a: Array, b: Array, c: Array) -> Array:
    x, y, z = np.broadcast_arrays(*(v.astype(np.float64) for v in (a, b, c)))
    product = x * y
    plain = np.where(np.isfinite(x) & np.isfinite(y) & np.isinf(z), z, product + z)
    is_ordinary = np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & (x != 0) & (y != 0)
    if a.dtype != np.float64:  # The product is exact.
        return cast(np.where(is_ordinary, _sum_to_odd(product, z), plain), a.dtype)
    (xh, xl), (yh, yl) = _halves(x), _halves(y)
    high, low = _exact_sum(z, product)
    result = np.where(is_ordinary, high + _sum_to_odd(low, xh * yh - product + xh * yl + xl * yh + xl * yl), plain)
    is_extreme = is_ordinary & (np.abs([np.frexp(v)[1] for v in (x, y, z)]).max(axis=0) > _SAFE_EXPONENT)
    result[is_extreme] = list(map(_by_fractions, x[is_extreme], y[is_extreme], z[is_extreme]))
    return result


def _halves(x: Array) -> tuple[Array, Array]:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def _exact_sum(x: Array, y: Array) -> tuple[Array, Array]:
    """The rounded sum, and what rounding lost."""
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def _sum_to_odd(x: Array, y: Array) -> Array:
    total, lost = _exact_sum(x, y)
    is_even = np.asarray(total).view(np.int64) & 1 == 0
    return np.where(is_even & (lost != 0), np.nextafter(total, np.copysign(np.inf, lost)), total)


def _by_fractions(x: float, y: float, z: float) -> float:
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
