"""Fit the polynomials of `comp_llvm.numerics`, and print the module that holds them. Needs mpmath and SciPy.

    python plugins/llvm/tools/fit_polynomials.py | ruff format - > plugins/llvm/src/comp_llvm/numerics/coefficients.py

Each fit minimises the largest relative error of the final result on a grid, as a linear program. Coefficients
are rounded to their format one at a time, and the rest refitted to make up for it.
"""

from collections.abc import Callable, Sequence

import mpmath as mp
import numpy as np
from scipy.optimize import linprog

mp.mp.dps = 50
Function = Callable[[mp.mpf], mp.mpf]

POINTS = 400
REDUCED = mp.log(2) / 2 * 1.0005  # The reduction's own rounding can overshoot a little.
ERF_END, ERFC_END, ERFC_PIVOT, ERFC_SLOPE = 4.0, 10.25, 2.5, float(np.float32(np.pi**0.5))


def fit(
    target: Function, weight: Function, ends: tuple[float, float], terms: int, dtype: type, fixed: Sequence[float] = ()
) -> tuple[float, ...]:
    """Coefficients of p, starting with `fixed`, that minimise the largest |weight(x) * (target(x) - p(x))|."""
    low, high = ends
    grid = [low + (high - low) * (1 - mp.cos(mp.pi * (i + 0.5) / POINTS)) / 2 for i in range(POINTS)]
    values, weights = [target(x) for x in grid], [weight(x) for x in grid]
    basis = np.array([[float(w * x**power) for power in range(terms)] for x, w in zip(grid, weights)])
    found = [mp.mpf(c) for c in (*fixed, *[0] * (terms - len(fixed)))]

    def refine(first: int) -> None:
        misses = np.array([float(w * (v - mp.polyval(found[::-1], x))) for x, v, w in zip(grid, values, weights)])
        scale, ones = abs(misses).max(), np.ones((POINTS, 1))
        q, r = np.linalg.qr(basis[:, first:])
        rows, bounds = np.block([[q, -ones], [-q, -ones]]), np.concatenate([misses, -misses]) / scale
        solution = linprog([0] * (terms - first) + [1], rows, bounds, bounds=(None, None)).x
        for position, step in enumerate(np.linalg.solve(r, solution[:-1]), first):
            found[position] += mp.mpf(step) * scale

    for _ in range(3):
        refine(len(fixed))
    for position in range(len(fixed), terms):
        refine(position)
        found[position] = mp.mpf(float(dtype(found[position])))
    return tuple(map(float, found))


def exp(terms: int, dtype: type) -> tuple[float, ...]:
    return fit(mp.exp, lambda r: mp.exp(-r), (-REDUCED, REDUCED), terms, dtype, [1])


def expm1(terms: int, dtype: type) -> tuple[float, ...]:
    return fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), (-REDUCED, REDUCED), terms, dtype)


def log(terms: int, dtype: type) -> tuple[float, ...]:
    return fit(lambda z: (2 * mp.atanh(z**0.5) / z**0.5 - 2) / z, lambda z: z / 2, (0, 0.04), terms, dtype)


def odd(function: Function, end: float, terms: int, dtype: type) -> tuple[float, ...]:
    """function(r) = r p(r * r)"""
    return fit(lambda z: function(z**0.5) / z**0.5, lambda z: z**0.5 / function(z**0.5), (0, end**2), terms, dtype, [1])


def erf(terms: int) -> tuple[float, ...]:
    weight: Function = lambda x: x * mp.erfc(x) / mp.erf(x)  # noqa: E731
    return fit(lambda x: mp.log(mp.erfc(x)) / x + 1, weight, (0, ERF_END), terms, np.float32)


def erfc(terms: int) -> tuple[float, ...]:
    def argument(s: mp.mpf) -> mp.mpf:
        return ERFC_PIVOT * s / (1 - s)

    def scaled(s: mp.mpf) -> mp.mpf:
        return mp.erfc(argument(s)) * mp.exp(argument(s) ** 2)

    ends = 0, ERFC_END / (ERFC_END + ERFC_PIVOT)
    return fit(lambda s: 1 / scaled(s) - ERFC_SLOPE * argument(s), scaled, ends, terms, np.float32, [1])


def main() -> None:
    single, double = np.float32, float
    tables = {
        "EXP": ("e^r = p(r)", {"float": exp(6, single), "double": exp(12, double)}),
        "EXPM1": ("e^r - 1 = r + r^2 p(r)", {"float": expm1(5, single), "double": expm1(11, double)}),
        "TANH": (
            "tanh r = r p(r^2)",
            {"float": odd(mp.tanh, REDUCED / 2, 3, single), "double": odd(mp.tanh, REDUCED / 2, 7, double)},
        ),
        "LOG": ("2 atanh s = 2 s + s^3 p(s^2)", {"float": log(3, single), "double": log(8, double)}),
        "ERF_END": ("From here erf rounds to 1", ERF_END),
        "ERF": ("log(erfc x) = x p(x) - x", erf(8)),
        "ERFC_END": ("From here erfc rounds to 0", ERFC_END),
        "ERFC_PIVOT": ("s = x / (x + ERFC_PIVOT)", ERFC_PIVOT),
        "ERFC_SLOPE": ("The square root of pi, as an f32", ERFC_SLOPE),
        "ERFC": ("erfc x = e^(-x^2) / (ERFC_SLOPE x + p(s))", erfc(11)),
        "EXP_WIDE": ("The rest are for f32 results, evaluated in f64. As EXP", exp(8, double)),
        "LOG_WIDE": ("As LOG", log(5, double)),
        "SIN_WIDE": ("sin r = r p(r^2)", odd(mp.sin, mp.pi / 2, 6, double)),
        "ATAN_WIDE": ("atan t = t p(t^2)", odd(mp.atan, 1, 10, double)),
    }
    print('"""Coefficients, constant term first. Written by `tools/fit_polynomials.py`: change that, not this."""\n')
    for name, (meaning, value) in tables.items():
        print(f"# {meaning}\n{name} = {value!r}")


if __name__ == "__main__":
    main()
