import os
import random

import ml_dtypes
import numpy as np
import pytest

import comp
from comp.files.arguments import format_array, parse_literal, read_arguments
from comp.files.arrays import write_arrays
from comp.ir import ELEMENT_TYPES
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
    "2x1x2xi8=[[[1, 2]], [[3, 4]]]": np.int8([[[1, 2]], [[3, 4]]]),
    "2x2x2xi8=[1 2][3 4][5 6][7 8]": np.arange(1, 9, dtype="i1").reshape(2, 2, 2),
    "2x2xi8=[1 2 3 4]": np.int8([[1, 2], [3, 4]]),
    "1x2xi8=[1 2]": np.int8([[1, 2]]),
    "2x3xi8=1 2 3\n4 5 6": np.int8([[1, 2, 3], [4, 5, 6]]),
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
        ("2x3xf32=[[1,2],[3,4],[5,6]]", "its brackets make it 3x2xf32"),
        ("2x3xf32=[1 2][3 4][5 6]", "its brackets make it 3x2xf32"),
        ("2x3x2xf32=[1 2 3][4 5 6][1 2 3][4 5 6]", "its brackets make it 4x3xf32"),
        ("2x1xf32=[[1 2]]", "its brackets make it 1x2xf32"),
        ("4xf32=[1 2][3 4]", "its brackets make it 2x2xf32"),
        ("4xf32=[]", "its brackets make it 0xf32"),
        ("2x2xf32=[1][2 3 4]", "hold 1 items, and then 3"),
        ("2x2xf32=[[1 2] 3 4]", "values beside its brackets"),
        ("2x2xf32=[[1 2][3 4]", "do not pair up"),
        ("2xf32=1 2]", "do not pair up"),
        ("2x3xf32=1 2\n3 4\n5 6", "its lines make it 3x2xf32"),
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


@pytest.mark.parametrize(
    ("text", "shape", "values"),
    [
        ("NaN,2", (2,), np.float32([np.nan, 2])),
        ("Infinity -Inf", (2,), np.float32([np.inf, -np.inf])),
        ("True, False", (2,), np.array([True, False])),
        ("(1+2j)", (), np.array(1 + 2j, np.complex64)),
        ("[[1, 2], [3, 4], [5, 6]]", (None, 2), np.float32([[1, 2], [3, 4], [5, 6]])),
    ],
)
def test_a_literal_takes_the_type_of_its_argument(text, shape, values):
    np.testing.assert_array_equal(parse_literal(text, ArraySpec(shape, values.dtype)), values, strict=True)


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


def scalars(folder, names, *inputs):
    """Each input is a literal, or the contents of an .npz file."""
    specs = [given if isinstance(given, str) else f"{folder}/{i}.npz" for i, given in enumerate(inputs)]
    for spec, given in zip(specs, inputs, strict=True):
        if spec is not given:
            np.savez(spec, **given)
    return read_arguments(specs, [ArraySpec((), np.dtype("i8"), name) for name in names])


@pytest.mark.parametrize(
    ("names", "inputs"),
    [
        ("xyz", [{"z": 2}, {"y": 1, "x": 0}]),
        ("xyz", ["1", {"z": 2, "x": 0}]),
        ("xyz", [{"y": 1}, "0", "2"]),
        ("xyz", [{"arg2": 2, "x": 0}, "1"]),
        (["p['x']", "p['w']", "x2"], [{"w": 1, "x2": 2, "p.x": 0}]),
        (["s.a['l'][0]", "s.a['l'][1]", "s.b"], [{"b": 2, "l/1": 1, "s.a['l'][0]": 0}]),
        (["w", "p['w']", "q['w']"], [{"q.w": 2, "p.w": 1, "w": 0}]),
        ([None] * 3, [{"in1": 1}, {"in2": 2, "in0": 0}]),
        ([None] * 3, [{"in1": 1, "in0": 0}, {"in0": 2}]),
        ([None] * 3, [{"arg3": 2, "arg2": 1, "arg1": 0}]),
        ([None] * 3, [{"c": 0, "b": 1, "a": 2}]),
        ("xyz", ["0", {"arr_1": 2, "arr_0": 1}]),
    ],
)
def test_arrays_go_where_their_names_say(tmp_path, names, inputs):
    assert scalars(tmp_path, names, *inputs) == [0, 1, 2]


@pytest.mark.parametrize(
    ("names", "inputs", "message"),
    [
        ("xw", [{"w": 1, "X": 0}], "'X' in .*0.npz is not the name of an argument"),
        ("xw", [{"w": 1, "other": 0}], "'other' in"),
        ("xw", [{"W": 1}, {"X": 0}], "'W' in"),
        (["input_ids", "attention_mask"], [{"mask": 1, "ids": 0}], "'mask' in"),
        (["bias", "weight"], [{"wieght": 1, "biases": 0}], "did you mean 'weight'"),
        (["p['w']", "q['w']"], [{"w": 1}, "0"], "could mean argument 0 .* or 1"),
        ("xw", [{"w": 1}, {"w": 0}], "w is given twice"),
        ("xw", [{"w": 1, "x": 0}, "i64=2"], "takes 2 inputs .*, got 3"),
    ],
)
def test_names_that_leave_a_doubt_are_refused(tmp_path, names, inputs, message):
    with pytest.raises(comp.Error, match=message):
        scalars(tmp_path, names, *inputs)


def test_names_that_say_nothing_keep_the_files_order_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="the file's order"):
        assert scalars(tmp_path, "xw", {"b": 0, "a": 1}) == [0, 1]


def test_random_fills_what_no_file_names(tmp_path):
    x, y, z = scalars(tmp_path, "xyz", "random", {"y": 7})
    assert y == 7
    assert {int(x), int(z)} <= {0, 1}


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_every_element_type_is_read_back_from_us_and_from_numpy(tmp_path, suffix):
    ours, theirs = tmp_path / f"ours.{suffix}", tmp_path / f"theirs.{suffix}"
    for dtype in ELEMENT_TYPES:
        array = np.ones((2, 3)).astype(dtype).T
        write_arrays(ours, {"out0": array})
        (np.save if suffix == "npy" else np.savez_compressed)(theirs, array)
        with ours.open("rb") as file:
            loaded = np.load(file)
            assert (loaded if suffix == "npy" else loaded["out0"]).shape == (3, 2)
        for read in read_arguments([str(ours), str(theirs)], [ArraySpec((3, 2), dtype)] * 2):
            np.testing.assert_array_equal(read, array, strict=True)


def test_plain_bytes_never_become_a_type_that_numpy_names(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(2, ml_dtypes.bfloat16))
    assert read_arguments([f"{tmp_path}/x.npy"], [ArraySpec((2,), np.dtype("f2"))])[0].dtype == "V2"


@pytest.mark.parametrize("content", [b"", b"1 2 3", b"PK\x03\x04 cut short", b"\x93NUMPY\x01\x00\x05\x00{'a':"])
def test_a_file_that_is_not_numpys(tmp_path, content):
    (tmp_path / "x.npy").write_bytes(content)
    with pytest.raises(comp.Error, match="x.npy is not a NumPy file"):
        read_arguments([f"{tmp_path}/x.npy"], [])
