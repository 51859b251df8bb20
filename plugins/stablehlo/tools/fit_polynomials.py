"""Writes `expand/polynomials.py`: `python fit_polynomials.py > ../src/comp_stablehlo/expand/polynomials.py`.

Each polynomial interpolates its function at Chebyshev points, with the fewest terms that meet the error bound.
"""

import textwrap

import mpmath as mp

mp.mp.dps = 60
F32, F64 = 2.0**-25, 2.0**-54


def erf_over_x(square):
    return mp.erf(mp.sqrt(square)) / mp.sqrt(square)


def scaled_erfc(pivot):
    def function(t):
        x = pivot * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)

    return function


def erf_inv_over_x(w):
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def erf_inv_tail(root):
    return erf_inv_over_x(root * root)


def stirling(inverse_square):
    z = 1 / mp.sqrt(inverse_square)
    return z * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2)


def lgamma_between_zeros(u):
    return mp.euler if abs(u) < 1e-30 else 1 - mp.euler if abs(u - 1) < 1e-30 else mp.loggamma(1 + u) / (u * (u - 1))


def i1e(x):
    return mp.besseli(1, x) * mp.exp(-x)


# The name, what is fitted, the function, its interval, and the relative error.
FITS = (
    ("ERF_F32", "erf(x) / x of x^2", erf_over_x, 0, 1, F32),
    ("ERF_F64", "erf(x) / x of x^2", erf_over_x, 0, 1, F64),
    ("ERFC_F32", "erfc(x) exp(x^2) (1 + 2x) of (x - 2) / (x + 2)", scaled_erfc(2), -1, 0.7, F32),
    ("ERFC_F64", "erfc(x) exp(x^2) (1 + 2x) of (x - 4) / (x + 4)", scaled_erfc(4), -1, 0.75, F64),
    ("ERF_INV_F32", "erf_inv(x) / x of w = -log(1 - x^2)", erf_inv_over_x, 0, 5, F32),
    ("ERF_INV_TAIL_F32", "erf_inv(x) / x of sqrt(w)", erf_inv_tail, 2.125, 4.125, F32),
    ("ERF_INV_F64", "erf_inv(x) / x of w", erf_inv_over_x, 0, 5, F64),
    ("ERF_INV_TAIL_F64", "erf_inv(x) / x of sqrt(w)", erf_inv_tail, 2.125, 6.125, F64),
    ("LGAMMA", "lgamma(1 + u) / (u (u - 1)) of u", lgamma_between_zeros, 0, 2, F64),
    ("STIRLING", "z times the error of Stirling's formula, of 1 / z^2", stirling, 0, 0.125, 16 * F64),
    ("I1E", "bessel_i1e(x) (1 + x) / x of x", lambda x: i1e(x) * (1 + x) / x, 0, 8, F64),
    ("I1E_TAIL", "bessel_i1e(x) sqrt(x) of 1 / x", lambda r: i1e(1 / r) / mp.sqrt(r), 0, 0.125, F64),
)


def two_floats(number):
    return float(number), float(number - float(number))


def pieces_of_two_over_pi():
    with mp.workprec(1400):
        return [int(mp.ldexp(2 / mp.pi, 24 * k)) % 2**24 for k in range(1, 52)]


CONSTANTS = (
    ("BERNOULLI", "the Bernoulli numbers B2, B4, ...", [float(mp.bernoulli(2 * k)) for k in range(1, 15)]),
    ("LOG_2", "log(2) as a sum", two_floats(mp.log(2))),
    ("HALF_PI", "pi / 2 as a sum", two_floats(mp.pi / 2)),
    ("TWO_OVER_PI", "the digits of 2 / pi in base 2^24", pieces_of_two_over_pi()),
)


def listed(numbers):
    return textwrap.fill(", ".join(map(repr, numbers)) + ",", 120, initial_indent="    ", subsequent_indent="    ")


def fit(function, low, high, bound):
    center, radius = (low + high) / 2, (high - low) / 2
    checks = [(t, function(center + t)) for t in (radius * mp.cos(mp.pi * (k + 0.3) / 61) for k in range(61))]
    for terms in range(4, 60):
        coefficients = mp.chebyfit(lambda t: function(center + t), [-radius, radius], terms)
        if all(abs(mp.polyval(coefficients, t) / value - 1) < bound for t, value in checks):
            return center, [float(coefficient) for coefficient in coefficients]
    raise ArithmeticError("no polynomial is good enough")


if __name__ == "__main__":
    print('"""Written by `tools/fit_polynomials.py`. A polynomial is a center c and coefficients in x - c, falling."""')
    print("\n# fmt: off")
    for name, what, numbers in CONSTANTS:
        print(f"# {what}\n{name} = (\n{listed(numbers)}\n)")
    for name, what, *problem in FITS:
        center, coefficients = fit(*problem)
        print(f"# {what}\n{name} = {center!r}, (\n{listed(coefficients)}\n)")
