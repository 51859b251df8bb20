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
    *(("scatter of elements", [3000]), ("scatter of elements", [50])),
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
