"""The kernels of `cpu` against NumPy, at each vector width and number of cores."""

import numpy as np
import pytest
from tests.kernels.cases import CASES, built

import comp
from comp_llvm.testing import runnable_machines

CPUS = [None, *(machine.cpu for machine in runnable_machines()[1:])]
SYMBOLIC = [
    *(("packed", [203]), ("packed", [203, 70, 130]), ("packed by transposing", [75, 70]), ("read in place", [3])),
    *(("perceptron", [203]), ("attention", [2, 101]), ("normalized rows", [203, 101]), ("convolution", [2, 13, 7])),
    *(("times a splat", [203]), ("transpose", [101, 203]), ("scatter of rows", [50, 500])),
    *(("scatter of elements", [3000]), ("scatter of elements", [50]), ("streams in a batch", [203])),
]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("name", CASES)
def test_static(name, cpu):
    g, results, source = built(name)
    g.check(results, comp.compile(source, "cpu", cpu=cpu))


@pytest.mark.parametrize(("name", "dynamic"), SYMBOLIC, ids=str)
def test_symbolic(name, dynamic):
    g, results, source = built(name, dynamic)
    g.check(results, comp.compile(source, "cpu"))


ROUNDING = [
    *("packed", "in slabs", "streamed", "in layers", "long sum, few results", "attention", "convolution"),
    *("split sum", "sum of columns", "long scans", "scatter of rows", "scatter by owners", "sums of segments"),
]


@pytest.mark.parametrize("name", ROUNDING)
def test_the_bits_do_not_depend_on_the_cores_that_are_planned_for(name):
    g, _, source = built(name)
    inputs = [x * g.rng.random(x.shape, x.dtype) if x.dtype.kind == "f" else x for x in g.inputs]
    one, *others = (comp.compile(source, "cpu", cores=cores)["main"](*inputs) for cores in (1, 2, 64))
    for other in others:
        np.testing.assert_equal(other, one)


@pytest.mark.parametrize(("element", "dtype"), [("f32", "f"), ("f64", "d")])
@pytest.mark.parametrize("period", [1.0, -2.0, 1024.0, 0.5, 3.0])
def test_the_remainder_by_a_constant_is_exact(period, element, dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    edges = [0, info.smallest_subnormal, info.max, np.inf, np.nan, period, 4 * period, np.nextafter(period, 0)]
    x = np.concatenate([edges, rng.random(200) * 2.0 ** rng.integers(-8, 60, 200)]).astype(dtype)
    x, kind = np.concatenate([x, -x]), f"tensor<416x{element}>"
    result = comp.compile(f"""func.func @main(%x: {kind}) -> {kind} {{
      %period = stablehlo.constant dense<{period}> : {kind}
      %y = stablehlo.remainder %x, %period : {kind}
      return %y : {kind}
    }}""")["main"](x)
    with np.errstate(invalid="ignore"):
        expected = np.fmod(x, x.dtype.type(period))
    np.testing.assert_array_equal(result, expected)
    assert (np.signbit(result) == np.signbit(expected))[np.isfinite(x)].all()
