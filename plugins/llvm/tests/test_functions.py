"""Transcendentals: their error bound, their special values, and the same bits at every vector length."""

import math as libm

import numpy as np
import pytest

from comp.ir import DTYPES, f32, f64
from comp_affine import vector
from comp_llvm.testing import elementwise, single_op, ulp_errors
from comp_std import arith
from comp_std.math import math

UNARY = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "tanh")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "cbrt")},
    "atan": np.arctan,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(libm.erf),
    "erfc": np.vectorize(libm.erfc),
}
BINARY = {"powf": np.power, "atan2": np.arctan2}
both_types = pytest.mark.parametrize("type", [f32, f64], ids=str)


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 3, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, np.pi, 1e9]
    sizes += [np.log(info.max) * 0.99999, np.log(info.tiny), np.log(info.smallest_subnormal)]
    return np.array([*sizes, *(-np.array(sizes))], dtype)


def samples(dtype, seed):
    rng = np.random.default_rng(seed)
    anything = rng.integers(0, 256, 2000 * dtype.itemsize, np.uint8).view(dtype)
    usual = rng.standard_normal(6000) * 2 ** rng.uniform(-6, 8, 6000)
    return np.concatenate([anything[~np.isnan(anything)][:1900], usual.astype(dtype)])


@both_types
@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_within_three_ulp_and_equal_to_scalar_code(name, type, machine):
    dtype = DTYPES[type]
    special = np.meshgrid(*[edges(dtype)] * (1 + (name in BINARY)))
    arguments = [np.concatenate([grid.ravel(), samples(dtype, seed)]) for seed, grid in enumerate(special)]
    precise = np.float64 if type is f32 or name.startswith("erf") else np.longdouble
    exact = (UNARY | BINARY)[name](*[argument.astype(precise) for argument in arguments])
    vector, scalar = (
        elementwise(single_op(math.ops[name]), [type] * len(arguments), type, lanes, machine)(*arguments)
        for lanes in (machine.vector_bytes // dtype.itemsize, 0)
    )
    errors = ulp_errors(vector, exact)
    assert errors.max() <= 3, [a[errors.argmax()] for a in arguments]
    np.testing.assert_array_equal(vector, scalar)


@pytest.mark.parametrize("lanes", [1, 2, 4, 32])
@pytest.mark.parametrize("name", ["exp", "log", "rsqrt", "sin"])
def test_any_vector_length_gives_the_same_bits(name, lanes, machine):
    x = samples(DTYPES[f32], 0)
    results = [elementwise(single_op(math.ops[name]), [f32], f32, n, machine)(x) for n in (lanes, 0)]
    np.testing.assert_array_equal(*results)


@both_types
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_next_to_multiples_of_half_pi(name, type, machine):
    turns = np.concatenate([np.arange(100_000), np.rint(2 ** np.linspace(16, 45, 100_000))])
    x = (turns * np.arctan2(np.longdouble(1), 0)).astype(DTYPES[type])
    computed = elementwise(single_op(math.ops[name]), [type], type, 4, machine)(x)
    assert ulp_errors(computed, UNARY[name](x.astype(np.longdouble))).max() <= 3


@both_types
def test_powers_of_every_size(type, machine):
    rng, info = np.random.default_rng(0), np.finfo(DTYPES[type])
    x = (2 ** rng.uniform(-1, 1, 20_000)).astype(info.dtype)
    y = (rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 1, len(x)) / np.log2(x)).astype(info.dtype)
    computed = elementwise(single_op(math.ops["powf"]), [type] * 2, type, 4, machine)(x, y)
    assert ulp_errors(computed, x.astype(np.longdouble) ** y).max() <= 1.5


@both_types
@pytest.mark.parametrize("exponent", [0, 0.5, -0.5, -1, 1.5, -1.5, -2, 3, 12, -13, 15.5, 32, 33, 0.2, np.inf])
def test_constant_exponents(exponent, type, machine):
    def power(b, lanes, x):
        constant = b.emit(vector.Broadcast, arith.constant(b, exponent, type), type=lanes)
        return b.emit(math.ops["powf"], x, constant)

    x = np.concatenate([edges(DTYPES[type]), samples(DTYPES[type], 0)])
    exact = np.power(x.astype(np.longdouble), np.full(len(x), exponent, x.dtype))
    assert ulp_errors(elementwise(power, [type], type, 4, machine)(x), exact).max() <= 2


@both_types
@pytest.mark.parametrize("lanes", [0, 8])
def test_the_remainder_is_exact(lanes, type, machine):
    dtype = DTYPES[type]
    x, y = (np.concatenate([g.ravel(), samples(dtype, i)]) for i, g in enumerate(np.meshgrid(*[edges(dtype)] * 2)))
    multiples = y * np.rint(2 ** np.linspace(0, np.finfo(dtype).nmant + 3, len(y))).astype(dtype)
    remainder = elementwise(single_op(arith.RemF), [type] * 2, type, lanes, machine)
    for dividend in (x, multiples, np.nextafter(multiples, 0)):
        assert ulp_errors(remainder(dividend, y), np.fmod(dividend, y).astype(np.longdouble)).max() == 0


@both_types
def test_exp_rounds_into_the_subnormals(type, machine):
    info = np.finfo(DTYPES[type])
    x = np.linspace(np.log(info.smallest_subnormal) - 2, np.log(info.tiny) + 2, 5000, dtype=info.dtype)
    exact = np.exp(x.astype(np.longdouble))
    errors = ulp_errors(elementwise(single_op(math.ops["exp"]), [type], type, 4, machine)(x), exact)
    assert errors.max() <= 2.5
    assert errors[exact < info.tiny / 256].max() <= 0.51


@both_types
def test_exact_results_are_exact(type, machine):
    def run(name, *arguments):
        function = elementwise(single_op(math.ops[name]), [type] * len(arguments), type, 4, machine)
        return function(*[np.array(argument, DTYPES[type]) for argument in arguments]).tolist()

    assert run("exp", [0, -1e9, -np.inf]) == [1, 0, 0]
    assert run("tanh", [20, -np.inf]) == run("erf", [6, -np.inf]) == [1, -1]
    assert run("rsqrt", [1, 4, 64]) == [1, 0.5, 0.125]
    assert run("powf", [3, -2, 10, 4], [2, 5, 4, 0.5]) == [9, -32, 10000, 2]
    bases, counts = (grid.ravel() for grid in np.mgrid[1:28, 0:6])
    assert run("powf", bases, counts) == (bases**counts).tolist()
    assert run("exp2", range(-140, 120)) == run("powf", [2] * 260, range(-140, 120)) == [2**n for n in range(-140, 120)]
    assert run("log2", [8, 2**-130]) == [3, -130]
    assert run("log10", [1, 1000, 1e10]) == [0, 3, 10]
    assert run("cbrt", np.arange(-250, 250) ** 3) == list(range(-250, 250))
    eighths = np.array(np.arange(5) * np.pi / 4, DTYPES[type]).tolist()
    assert run("atan2", [0, 1, 1, 1, 0], [1, 1, 0, -1, -1]) == eighths


def test_the_measure_sees_errors():
    computed = np.array([1 + 2**-22, 0.0, np.nan, np.finfo(np.float32).max], np.float32)
    assert ulp_errors(computed, np.array([1, -0.0, 1, np.inf])).tolist() == [2, np.inf, np.inf, np.inf]
