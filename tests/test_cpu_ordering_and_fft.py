"""Sorts, top-k and FFTs on the cpu target, between guard pages, against NumPy."""

import numpy as np
import pytest

import comp

NAMES = {"float32": "f32", "float64": "f64", "int8": "i8", "int32": "i32", "int64": "i64", "uint32": "ui32"}
LENGTHS = [0, 1, 2, 10, 11, 65, 1024, 1025, 5000]


def compiled(text, **options):
    return comp.compile(text, target_pipeline="cpu-guarded", **options)["main"]


def rows(dtype, length, spread):
    values = np.random.default_rng(length).integers(-spread, spread, (3, length))
    return (values / 8 if np.dtype(dtype).kind == "f" else values).astype(dtype)


def sort(elements, comparator, returned, extents="?x?", **options):
    types = [f"tensor<{extents}x{element}>" for element in elements]
    pairs = ", ".join(f"%{side}{i}: tensor<{element}>" for i, element in enumerate(elements) for side in "ab")
    return compiled(
        f"""
    func.func @main({", ".join(f"%x{i}: {type}" for i, type in enumerate(types))}) -> {types[returned]} {{
      %r:{len(types)} = "stablehlo.sort"({", ".join(f"%x{i}" for i in range(len(types)))}) ({{
      ^bb0({pairs}):
        {comparator}
        stablehlo.return %less : tensor<i1>
      }}) {{dimension = 1, is_stable = true}} : ({", ".join(types)}) -> ({", ".join(types)})
      return %r#{returned} : {types[returned]}
    }}""",
        **options,
    )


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


def top_k(dtype, length, k, **options):
    given, kept = (f"tensor<3x{n}x{NAMES[dtype]}>" for n in (length, k))
    return compiled(
        f"""func.func @main(%x: {given}) -> tensor<3x{k}xi32> {{
      %values, %positions = chlo.top_k(%x, k = {k}) : {given} -> ({kept}, tensor<3x{k}xi32>)
      return %positions : tensor<3x{k}xi32>
    }}""",
        **options,
    )


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(("length", "k"), [(1, 1), (7, 7), (100, 3), (5000, 1), (5000, 700)])
def test_top_k(dtype, length, k):
    main = top_k(dtype, length, k)
    for x in (rows(dtype, length, 9), rows(dtype, length, 1 << 40), np.sort(rows(dtype, length, 1000))):
        np.testing.assert_array_equal(main(x), np.argsort(-x, kind="stable")[:, :k])


def long_rows(dtype, shape):
    """Keys that are hard to deal out evenly."""
    rng, places = np.random.default_rng(0), np.indices(shape)[-1]
    kinds = [rng.integers(-(1 << 40), 1 << 40, shape), rng.integers(-2, 2, shape), 0 * places, -places, places % 4096]
    kinds.append(np.where(rng.random(shape) < 0.9, 1 << 33, places))
    return [x.astype(dtype) for x in kinds]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8"])
@pytest.mark.parametrize(("shape", "cores"), [((1, 70_001), 2), ((3, 140_000), 64)])
def test_a_long_sort_is_shared_out(dtype, shape, cores):
    element, extents = NAMES[dtype], "x".join(map(str, shape))
    alone = sort([element], compare("GT", element), 0, extents, cores=cores)
    beside = sort([element, "i32"], compare("LT", element), 1, extents, cores=cores)
    for x in long_rows(dtype, shape):
        np.testing.assert_array_equal(alone(x), np.sort(x)[:, ::-1])
        np.testing.assert_array_equal(beside(x, np.indices(shape, np.int32)[1]), np.argsort(x, kind="stable"))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("k", [1, 300])
def test_a_long_top_k_is_shared_out(dtype, k):
    main = top_k(dtype, 140_001, k, cores=16)
    for x in long_rows(dtype, (3, 140_001)):
        np.testing.assert_array_equal(main(x), np.argsort(-x, kind="stable")[:, :k])


def fft(kind, batch, lengths, part, **options):
    half = (*lengths[:-1], lengths[-1] // 2 + 1)
    signal = [*lengths, part] if "R" in kind else [*lengths, f"complex<{part}>"]
    spectrum = [*(half if "R" in kind else lengths), f"complex<{part}>"]
    given, made = (
        f"tensor<{'x'.join(map(str, [batch, *side]))}>" for side in (signal, spectrum)[:: -1 if kind[0] == "I" else 1]
    )
    text = f"""func.func @main(%x: {given}) -> {made} {{
      %y = stablehlo.fft %x, type = {kind}, length = {list(lengths)} : ({given}) -> {made}
      return %y : {made}
    }}"""
    return compiled(text, **options), half if kind == "IRFFT" else lengths


def noise(kind, shape, part):
    x = np.random.default_rng(0).standard_normal((*shape, 1 + (kind != "RFFT")), np.dtype(f"float{part[1:]}"))
    return x.view(x.dtype if kind == "RFFT" else np.result_type(x, np.complex64))[..., 0]


ROWS = [(1,), (2,), (17,), (64,), (194,), (202,), (1009,), (2048,), (2 * 1009,), (30030,)]
GRIDS = [(3, 2), (12, 15), (101, 20), (1, 32), (5, 6, 40), (300, 4, 1)]


@pytest.mark.parametrize(("part", "tolerance", "batch"), [("f32", 1e-6, "?"), ("f64", 2e-15, 19)])
@pytest.mark.parametrize("kind", ["FFT", "IFFT", "RFFT", "IRFFT"])
@pytest.mark.parametrize("lengths", ROWS + GRIDS, ids=str)
def test_fft(part, tolerance, batch, lengths, kind):
    main, shape = fft(kind, batch, lengths, part)
    for count in (0, 1, 19) if batch == "?" else (batch,):
        x = noise(kind, (count, *shape), part)
        transform = getattr(np.fft, kind.lower() + "n")
        expected = transform(x.astype(np.result_type(x, np.float64)), lengths, range(1, x.ndim))
        assert np.linalg.norm(main(x) - expected) <= tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(("kind", "lengths"), [("FFT", (1 << 16,)), ("RFFT", (96, 200))])
def test_an_fft_has_the_same_bits_for_any_number_of_cores(kind, lengths):
    x = noise(kind, (1, *lengths), "f32")
    assert len({fft(kind, 1, lengths, "f32", cores=cores)[0](x).tobytes() for cores in (1, 64)}) == 1
