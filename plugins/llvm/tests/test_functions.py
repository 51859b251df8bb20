"""Transcendentals: their error bound, their special values, and the same bits at every vector length."""

import math as libm

import numpy as np
import pytest

from comp.ir import DTYPES, f32, f64
from comp_llvm.testing import elementwise, single_op, ulp_errors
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


@pytest.mark.parametrize("type", [f32, f64], ids=str)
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


def test_exact_results_are_exact(machine):
    def run(name, *arguments):
        function = elementwise(single_op(math.ops[name]), [f32] * len(arguments), f32, 4, machine)
        return function(*[np.array(argument, np.float32) for argument in arguments]).tolist()

    assert run("exp", [0, -1e9, -np.inf]) == [1, 0, 0]
    assert run("tanh", [20, -np.inf]) == run("erf", [4, -np.inf]) == [1, -1]
    assert run("rsqrt", [1, 4, 64]) == [1, 0.5, 0.125]
    assert run("powf", [3, -2, 10, 4], [2, 5, 4, 0.5]) == [9, -32, 10000, 2]
    assert run("cbrt", [27, -8]) == [3, -2]


def test_the_measure_sees_errors():
    computed = np.array([1 + 2**-22, 0.0, np.nan, np.finfo(np.float32).max], np.float32)
    assert ulp_errors(computed, np.array([1, -0.0, 1, np.inf])).tolist() == [2, np.inf, np.inf, np.inf]
