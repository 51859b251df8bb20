"""An op's `result_accuracy` is met or refused."""

import mpmath as mp
import numpy as np
import pytest

import comp
from comp_stablehlo.expand.accuracy import COMPLEX_ULPS, PROMISES, ROUNDED_ULPS

from .functions import FUNCTIONS, compiled, samples, ulps

PROMISED = {op.op_name: promise for op, promise in PROMISES.items()}
ASKABLE = [function for function in FUNCTIONS if function.op in PROMISED]
both_targets = pytest.mark.parametrize("target", ["cpu", "vmla"])


def asking(mode="TOLERANCE", atol=0.0, rtol=0.0, ulps=0):
    return f"atol = {atol:e}, rtol = {rtol:e}, ulps = {ulps}, mode = #stablehlo.result_accuracy_mode<{mode}>"


def test_the_promises_are_the_bounds_that_are_tested():
    assert {function.op: function.bound for function in ASKABLE} == {op: p.ulps for op, p in PROMISED.items()}
    assert max(function.complex_bound or 0 for function in ASKABLE) <= COMPLEX_ULPS


@both_targets
@pytest.mark.parametrize(
    ("type", "accuracy"), [("f32", asking(ulps=1)), ("f64", asking("HIGHEST"))], ids=["f32", "f64"]
)
@pytest.mark.parametrize("function", ASKABLE, ids=lambda function: function.op)
def test_is_met(function, type, accuracy, target):
    x, true = samples(function, type, 150)
    got = compiled(function.op, type, "?", target, accuracy)(x)
    assert (ulps(got, true) <= np.where(abs(got) < np.finfo(x.dtype).tiny, 1, ROUNDED_ULPS)).all()
    corners = np.array([0, -0.0, np.inf, -np.inf, np.nan], x.dtype)
    exact, ordinary = (compiled(function.op, type, 5, "vmla", asked)(corners) for asked in (accuracy, None))
    assert list(map(repr, exact)) == list(map(repr, ordinary))


def test_is_met_where_almost_all_of_an_angle_cancels():
    x = np.array([6381956970095103 * 2.0**797, np.pi / 2, 1e22, np.finfo(float).max])
    with mp.workprec(1300):
        true = [mp.tan(item) for item in x.tolist()]
    assert ulps(compiled("stablehlo.tan", "f64", 4, "cpu", asking(ulps=1))(x), true).max() <= ROUNDED_ULPS


@both_targets
@pytest.mark.parametrize(
    ("op", "type", "accuracy"),
    [
        ("stablehlo.tanh", "f32", asking(rtol=1e-9)),
        ("stablehlo.tanh", "bf16", asking(atol=1e-5)),
        ("stablehlo.exponential", "f64", asking(atol=1e-3)),
        ("stablehlo.log", "complex<f64>", asking(ulps=1)),
    ],
)
def test_is_refused(op, type, accuracy, target):
    with pytest.raises(comp.Error, match="cannot meet its result_accuracy"):
        compiled(op, type, 4, target, accuracy)


def test_a_loose_tolerance_changes_nothing():
    x = np.linspace(-3, 3, 200, dtype=np.float32)
    loose, ordinary = (compiled("stablehlo.tanh", "f32", 200, "cpu", asked)(x) for asked in (asking(atol=1e-5), None))
    assert loose.tobytes() == ordinary.tobytes()
