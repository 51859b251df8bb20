import os
import random

import ml_dtypes
import numpy as np
import pytest

import comp
from comp.files.arguments import format_array, parse_literal, read_arguments
from comp.program import ArraySpec

LITERALS = {
    "2x2xf32=1 2 3 4": np.float32([[1, 2], [3, 4]]),
    "2x2xi8=[1, -2][3, 0x10]": np.int8([[1, -2], [3, 16]]),
    "\ufeff3xf64=\t0.1 -inf\r\n1e-320\r\n": np.float64([0.1, -np.inf, 1e-320]),
    "2x3xui64=18446744073709551615": np.full((2, 3), 2**64 - 1, np.uint64),
    "i32=-7": np.array(-7, np.int32),
    "2xi1=true 0": np.array([True, False]),
    "2xbf16=1.5 -2": np.array([1.5, -2], ml_dtypes.bfloat16),
    "2xi4=-8 7": np.array([-8, 7], ml_dtypes.int4),
    "1xcomplex<f32>=1-2j": np.complex64([1 - 2j]),
    "0x3xf32": np.zeros((0, 3), np.float32),
    "2xf16": np.zeros(2, np.float16),
}


@pytest.mark.parametrize("text", LITERALS)
def test_literals_read_and_print(text):
    np.testing.assert_array_equal(parse_literal(text), LITERALS[text], strict=True)
    np.testing.assert_array_equal(parse_literal(format_array(LITERALS[text])), LITERALS[text], strict=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x2xf32=1 2 3", "needs 4 values, got 3"),
        ("2xf33=1 2", "unknown element type 'f33'"),
        ("i8=128", "128 does not fit the type i8"),
        ("ui4=-1", "does not fit"),
        ("f16=1e6", "does not fit"),
        ("i32=1.5", "'1.5' is not a value of the type i32"),
        ("weights.bin", "cannot read the input 'weights.bin'"),
        ("1x" * 65 + "f32", "rank 65"),
        ("999999999x999999999xf32=1", "not enough memory"),
    ],
)
def test_bad_literals(text, message):
    with pytest.raises(comp.Error, match=message):
        parse_literal(text)


def test_mutated_literals_are_read_or_refused():
    """`COMP_FUZZ=100000` makes this the full run."""
    rng, outcomes = random.Random(0), set()
    pieces = [*"x=[]-+.,e0 9j\n\0é٣_<@", "nan", "inf", "f8E8M0FNU", "f4E2M1FN", "ui2", "index", "9" * 17, "9" * 5000]
    for _ in range(int(os.environ.get("COMP_FUZZ", 2000))):
        text = rng.choice(list(LITERALS))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) * rng.randint(0, 1) + text[at + rng.choice([0, 1, 4]) :]
        try:
            outcomes.add(type(read_arguments([text], [ArraySpec((2,), np.dtype("f4"))])[0]))
        except comp.Error:
            outcomes.add(comp.Error)
    assert outcomes == {np.ndarray, comp.Error}


def test_files_and_random_fill_the_parameters_in_order(tmp_path):
    half = np.array([1, 2], ml_dtypes.bfloat16)
    np.save(tmp_path / "half.npy", half)
    np.savez(tmp_path / "named.npz", b=np.int32(2), a=np.int32(1))
    scalars = [ArraySpec((), np.dtype("i4"), name) for name in "abc"]
    parameters = [ArraySpec((2,), half.dtype), *scalars, *[ArraySpec((None, 3), np.dtype("f4"))] * 2]
    specs = [f"@{tmp_path}/half.npy", f"{tmp_path}/named.npz", "3", "random"]
    first, a, b, c, x, y = read_arguments(specs, parameters)
    np.testing.assert_array_equal(first, half, strict=True)
    assert (a, b, c) == (1, 2, 3)
    assert x.shape == y.shape == (4, 3)
    assert not np.array_equal(x, y)


def test_numbered_arrays_go_by_number(tmp_path):
    np.savez(tmp_path / "a.npz", **{f"in{i}": i for i in sorted(range(12), key=str)})
    assert read_arguments([f"{tmp_path}/a.npz"], [ArraySpec((), np.dtype("i8"))] * 12) == list(range(12))


@pytest.mark.parametrize("content", [b"", b"1 2 3", b"PK\x03\x04 cut short", b"\x93NUMPY\x01\x00\x05\x00{'a':"])
def test_a_file_that_is_not_numpys(tmp_path, content):
    (tmp_path / "x.npy").write_bytes(content)
    with pytest.raises(comp.Error, match="x.npy is not a NumPy file"):
        read_arguments([f"{tmp_path}/x.npy"], [])
