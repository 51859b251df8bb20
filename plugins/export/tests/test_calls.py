"""What the functions of a library do with their arguments and results, right and wrong."""

import ctypes
import threading

import numpy as np
import pytest

import comp
from comp_export.testing import Tensor, tensors

SOURCE = """
func.func public @main(%x: tensor<8192xf32> {jax.buffer_donor = true}, %y: tensor<8192xf32>, %at: tensor<i32>)
    -> (tensor<8192xf32>, tensor<8192xf32>) {
  %patch = stablehlo.slice %y [0:2] : (tensor<8192xf32>) -> tensor<2xf32>
  %0 = stablehlo.dynamic_update_slice %x, %patch, %at
    : (tensor<8192xf32>, tensor<2xf32>, tensor<i32>) -> tensor<8192xf32>
  %1 = stablehlo.reverse %y, dims = [0] : tensor<8192xf32>
  return %0, %1 : tensor<8192xf32>, tensor<8192xf32>
}
func.func public @swap(%x: tensor<3xf32>, %y: tensor<3xf32>)
    -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %c = stablehlo.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  return %y, %x, %c, %c : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
}
func.func public @even(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x2xf32>) -> tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %rest = stablehlo.remainder %size, %two : tensor<i32>
  %even = stablehlo.compare EQ, %rest, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%even, %rest, %size)
    {error_message = "100%s {1} leaves {0}, {x} {7}", has_side_effect = true}
    : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()
  %0 = stablehlo.multiply %x, %x : tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}
func.func public @bounded(%x: tensor<?xi8, #stablehlo.bounds<4>>) -> tensor<?xi8, #stablehlo.bounds<4>> {
  %0 = stablehlo.negate %x : tensor<?xi8, #stablehlo.bounds<4>>
  return %0 : tensor<?xi8, #stablehlo.bounds<4>>
}
func.func public @iota(%shape: tensor<1xi64>) -> tensor<?xi32> {
  %0 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi64>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
func.func public @draw() -> tensor<64xf32> {
  %low = stablehlo.constant dense<0.0> : tensor<f32>
  %high = stablehlo.constant dense<1.0> : tensor<f32>
  %shape = stablehlo.constant dense<64> : tensor<1xi64>
  %0 = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
    : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<64xf32>
  return %0 : tensor<64xf32>
}
func.func public @accumulate(%total: tensor<3xf32>, %x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>)
    attributes {func.interface = #func.interface<updated = [0]>} {
  %0 = stablehlo.add %total, %x : tensor<3xf32>
  return %total, %0 : tensor<3xf32>, tensor<3xf32>
}
"""


@pytest.fixture(scope="module")
def library(exported):
    return exported(SOURCE, donate=True)[1]


def floats(*shape, start=0):
    return np.arange(start, start + np.prod(shape), dtype=np.float32).reshape(shape)


def expected_of_main(x, y):
    return np.concatenate([x[:5], y[:2], x[7:]]), y[::-1].copy()


@pytest.mark.parametrize("places", ["--", "ab", "x-", "ax", "yx", "xy"])
def test_results_go_anywhere_even_over_arguments(library, places):
    arrays = {"x": floats(8192), "y": floats(8192, start=9000), "a": floats(8192), "b": floats(8192), "-": None}
    expected, y, at = expected_of_main(arrays["x"], arrays["y"]), arrays["y"].copy(), np.array(5, np.int32)
    results = tensors([arrays[place] for place in places])
    library.call("main", tensors([arrays["x"], arrays["y"], at]), results)
    for place, result, slot, wanted in zip(places, results, library.signatures["main"].results, expected):
        assert place != "-" or result.data != arrays["x"].ctypes.data
        np.testing.assert_array_equal(library.take(result, slot) if place == "-" else arrays[place], wanted)
    assert "y" in places or (arrays["y"] == y).all()


def test_a_donated_argument_is_updated_in_place_unless_it_is_also_another(library):
    x, y, at = floats(8192), floats(8192, start=9000), np.array(5, np.int32)
    out = [np.empty_like(x), np.empty_like(x)]
    library.call("main", tensors([x, x, at]), tensors(out))
    np.testing.assert_array_equal(out, expected_of_main(floats(8192), floats(8192)))
    assert x[5] == 5
    library.call("main", tensors([x, y, at]), tensors(out))
    assert x[5] == 9000


def test_results_that_are_arguments_or_constants_are_the_callers_own(library):
    x, y = floats(3), floats(3, start=10)
    results = tensors([x, y, None, None])
    library.call("swap", tensors([x, y]), results)
    assert (x.tolist(), y.tolist()) == ([10, 11, 12], [0, 1, 2])
    assert results[2].data != results[3].data
    ctypes.memset(results[2].data, 0, 12)
    assert library["swap"](x, y)[2].tolist() == [1, 2, 3]


def test_a_result_can_be_used_again_and_freed_twice(library):
    x, results = floats(4, 2), tensors([None])
    library.call("even", tensors([x]), results)
    address = results[0].data
    x += 1
    library.call("even", tensors([x]), results)
    assert results[0].data == address
    np.testing.assert_array_equal(library.take(results[0], library.signatures["even"].results[0]), x * x)
    assert results[0].data is None
    library.free(results)
    library.free(None)


def test_an_updated_argument_is_written_and_not_returned(library):
    total, x, before = floats(3), floats(3, start=10), floats(3, start=99)
    library.call("accumulate", tensors([total, x]), tensors([before]))
    assert (total.tolist(), before.tolist()) == ([10, 12, 14], [0, 1, 2])


@pytest.mark.parametrize("rows", [0, 2, 100_000])
def test_dynamic_shapes(library, rows):
    np.testing.assert_array_equal(library["even"](floats(rows, 2)), floats(rows, 2) ** 2)
    np.testing.assert_array_equal(library["iota"]([rows]), np.arange(rows))


def test_each_call_draws_new_numbers(library):
    first, second = library["draw"](), library["draw"]()
    assert len({*first, *second}) == 128 and 0.3 < first.mean() < 0.7


X = floats(4, 2)


def given(data, *shape):
    return (Tensor * 1)(Tensor(data, (ctypes.c_int64 * len(shape))(*shape) if shape else None))


@pytest.mark.parametrize(
    ("name", "arguments", "results", "message"),
    [
        ("even", given(X.ctypes.data, 3, 2), given(None), r":\d+:\d+: 100%s 3 leaves 1, \{x\} \{7\}$"),
        ("even", given(X.ctypes.data, 2, 3), given(None), r"0 of @even must be float32\[\?, 2\], got float32\[2, 3\]"),
        ("even", given(X.ctypes.data, -2, 2), given(None), r"got float32\[-2, 2\]"),
        ("even", given(X.ctypes.data, 1 << 62, 2), given(None), "has a size that overflows"),
        ("even", given(X.ctypes.data), given(None), "argument 0 of @even has a dynamic extent, so its shape must be"),
        ("even", given(None, 2, 2), given(None), "has no data"),
        ("even", given(X.ctypes.data + 1, 2, 2), given(None), "is not aligned"),
        ("even", None, given(None), "the arguments of @even are NULL"),
        ("even", tensors([X]), None, "the results of @even are NULL"),
        ("even", tensors([X]), given(X.ctypes.data), "result 0 of @even has a dynamic extent"),
        ("even", tensors([X]), given(X.ctypes.data, 2, 2), r"is float32\[4, 2\], and its buffer is float32\[2, 2\]"),
        ("bounded", given(X.ctypes.data, 5), given(None), "has the extent 5 in dimension 0, above its bound 4"),
    ],
)
def test_a_wrong_call_fails_with_its_cause(library, name, arguments, results, message):
    before = results and results[0].data
    with pytest.raises(comp.Error, match=message):
        library.call(name, arguments, results)
    assert (results and results[0].data) == before
    np.testing.assert_array_equal(X, floats(4, 2))


@pytest.mark.parametrize(("size", "message"), [(1 << 42, "out of memory"), (1 << 62, "overflows"), (-1, "negative")])
def test_an_impossible_size_is_a_failure(library, size, message):
    with pytest.raises(comp.Error, match=message):
        library["iota"]([size])


def test_each_thread_has_its_own_results_and_message(library):
    barrier, seen = threading.Barrier(4), {}

    def work(rows):
        x = floats(50_000 + rows, 2) % 100
        for _ in range(5):
            try:
                outcome = (library["even"](x) == x * x).all()
            except comp.Error:
                outcome = None
        barrier.wait()
        seen[rows] = outcome, library.error().decode().partition("100%s ")[2][:5]

    threads = [threading.Thread(target=work, args=(rows,)) for rows in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == {0: (True, ""), 1: (None, "50001"), 2: (True, ""), 3: (None, "50003")}
