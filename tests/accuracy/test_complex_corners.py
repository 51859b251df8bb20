"""Zeros, infinities and NaN in complex functions, against the C library's, which NumPy calls."""

import numpy as np
import pytest

from .functions import TYPES, compiled

PARTS = [0.0, -0.0, 0.5, -1, 1, 2, -4, np.inf, -np.inf, np.nan]
GRID = np.array([complex(re, im) for re in PARTS for im in PARTS])


def moved(z, step):
    return np.array([complex(item.real + step, item.imag) for item in z], z.dtype)


def exp(z):
    """StableHLO's own tests give an infinite angle no value."""
    return np.where(np.isinf(z.imag), complex(np.nan, np.nan), np.exp(z))


FUNCTIONS = {
    "stablehlo.sqrt": np.sqrt,
    "stablehlo.exponential": exp,
    "stablehlo.exponential_minus_one": lambda z: np.where(z == 0, z, moved(exp(z), -1)),
    "stablehlo.log": np.log,
    "stablehlo.log_plus_one": lambda z: np.log(moved(z, 1)),
    "stablehlo.sine": np.sin,
    "stablehlo.cosine": np.cos,
    "stablehlo.tan": np.tan,
    "stablehlo.tanh": np.tanh,
    "chlo.sinh": np.sinh,
    "chlo.cosh": np.cosh,
    "chlo.asin": np.arcsin,
    "chlo.acos": np.arccos,
    "chlo.atan": np.arctan,
    "chlo.asinh": np.arcsinh,
    "chlo.acosh": np.arccosh,
    "chlo.atanh": np.arctanh,
}


@pytest.mark.parametrize(("target", "type"), [("cpu", "complex<f32>"), ("vmla", "complex<f64>")])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_follows_annex_g(op, type, target):
    z = GRID.astype(TYPES[type])
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[op](z)
    got = compiled(op, type, len(z), target)(z)
    open_sign = np.isnan(expected) | np.isnan(z) | (np.isinf(z.real) & np.isinf(z.imag))
    for mine, theirs in ((got.real, expected.real), (got.imag, expected.imag)):
        np.testing.assert_allclose(abs(mine), abs(theirs), rtol=2e-6)
        assert z[(np.signbit(mine) != np.signbit(theirs)) & ~open_sign].tolist() == []


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_limits_far_from_the_real_axis(target):
    z = np.array([complex(re, im) for re in (-np.inf, np.nan, 3) for im in (np.inf, -np.inf)])
    assert compiled("stablehlo.tan", "complex<f64>", 6, target)(z).tolist() == [1j, -1j] * 3
    z = np.array([complex(np.inf, np.nan), complex(-np.inf, np.inf), -740])
    assert compiled("stablehlo.logistic", "complex<f64>", 3, target)(z).tolist() == [1, 0, np.exp(-740)]


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_tanh_has_no_value_at_an_infinite_angle_however_large_the_real_part(target):
    z = np.array([complex(30, np.inf), complex(-1e300, -np.inf), complex(30, np.nan)])
    assert np.isnan(compiled("stablehlo.tanh", "complex<f64>", 3, target)(z).view(np.float64)).all()
