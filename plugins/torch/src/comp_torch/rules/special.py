"""Special functions, and the orthogonal polynomials."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Operand, Tensor, where
from comp_torch.rules.promotion import in_double, promoted
from comp_torch.rules.table import Out, family, rule


def series(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """The sum of coefficients[k] * x ** k."""
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _erfcx(x: Tensor) -> Tensor:
    terms = [math.prod(range(1, 2 * k, 2)) / (-2.0) ** k for k in range(8)]
    return where(x < 25, t.exp(x * x) * t.erfc(x), series(1 / (x * x), terms) / (x * math.sqrt(math.pi)))


def _normal_quantile(p: Tensor) -> Tensor:
    """In the lower tail, where 2p - 1 has lost p's digits, Newton's method solves log(cdf(-z √2)) = log(p)."""
    log_p = t.log(p)
    z = t.sqrt(-log_p)
    for _ in range(4):
        scaled = _erfcx(z)
        z = z + (t.log(scaled / 2) - z * z - log_p) * scaled * (math.sqrt(math.pi) / 2)
    return math.sqrt(2) * where((p > 0) & (p < 1e-3), -z, t.erf_inv(2 * p - 1))


def _incomplete_gamma(a: Tensor, x: Tensor, upper: bool) -> Tensor:
    """By the lower one's power series below a + 1, and else by the upper one's continued fraction, in Lentz's way."""
    a, x = t.broadcast(a, x)
    ordinary, by_series = (a > 0) & (x > 0) & t.is_finite(a) & t.is_finite(x), x < a + 1

    def step(k: Tensor, going: Tensor, total: Tensor, term: Tensor, c: Tensor, d: Tensor) -> list[Tensor]:
        numerator, denominator = k * (a - k), x + 1 - a + 2 * k
        term, c, d = term * x / (a + k), denominator + numerator / c, 1 / (denominator + numerator * d)
        new = where(going, where(by_series, total + term, total * c * d), total)
        return [k + 1, going & (abs(new - total) > 1e-15 * abs(new)), new, term, c, d]

    d = 1 / (x + 1 - a)
    state = [t.scalar(1, a.element), ordinary, where(by_series, 1 / a, d), 1 / a, a.like(1e300), d]
    total = t.while_loop(lambda k, going, *_: t.reduce_any(going), step, state)[2]
    found = total * t.exp(a * t.log(x) - x - t.lgamma(a))
    limit = where((a >= 0) & (x >= 0) & a.differs(x), ((a < x) if not upper else (a > x)).to(a.element), math.nan)
    return where(ordinary, where(by_series.equals(upper), 1 - found, found), limit)


family(
    {
        "erfinv prims.erf_inv": t.erf_inv,
        "lgamma prims.lgamma": t.lgamma,
        "digamma prims.digamma": lambda x: where(x.equals(0), t.copy_sign(x.like(math.inf), -x), t.digamma(x)),
        "special_zeta prims.zeta": t.zeta,
        "special_spherical_bessel_j0": lambda x: where(x.equals(0), 1, where(t.is_inf(x), 0, t.sin(x) / x)),
    },
    promoted,
)
family(
    {
        "special_erfcx prims.erfcx": _erfcx,
        "special_ndtri prims.ndtri": _normal_quantile,
        "igamma": partial(_incomplete_gamma, upper=False),
        "igammac": partial(_incomplete_gamma, upper=True),
    },
    in_double,
)


@rule("polygamma", in_double)
def polygamma(order: Tensor, x: Tensor, *, out: Out) -> Tensor:
    return where(order.equals(0) & x.equals(0), t.copy_sign(x.like(math.inf), -x), t.polygamma(order, x))


Recurrence = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""From x, k and the polynomials of degree k and k - 1, that of degree k + 1."""


def _orthogonal(
    first: Callable[[Tensor], Tensor], following: Recurrence, shifted: bool, x: Tensor, n: Operand
) -> Tensor:
    x, degree = t.broadcast(2 * x - 1 if shifted else x, n)
    degree = t.trunc(degree)

    def step(k: Tensor, now: Tensor, before: Tensor) -> list[Tensor]:
        return [k + 1, where(k < degree, following(x, k, now, before), now), now]

    highest = t.reduce_max(where(t.is_finite(degree), degree, 0))
    found = t.while_loop(lambda k, *_: k < highest, step, [t.scalar(1, x.element), first(x), x.like(1)])[1]
    return where(degree > 0, found, degree.equals(0).to(x.element))


def _chebyshev(x: Tensor, k: Tensor, now: Tensor, before: Tensor) -> Tensor:
    return 2 * x * now - before


_CHEBYSHEV = {"t": lambda x: x, "u": lambda x: 2 * x, "v": lambda x: 2 * x - 1, "w": lambda x: 2 * x + 1}
_POLYNOMIALS: dict[str, tuple[Callable[[Tensor], Tensor], Recurrence, bool]] = {
    **{f"chebyshev_polynomial_{kind}": (first, _chebyshev, False) for kind, first in _CHEBYSHEV.items()},
    **{f"shifted_chebyshev_polynomial_{kind}": (first, _chebyshev, True) for kind, first in _CHEBYSHEV.items()},
    "hermite_polynomial_h": (lambda x: 2 * x, lambda x, k, p, q: 2 * x * p - 2 * k * q, False),
    "hermite_polynomial_he": (lambda x: x, lambda x, k, p, q: x * p - k * q, False),
    "laguerre_polynomial_l": (lambda x: 1 - x, lambda x, k, p, q: ((2 * k + 1 - x) * p - k * q) / (k + 1), False),
    "legendre_polynomial_p": (lambda x: x, lambda x, k, p, q: ((2 * k + 1) * x * p - k * q) / (k + 1), False),
}
family({f"special_{name}": partial(_orthogonal, *row) for name, row in _POLYNOMIALS.items()}, promoted)
