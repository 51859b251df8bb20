"""LMHLO files, run in place on the CPU."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import comp
from comp.cli import invoke
from comp.ir import ELEMENT_TYPES, MemRefType

EXAMPLE = Path(__file__).parents[1] / "examples/lmhlo_dot_add.mlir"


def run(op, *arrays):
    a, b, c = (MemRefType(array.shape, ELEMENT_TYPES[array.dtype]) for array in arrays)
    text = f"""func.func @main(%a: {a}, %b: {b}, %c: {c}) {{
      "lmhlo.{op}"(%a, %b, %c) : ({a}, {b}, {c}) -> ()
      return
    }}"""
    comp.compile(text)["main"](*arrays)
    return arrays[2]


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.int64, np.uint8])
@pytest.mark.parametrize("op", ["add", "subtract", "multiply", "maximum", "minimum"])
def test_elementwise(op, dtype):
    a, b = np.random.default_rng(0).integers(-120, 120, (2, 2, 3, 5)).astype(dtype)
    a.flags.writeable = False
    np.testing.assert_array_equal(run(op, a, b, np.ones_like(a)), getattr(np, op)(a, b))


@pytest.mark.parametrize(
    "op, dtype, a, b, expected",
    [
        ("divide", np.int32, [-7, 5, -(2**31), 4], [2, 0, -1, -1], [-3, -1, -(2**31), -4]),
        ("divide", np.uint8, [200, 5], [3, 0], [66, 255]),
        ("divide", np.float64, 1, 8, 0.125),
        ("and", np.int16, [12], [10], [8]),
        ("add", np.bool_, [0, 1, 1], [0, 0, 1], [0, 1, 1]),
        ("add", np.float32, [], [], []),
    ],
)
def test_edges(op, dtype, a, b, expected):
    assert run(op, np.array(a, dtype), np.array(b, dtype), np.zeros_like(a, dtype)).tolist() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_dot_adds_into_its_output(dtype):
    rng = np.random.default_rng(0)
    a, b, c = (rng.integers(-9, 9, shape).astype(dtype) for shape in [(7, 3), (3, 4), (7, 4)])
    np.testing.assert_array_equal(run("dot", a, b, c.copy()), c + a @ b)


def test_the_command_line_shows_the_buffers_afterwards(capsys):
    inputs = [f"--input=2x2xf32={values}" for values in ("1 2 3 4", "5 6 7 8", "1 1 1 1", "0 0 0 0")]
    with pytest.raises(SystemExit, match="0"):
        invoke(["run", str(EXAMPLE), *inputs])
    assert "[20.0 23.0][44.0 51.0]" in capsys.readouterr().out


def test_temporary_buffers():
    row = "memref<100xf32>"
    text = f"""func.func @main(%x: {row}, %out: {row}) {{
      %twice = memref.alloc() : {row}
      %square = memref.alloc() : {row}
      "lmhlo.add"(%x, %x, %twice) : ({row}, {row}, {row}) -> ()
      "lmhlo.multiply"(%x, %x, %square) : ({row}, {row}, {row}) -> ()
      "lmhlo.subtract"(%square, %twice, %out) : ({row}, {row}, {row}) -> ()
      memref.dealloc %twice : {row}
      "lmhlo.terminator"() : () -> ()
    }}"""
    x, out = np.arange(100, dtype=np.float32), np.zeros(100, np.float32)
    comp.compile(text)["main"](x, out)
    np.testing.assert_array_equal(out, x * x - 2 * x)
