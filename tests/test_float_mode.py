"""Results do not depend on the floating-point mode of the thread that compiles, loads or calls."""

import ctypes
import platform
import struct
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import comp

# Where an fenv_t has the control word, and its bits that flush subnormals and round towards zero.
OFFSET, CARELESS = {"x86_64": (28, 0xE040), "aarch64": (0, 0x1C00000)}[platform.machine()]
LIBM = ctypes.CDLL("libm.so.6")
MANY = "tensor<1000000xf32>"
PROGRAM = f"""
func.func @main(%x: {MANY}, %number: tensor<f32>) -> ({MANY}, tensor<f32>, tensor<2xf32>, {MANY}) {{
  %run = stablehlo.multiply %x, %x : {MANY}
  %few = stablehlo.constant dense<[1.0e-40, 0.7]> : tensor<2xf32>
  %tenth = stablehlo.constant dense<0.1> : tensor<2xf32>
  %folded = stablehlo.multiply %few, %tenth : tensor<2xf32>
  %count = stablehlo.iota dim = 0 : {MANY}
  %tiny = stablehlo.constant dense<3.0e-43> : {MANY}
  %small = stablehlo.multiply %count, %tiny : {MANY}
  %loaded = stablehlo.sine %small : {MANY}
  return %run, %number, %folded, %loaded : {MANY}, tensor<f32>, tensor<2xf32>, {MANY}
}}"""


def control_word():
    state = ctypes.create_string_buffer(64)
    LIBM.fegetenv(state)
    return state, struct.unpack_from("<I", state, OFFSET)[0]


@contextmanager
def careless_mode():
    (before, word), (state, _) = control_word(), control_word()
    struct.pack_into("<I", state, OFFSET, word | CARELESS)
    LIBM.fesetenv(state)
    try:
        yield
        assert control_word()[1] & CARELESS == CARELESS
    finally:
        LIBM.fesetenv(before)


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_every_stage_keeps_subnormals_and_rounds_to_nearest(target):
    x = np.geomspace(1e-22, 1e-15, 1_000_000, dtype=np.float32)
    folded = np.float32([1e-40, 0.7]) * np.float32(0.1)
    wanted = x * x, np.float32(1e-40), folded, np.arange(x.size, dtype=np.float32) * np.float32(3e-43)
    with careless_mode():
        main = comp.compile(str(comp.parse(PROGRAM)), target)["main"]
        calls = [main(x, 1e-40) for _ in range(5)]
    for results in calls:
        for got, right in zip(results, wanted, strict=True):
            np.testing.assert_array_equal(got, right)


def test_workers_do_not_inherit_the_mode():
    subprocess.run([sys.executable, __file__], check=True)


if __name__ == "__main__":
    test_every_stage_keeps_subnormals_and_rounds_to_nearest("cpu")
