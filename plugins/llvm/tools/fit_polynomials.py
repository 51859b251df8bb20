"""Fit the polynomials of `comp_llvm.numerics`, and print the module that holds them. Needs mpmath and SciPy.

    python plugins/llvm/tools/fit_polynomials.py | ruff format - > plugins/llvm/src/comp_llvm/numerics/coefficients.py

Each fit minimises the largest relative error of the final result on a grid, as a linear program. Coefficients
are rounded to their format one at a time, and the rest refitted to make up for it.
"""

from collections.abc import Callable, Sequence
from functools import partial

import mpmath as mp
import numpy as np
from scipy.optimize import linprog

mp.mp.dps = 50
Function = Callable[[mp.mpf], mp.mpf]

POINTS = 400
REDUCED = mp.log(2) / 2 * 1.0005  # The reduction's own rounding can overshoot a little.
QUARTER_TURN = {"float": mp.pi / 4 * 1.06, "double": mp.pi / 4 * 1.0005}  # The same, for the largest arguments.
ERF_END, ERFC_END = {"float": 4.0, "double": 6.0}, {"float": 10.25, "double": 27.25}
ERFC_PIVOT, ERFC_CENTER = {"float": 2.5, "double": 3.5}, {"float": 0.0, "double": 0.375}
ERFC_SLOPE = {"float": float(np.float32(np.pi**0.5)), "double": np.pi**0.5}
ROUND = {"float": lambda x: float(np.float32(x)), "double": float}


def fit(
    target: Function, weight: Function, ends: tuple[float, float], terms: int, type: str, fixed: Sequence[float] = ()
) -> tuple[float, ...]:
    """Coefficients of p, starting with `fixed`, that minimise the largest |weight(x) * (target(x) - p(x))|."""
    low, high = ends
    grid = [low + (high - low) * (1 - mp.cos(mp.pi * (i + 0.5) / POINTS)) / 2 for i in range(POINTS)]
    values, weights = [target(x) for x in grid], [weight(x) for x in grid]
    found = [mp.mpf(c) for c in (*fixed, *[0] * (terms - len(fixed)))]
    # Powers are too nearly dependent for floats. With the highest first, one basis serves any tail of them.
    q, r = mp.qr(mp.matrix([[w * x**k for k in range(terms)][::-1] for x, w in zip(grid, weights)]), "skinny")
    basis, ones = np.array(q.tolist(), float), np.ones((POINTS, 1))

    def refine(first: int) -> None:
        misses = np.array([float(w * (v - mp.polyval(found[::-1], x))) for x, v, w in zip(grid, values, weights)])
        scale, free = abs(misses).max(), terms - first
        rows = np.block([[basis[:, :free], -ones], [-basis[:, :free], -ones]])
        solution = linprog([0] * free + [1], rows, np.concatenate([misses, -misses]) / scale, bounds=(None, None)).x
        for k, step in enumerate(mp.mp.U_solve(r[:free, :free], mp.matrix(solution[:-1].tolist()))):
            found[terms - 1 - k] += step * scale

    for _ in range(3):
        refine(len(fixed))
    for position in range(len(fixed), terms):
        refine(position)
        found[position] = mp.mpf(ROUND[type](found[position]))
    return tuple(map(float, found))


def exp(terms: int, type: str) -> tuple[float, ...]:
    return fit(mp.exp, lambda r: mp.exp(-r), (-REDUCED, REDUCED), terms, type, [1])


def expm1(terms: int, type: str) -> tuple[float, ...]:
    return fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), (-REDUCED, REDUCED), terms, type)


def log(terms: int, type: str) -> tuple[float, ...]:
    return fit(lambda z: (2 * mp.atanh(z**0.5) / z**0.5 - 2) / z, lambda z: z / 2, (0, 0.04), terms, type)


def log_tail(terms: int, type: str) -> tuple[float, ...]:
    tail: Function = lambda z: (2 * mp.atanh(z**0.5) / z**0.5 - 2 - 2 * z / 3) / z**2  # noqa: E731
    return fit(tail, lambda z: z * z / 2, (0, 0.04), terms, type)


def odd(function: Function, end: float, terms: int, type: str) -> tuple[float, ...]:
    """function(r) = r p(r * r)"""
    return fit(lambda z: function(z**0.5) / z**0.5, lambda z: z**0.5 / function(z**0.5), (0, end**2), terms, type, [1])


def cos(terms: int, type: str) -> tuple[float, ...]:
    ends = 0, QUARTER_TURN[type] ** 2
    return fit(lambda z: mp.cos(z**0.5), lambda z: 1 / mp.cos(z**0.5), ends, terms + 2, type, [1, -0.5])[2:]


def erf(terms: int, type: str) -> tuple[float, ...]:
    weight: Function = lambda x: x * mp.erfc(x) / mp.erf(x)  # noqa: E731
    return fit(lambda x: mp.log(mp.erfc(x)) / x + 1, weight, (0, ERF_END[type]), terms, type)


def erfc(terms: int, type: str) -> tuple[float, ...]:
    def argument(s: mp.mpf) -> mp.mpf:
        return ERFC_PIVOT[type] * s / (1 - s)

    def scaled(s: mp.mpf) -> mp.mpf:
        return mp.erfc(argument(s)) * mp.exp(argument(s) ** 2)

    def curve(s: mp.mpf) -> mp.mpf:
        return (1 / scaled(s) - ERFC_SLOPE[type] * argument(s) - 1) / s

    c = ERFC_CENTER[type]
    ends = -c, ERFC_END[type] / (ERFC_END[type] + ERFC_PIVOT[type]) - c
    return fit(lambda t: curve(t + c), lambda t: (t + c) * scaled(t + c), ends, terms, type)


def half_pi(parts: int, type: str) -> tuple[float, ...]:
    found: list[float] = []
    for _ in range(parts):
        found.append(ROUND[type](mp.pi / 2 - mp.fsum(found)))
    return tuple(found)


def both(make: Callable[[int, str], tuple[float, ...]], single: int, double: int) -> dict[str, tuple[float, ...]]:
    return {"float": make(single, "float"), "double": make(double, "double")}


def main() -> None:
    tables = {
        "EXP": ("e^r = p(r)", both(exp, 6, 12)),
        "EXPM1": ("e^r - 1 = r + r^2 p(r)", both(expm1, 5, 11)),
        "TANH": ("tanh r = r p(r^2)", both(partial(odd, mp.tanh, REDUCED / 2), 3, 7)),
        "LOG": ("2 atanh s = 2 s + s^3 p(s^2)", both(log, 3, 8)),
        "LOG_TAIL": ("2 atanh s = 2 s + 2 s^3 / 3 + s^5 p(s^2)", both(log_tail, 3, 8)),
        "LN_2": ("More digits than two floats hold", mp.nstr(mp.log(2), 40)),
        "LN_10": ("Likewise", mp.nstr(mp.log(10), 40)),
        "INVERSE_CBRT": ("m^(-1/3) is about p(m)", fit(lambda m: 1 / mp.cbrt(m), mp.cbrt, (0.75, 1.5), 5, "float")),
        "HALF_PI": ("pi / 2 as a sum", both(half_pi, 3, 3)),
        "SIN": ("sin r = r + r^3 p(r^2)", both(lambda n, type: odd(mp.sin, QUARTER_TURN[type], n + 1, type)[1:], 3, 6)),
        "COS": ("cos r = 1 - r^2 / 2 + r^4 p(r^2)", both(cos, 3, 6)),
        "ATAN": ("atan t = t + t^3 p(t^2)", both(lambda n, type: odd(mp.atan, 1, n + 1, type)[1:], 9, 20)),
        "ERF_END": ("From here erf rounds to 1", ERF_END),
        "ERF": ("log(erfc x) = x p(x) - x", both(erf, 8, 24)),
        "ERFC_END": ("From here erfc rounds to 0", ERFC_END),
        "ERFC_PIVOT": ("s = x / (x + ERFC_PIVOT)", ERFC_PIVOT),
        "ERFC_SLOPE": ("The square root of pi", ERFC_SLOPE),
        "ERFC_CENTER": ("Keeps the terms of a long polynomial from cancelling", ERFC_CENTER),
        "ERFC": ("erfc x = e^(-x^2) / (ERFC_SLOPE x + 1 + s p(s - ERFC_CENTER))", both(erfc, 10, 25)),
    }
    print('"""Coefficients, constant term first. Written by `tools/fit_polynomials.py`: change that, not this."""\n')
    for name, (meaning, value) in tables.items():
        print(f"# {meaning}\n{name} = {value!r}")


if __name__ == "__main__":
    main()
