"""`comp bench --profile` accounts for all of a call, and estimates it on more cores."""

import os
import re
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import comp
from comp.hooks import CustomCallSpec, hookimpl
from comp.registry import Registry
from comp.testing import run_comp
from comp_hal_cpu.profile import profile
from comp_vm import threads

CLASSIFIER = str(Path(__file__).parents[1] / "examples/classifier.mlir")
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="measures a second thread")


def test_a_custom_call_has_its_row_and_its_line():
    def nap(call, x):
        time.sleep(0.005)
        return x

    registry = Registry.load()
    registry.add("nap", SimpleNamespace(comp_custom_calls=hookimpl(lambda: [CustomCallSpec("nap", nap)])))
    text = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = stablehlo.custom_call @nap(%x) : (tensor<2xf32>) -> tensor<2xf32>
      %z = stablehlo.negate %y : tensor<2xf32>
      return %z : tensor<2xf32>
    }"""
    measured = profile(comp.compile(text, registry=registry), "main", [np.ones(2, np.float32)], 2, cores=1)
    call, kernel = measured.dispatches
    assert (call.name, call.calls, call.lines[0][-2:]) == ("nap", 1, ":2") and call.seconds > 0.0049
    assert measured.seconds == pytest.approx(call.seconds + kernel.seconds + measured.host_seconds)


@needs_two_cores
def test_the_estimate_ends_the_profile():
    shown = run_comp("bench", CLASSIFIER, "--profile", "--cores", "64", "--seconds", "0")
    assert "ignores memory bandwidth" in shown and "(host)" in shown
    assert re.fullmatch(r"estimated speed-up on 64 cores: \d+\.\dx", shown.splitlines()[-1])


@needs_two_cores
def test_a_replayed_call_and_one_on_many_threads_give_the_same_bits():
    main = comp.compile(Path(CLASSIFIER))["main"]
    rng = np.random.default_rng(0)
    arguments = [rng.normal(size=spec.shape).astype(spec.dtype) for spec in main.parameters]
    wanted = main(*arguments)
    for mode in (threads.replayed, threads.resized):
        with mode(64):
            for _ in range(20):
                np.testing.assert_array_equal(main(*arguments), wanted)


@pytest.mark.parametrize(
    ("flags", "message"), [(["--cores", "2"], "add --profile"), (["--profile", "--cores", "999"], "from 1 to 256")]
)
def test_bad_cores_are_refused(flags, message):
    with pytest.raises(comp.Error, match=message):
        run_comp("bench", CLASSIFIER, *flags)
