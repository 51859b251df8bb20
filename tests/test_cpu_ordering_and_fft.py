"""Sorts, top-k and FFTs on the cpu target, between guard pages, against NumPy."""

import numpy as np
import pytest

import comp

NAMES = {"float32": "f32", "float64": "f64", "int8": "i8", "int32": "i32", "int64": "i64", "uint32": "ui32"}
LENGTHS = [0, 1, 2, 10, 11, 65, 1024, 1025, 5000]


def compiled(text):
    return comp.compile(text, target_pipeline="cpu-guarded")["main"]


def rows(dtype, length, spread):
    values = np.random.default_rng(length).integers(-spread, spread, (3, length))
    return (values / 8 if np.dtype(dtype).kind == "f" else values).astype(dtype)


def sort(elements, comparator, returned):
    types = [f"tensor<?x?x{element}>" for element in elements]
    pairs = ", ".join(f"%{side}{i}: tensor<{element}>" for i, element in enumerate(elements) for side in "ab")
    return compiled(f"""
    func.func @main({", ".join(f"%x{i}: {type}" for i, type in enumerate(types))}) -> {types[returned]} {{
      %r:{len(types)} = "stablehlo.sort"({", ".join(f"%x{i}" for i in range(len(types)))}) ({{
      ^bb0({pairs}):
        {comparator}
        stablehlo.return %less : tensor<i1>
      }}) {{dimension = 1, is_stable = true}} : ({", ".join(types)}) -> ({", ".join(types)})
      return %r#{returned} : {types[returned]}
    }}""")


def compare(direction, element, a="%a0", b="%b0"):
    return f"%less = stablehlo.compare {direction}, {a}, {b} : (tensor<{element}>, tensor<{element}>) -> tensor<i1>"


@pytest.mark.parametrize("dtype", NAMES)
def test_sorts_are_stable(dtype):
    element = NAMES[dtype]
    alone, beside = sort([element], compare("GT", element), 0), sort([element, "i32"], compare("LT", element), 1)
    for length in LENGTHS:
        for spread in (5, 1 << 40):
            x = rows(dtype, length, spread)
            np.testing.assert_array_equal(alone(x), np.sort(x)[:, ::-1])
            np.testing.assert_array_equal(beside(x, np.indices(x.shape, np.int32)[1]), np.argsort(x, kind="stable"))


def test_equal_zeros_keep_their_order():
    x = np.tile(np.float32([0.0, -0.0, 1.0, -0.0, -1.0]), (1, 9))
    assert sort(["f32"], compare("LT", "f32"), 0)(x).tobytes() == x[:, np.argsort(x[0], kind="stable")].tobytes()


def test_any_comparator():
    comparator = """%gap = stablehlo.subtract %b0, %a0 : tensor<i32>
      %zero = stablehlo.constant dense<0> : tensor<i32>
      """ + compare("GT", "i32", "%gap", "%zero")
    main = sort(["i32", "i64"], comparator, 1)
    for length in LENGTHS:
        x = rows("int32", length, 50)
        np.testing.assert_array_equal(main(x, np.indices(x.shape)[1]), np.argsort(x, kind="stable"))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(("length", "k"), [(1, 1), (7, 7), (100, 3), (5000, 1), (5000, 700)])
def test_top_k(dtype, length, k):
    given, kept = (f"tensor<3x{n}x{NAMES[dtype]}>" for n in (length, k))
    main = compiled(f"""func.func @main(%x: {given}) -> tensor<3x{k}xi32> {{
      %values, %positions = chlo.top_k(%x, k = {k}) : {given} -> ({kept}, tensor<3x{k}xi32>)
      return %positions : tensor<3x{k}xi32>
    }}""")
    for x in (rows(dtype, length, 9), rows(dtype, length, 1 << 40), np.sort(rows(dtype, length, 1000))):
        np.testing.assert_array_equal(main(x), np.argsort(-x, kind="stable")[:, :k])


@pytest.mark.parametrize(("part", "tolerance"), [("f32", 1e-6), ("f64", 2e-15)])
@pytest.mark.parametrize(("length", "kind"), [(1, "FFT"), (2048, "IFFT"), (30030, "FFT"), (17, "IFFT"), (1009, "FFT")])
def test_fft(part, tolerance, length, kind):
    type = f"tensor<?x{length}xcomplex<{part}>>"
    main = compiled(f"""func.func @main(%x: {type}) -> {type} {{
      %y = stablehlo.fft %x, type = {kind}, length = [{length}] : ({type}) -> {type}
      return %y : {type}
    }}""")
    for count in (1, 19):
        x = np.random.default_rng(0).standard_normal((count, 2 * length), np.dtype(f"float{part[1:]}"))
        x = x.view(np.result_type(x, np.complex64))
        expected = getattr(np.fft, kind.lower())(x.astype(np.complex128))
        assert np.linalg.norm(main(x) - expected) <= tolerance * np.linalg.norm(expected)
