"""Bessel's functions of orders 0 and 1, and Airy's: power series near zero, and Hankel's expansions far from it.

They are computed in f64, to about 1e-10 or better.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, where
from comp_torch.rules.promotion import in_double
from comp_torch.rules.special import series
from comp_torch.rules.table import family

_TERMS = 36


def _harmonic(count: int) -> float:
    return sum(1 / k for k in range(1, count + 1))


def _regular(order: int, x: Tensor, sign: int, logarithmic: bool = False) -> Tensor:
    """I, or for a `sign` of -1, J. `logarithmic` weighs term k by (ψ(k + 1) + ψ(k + order + 1)) / 2."""
    terms = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(_TERMS)]
    if logarithmic:
        terms = [c * ((_harmonic(k) + _harmonic(k + order)) / 2 - np.euler_gamma) for k, c in enumerate(terms)]
    total = series(sign * x * x / 4, terms)
    return total * x / 2 if order else total


def _singular(order: int, x: Tensor, sign: int) -> Tensor:
    """What Y and K have in common near zero."""
    total = t.log(x / 2) * _regular(order, x, sign) - _regular(order, x, sign, logarithmic=True)
    return where(x.equals(0), sign * math.inf, total + sign / x) if order else total


def _hankel(order: float) -> list[float]:
    return [math.prod((4 * order**2 - (2 * j - 1) ** 2) / (8 * j) for j in range(1, k + 1)) for k in range(22)]


def _wave(order: float, x: Tensor, phase: float) -> Tensor:
    """For a large x: J with a `phase` of 0, and Y with one of π / 2."""
    terms, angle = _hankel(order), x - (order / 2 + 0.25) * math.pi - phase
    even, odd = series(-1 / (x * x), terms[::2]), series(-1 / (x * x), terms[1::2]) / x
    return t.sqrt(2 / (math.pi * x)) * (even * t.cos(angle) - odd * t.sin(angle))


def _with_parity(order: int, x: Tensor, value: Tensor) -> Tensor:
    return where(x < 0, -value, value) if order else value


def _j(order: int, x: Tensor) -> Tensor:
    return where(abs(x) < 12, _regular(order, x, -1), _with_parity(order, x, _wave(order, abs(x), 0)))


def _y(order: int, x: Tensor) -> Tensor:
    return where(x < 12, 2 / math.pi * _singular(order, x, -1), _wave(order, x, math.pi / 2))


def _scaled_i(order: int, x: Tensor) -> Tensor:
    far = series(-1 / abs(x), _hankel(order)) * t.rsqrt(2 * math.pi * abs(x))
    return where(abs(x) < 18, _regular(order, x, 1) * t.exp(-abs(x)), _with_parity(order, x, far))


def _scaled_k_by_integral(order: float, x: Tensor) -> Tensor:
    """The trapezoid rule on exp(x (1 - cosh u)) cosh(order u), for x of at least 2."""
    step = 0.3 * t.rsqrt(x)
    u = step[..., None] * t.arange(30, x.element)
    half = t.sinh(u / 2)
    return where(
        t.is_inf(x), 0, step * (t.reduce_sum(t.exp(-2 * x[..., None] * half * half) * t.cosh(order * u), -1) - 0.5)
    )


def _scaled_k(order: int, x: Tensor) -> Tensor:
    return where(x < 2, (1 if order else -1) * _singular(order, x, 1) * t.exp(x), _scaled_k_by_integral(order, x))


def _airy(x: Tensor) -> Tensor:
    def solution(start: int) -> Tensor:
        factors = [1 / ((3 * k + start) * (3 * k + start - 1)) for k in range(1, _TERMS)]
        return series(x * x * x, [math.prod(factors[:k]) for k in range(_TERMS)])

    near = solution(0) / (3 ** (2 / 3) * math.gamma(2 / 3)) - x * solution(1) / (3 ** (1 / 3) * math.gamma(1 / 3))
    root, zeta = t.sqrt(abs(x) / 3), 2 / 3 * abs(x) ** 1.5
    decaying = root / math.pi * _scaled_k_by_integral(1 / 3, zeta) * t.exp(-zeta)
    return where(x > 2.1, decaying, where(x < -7, root * _wave(1 / 3, zeta, -math.pi / 6), near))


for _n in (0, 1):
    family(
        {
            f"special_bessel_j{_n}": partial(_j, _n),
            f"special_bessel_y{_n}": partial(_y, _n),
            f"special_i{_n}e": partial(_scaled_i, _n),
            f"special_modified_bessel_i{_n} {('i0', 'special_i1')[_n]}": lambda x, n=_n: (
                _scaled_i(n, x) * t.exp(abs(x))
            ),
            f"special_scaled_modified_bessel_k{_n}": partial(_scaled_k, _n),
            f"special_modified_bessel_k{_n}": lambda x, n=_n: _scaled_k(n, x) * t.exp(-x),
        },
        in_double,
    )
family({"special_airy_ai": _airy}, in_double)
