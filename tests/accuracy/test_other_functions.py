"""Expansions that both targets share, and that are not measured in ULP: two arguments, poles, integers."""

import mpmath as mp
import numpy as np
import pytest

import comp

SPELLING = {"float64": "f64", "complex128": "complex<f64>", "int64": "i64", "uint64": "ui64", "int8": "i8"}
SPELLING |= {"float16": "f16"}
rng = np.random.default_rng(0)
Z, W = rng.normal(0, 2, (2, 40)) + 1j * rng.normal(0, 2, (2, 40))
X = rng.uniform(0.01, 9, 40)


def run(op, *arguments, target="cpu"):
    tensor = f"tensor<{len(arguments[0])}x{SPELLING[arguments[0].dtype.name]}>"
    names = [f"%x{i}" for i in range(len(arguments))]
    source = f"""func.func @main({", ".join(f"{name}: {tensor}" for name in names)}) -> {tensor} {{
      %y = "{op}"({", ".join(names)}) : ({", ".join([tensor] * len(names))}) -> {tensor}
      return %y : {tensor}
    }}"""
    return comp.compile(source, target)["main"](*arguments)


@pytest.mark.parametrize(
    ("op", "true", "arguments"),
    [
        ("chlo.zeta", mp.zeta, (1 + X * X, X[::-1])),
        ("chlo.polygamma", mp.psi, (np.floor(X), X[::-1] - 3)),
        ("chlo.lgamma", lambda x: mp.loggamma(x).real, (-X * X,)),
        ("chlo.digamma", mp.digamma, (-X * X,)),
        ("stablehlo.divide", mp.fdiv, (Z * 1e300, W * 1e300)),
        ("stablehlo.power", mp.power, (Z, W)),
        ("stablehlo.atan2", lambda y, x: -1j * mp.log((x + 1j * y) / mp.sqrt(x * x + y * y)), (Z, W)),
        ("stablehlo.cbrt", mp.cbrt, (Z,)),
        ("stablehlo.rsqrt", lambda z: 1 / mp.sqrt(z), (Z,)),
        ("stablehlo.sign", mp.sign, (Z * 1e-310,)),
        ("stablehlo.logistic", lambda z: 1 / (1 + mp.exp(-z)), (Z,)),
        ("stablehlo.exponential_minus_one", mp.expm1, (Z * 10.0 ** -np.arange(40),)),
        ("chlo.atanh", mp.atanh, (Z * 3.0 ** np.arange(40),)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_agrees_with_mpmath(op, true, arguments):
    with mp.workdps(120):
        expected = [complex(true(*map(mp.mpmathify, point))) for point in np.transpose(arguments).tolist()]
    np.testing.assert_allclose(run(op, *arguments), expected, rtol=2e-13)


def zeta_by_terms(s, q):
    steps = max(0, int(mp.ceil(-q)))
    return mp.fsum((q + k) ** -s for k in range(steps)) + mp.zeta(s, q + steps)


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_zeta_and_polygamma_of_negative_arguments(target):
    starts = [-1e-20, -0.3, -0.5, -1 + 1e-9, -4.5, -7.75, -8.25, -8.5, -9.5, -10.1, -20.9, -100.5, -333.3]
    s, q = (grid.ravel() for grid in np.meshgrid([2.0, 3, 4, 7, 12], starts))
    with mp.workdps(60):
        expected = np.array([float(zeta_by_terms(int(a), mp.mpf(b))) for a, b in zip(s, q, strict=True)])
    np.testing.assert_allclose(run("chlo.zeta", s, q, target=target), expected, rtol=2e-15)
    factors = [(-1) ** int(a) * float(mp.factorial(a - 1)) for a in s]
    np.testing.assert_allclose(run("chlo.polygamma", s - 1, q, target=target), factors * expected, rtol=2e-15)
    far = run("chlo.zeta", np.array([2.0]), np.array([-1e15 - 0.5]), target=target)
    np.testing.assert_allclose(far, np.pi**2 - 1e-15, rtol=1e-15)


def test_poles():
    assert run("chlo.lgamma", np.array([0, -3, np.inf, -np.inf, 1, 2])).tolist() == [np.inf] * 4 + [0, 0]
    np.testing.assert_equal(run("chlo.erf_inv", np.array([1, -1, 1.5, -0.0])), [np.inf, -np.inf, np.nan, -0.0])
    np.testing.assert_equal(run("chlo.zeta", np.array([1, 0.5, 2]), np.array([2, 2, -1.0])), [np.inf, np.nan, np.inf])


def test_next_after():
    x, y = np.meshgrid(*[np.float16([0, -0.0, 6e-8, -6e-8, 1, -65504, np.inf, np.nan])] * 2)
    with np.errstate(all="ignore"):
        np.testing.assert_equal(run("chlo.next_after", x.ravel(), y.ravel()), np.nextafter(x, y).ravel())


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
def test_mulhi(dtype):
    info = np.iinfo(dtype)
    x, y = rng.integers(info.min, info.max, (2, 50), dtype)
    assert run("chlo.mulhi", x, y).tolist() == [a * b >> info.bits for a, b in zip(x.tolist(), y.tolist(), strict=True)]
