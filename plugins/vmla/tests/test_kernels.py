"""The kernels against plain loops over the specification's definitions, and at their edge cases."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from comp_vmla.kernels import KERNELS
from comp_vmla.kernels.elements import cast
from comp_vmla.kernels.table import Body

INT_MIN = -(2**31)
F32, I32 = np.dtype(np.float32), np.dtype(np.int32)


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("name", "dtype", "operands", "expected"),
    [
        ("divide", np.int32, ([7, -7, 7, INT_MIN], [-2, 2, 0, -1]), [-3, -3, -1, INT_MIN]),
        ("divide", np.uint8, ([7], [0]), [255]),
        ("divide", ml_dtypes.int4, ([-8, 3], [-1, 0]), [-8, -1]),
        ("remainder", np.int32, ([7, -7, 7, INT_MIN], [-2, 2, 0, -1]), [1, -1, 7, 0]),
        ("power", np.int8, ([2, -1, -1, 1, 0, 3], [-1, -3, -2, -5, 0, 5]), [0, -1, 1, 1, 1, -13]),
        ("power", np.float32, ([-np.inf, -0.0], 0.5), [np.inf, 0.0]),
        ("shift_left", np.int32, ([1, 1, 1], [31, 32, -1]), [INT_MIN, 0, 0]),
        ("shift_right_logical", ml_dtypes.int4, ([-1, -1], [1, 4]), [7, 0]),
        ("shift_right_arithmetic", np.uint8, ([128, 128, 64], [1, 200, 200]), [192, 255, 0]),
        ("count_leading_zeros", ml_dtypes.uint2, ([0, 1, 2],), [2, 1, 0]),
        ("popcnt", np.int64, ([-1, 5],), [64, 2]),
        ("maximum", np.float16, ([-0.0, 0.0, np.nan], [0.0, -0.0, 1]), [0.0, 0.0, np.nan]),
        ("minimum", np.float32, ([-0.0, 0.0], [0.0, -0.0]), [-0.0, -0.0]),
        ("sign", np.float32, ([-0.0, -3, np.nan],), [-0.0, -1, np.nan]),
        ("round_nearest_afz", np.float32, ([0.49999997, 2.5, -0.5, -0.2, np.inf],), [0, 3, -1, -0.0, np.inf]),
    ],
)
def test_edges_of_arithmetic(name, dtype, operands, expected):
    result = KERNELS[name](*(np.array(operand, dtype) for operand in operands))
    assert result.tobytes() == np.array(expected, dtype).tobytes()


@pytest.mark.parametrize(
    ("dtype", "ascending"),
    [(np.float32, [-np.nan, -np.inf, -0.0, 0.0, np.inf, np.nan]), (ml_dtypes.float8_e4m3fnuz, [np.nan, -240, 0, 240])],
)
def test_total_order(dtype, ascending):
    x = np.array(ascending, dtype)
    assert KERNELS["compare"](x[:-1], x[1:], direction="LT", total_order=True).all()


def test_floats_saturate_into_integers():
    x = np.array([np.nan, np.inf, -1e30, 2.0**63, -2.9], np.float32)
    assert cast(x, np.dtype(np.int64)).tolist() == [0, 2**63 - 1, -(2**63), 2**63 - 1, -2]
    assert cast(x, np.dtype(ml_dtypes.uint4)).tolist() == [0, 15, 0, 15, 0]


def test_narrowing_rounds_once():
    just_above_a_tie = np.array(1 + 2.0**-8 + 2.0**-40)
    assert float(cast(just_above_a_tie, np.dtype(ml_dtypes.bfloat16))) == 1 + 2.0**-7


def test_bitcast_puts_low_bits_first():
    nibbles = KERNELS["bitcast_convert"](np.array([0x4321], np.uint16), dtype=np.dtype(ml_dtypes.uint4))
    assert nibbles.tolist() == [[1, 2, 3, 4]]
    assert KERNELS["bitcast_convert"](nibbles, dtype=np.dtype(np.uint16)).tolist() == [0x4321]


def test_pad_with_every_mix_of_edges():
    for size, low, high, interior in itertools.product(range(4), range(-5, 3), range(-5, 3), range(3)):
        length = low + size + max(size - 1, 0) * interior + high
        if length >= 0:
            places = {low + i * (interior + 1): i for i in range(size)}
            result = KERNELS["pad"](np.arange(size), np.array(-1), low=[low], high=[high], interior=[interior])
            assert result.tolist() == [places.get(i, -1) for i in range(length)]


@pytest.mark.parametrize("length", [0, 1, 2, 5, 16, 37])
def test_sort_is_stable(length):
    keys = np.random.default_rng(length).integers(0, 4, (3, length))
    places = np.broadcast_to(np.arange(length), keys.shape)
    _, order = KERNELS["sort"](Body(lambda a, b, *_: [a < b]), keys, places, dim=-1)
    np.testing.assert_array_equal(order, np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("length", [0, 3, 1500])
def test_reduce_keeps_the_order_of_elements(length):
    last_nonzero = Body(lambda a, b: [np.where(b != 0, b, a)])
    x = np.arange(length, dtype=np.int32) % 700
    (result,) = KERNELS["reduce"](last_nonzero, x, np.array(0, np.int32), dims=[0], dtypes=[I32])
    assert result == (x[-1] if length else 0)


def test_windows_agree_in_either_order_of_folding():
    x, zero = np.random.default_rng(0).integers(-9, 9, (11, 13), np.int32), np.array(0, np.int32)
    window = {"strides": [2, 1], "padding": [(1, -1), (3, 2)], "base_dilations": [1, 2], "window_dilations": [2, 1]}
    doubled, ordered = (
        KERNELS["reduce_window"](body, x, zero, sizes=[3, 7], dtypes=[I32], **window)[0]
        for body in (KERNELS["combiner"](op="add"), Body(lambda a, b: [a + b]))
    )
    assert doubled.shape == (4, 24)
    np.testing.assert_array_equal(doubled, ordered)


def test_a_cumulative_window_may_be_far_larger_than_its_operand():
    x, huge = np.arange(9, dtype=np.float32), 2**40
    window = {"sizes": [huge], "strides": [1], "base_dilations": [1], "window_dilations": [1], "dtypes": [F32]}
    (result,) = KERNELS["reduce_window"](KERNELS["combiner"](op="add"), x, x[0, ...], padding=[(huge - 1, 0)], **window)
    np.testing.assert_array_equal(result, np.cumsum(x))


def test_scatter_applies_updates_in_order_and_drops_those_outside():
    numbers = {"window_dims": [], "dropped_dims": [0], "operand_batching_dims": [], "indices_batching_dims": []}
    indices, updates = np.array([1, 2**64 - 1, 1, 3, 1, 0], np.uint64), np.arange(1, 7, dtype=np.int32)
    append_digit = Body(lambda old, new: [10 * old + new])
    (result,) = KERNELS["scatter"](
        append_digit, np.zeros(3, np.int32), indices, updates, index_map=[0], vector_dim=1, dtypes=[I32], **numbers
    )
    assert result.tolist() == [6, 135, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_long_products_keep_their_digits(dtype):
    tenth, count = np.array(0.1, dtype), 1 << 18
    dims = {"lhs_batch": (), "rhs_batch": (), "lhs_summed": (0,), "rhs_summed": (0,)}
    dot = KERNELS["dot_general"](np.full((count, 2), tenth), np.ones(count, dtype), dtype=tenth.dtype, **dims)
    np.testing.assert_allclose(dot / count, tenth, rtol=32 * np.finfo(dtype).eps)
    layouts = dict.fromkeys(("lhs_layout", "rhs_layout", "result_layout"), (0, 1, 2))
    window = dict.fromkeys(("strides", "base_dilations", "window_dilations"), (1,))
    rest = {"padding": [(0, 0)], "reversed_dims": (), "feature_groups": 1, "batch_groups": 1, "dtype": tenth.dtype}
    ones = np.ones((4096, 1, 1), dtype)
    convolved = KERNELS["convolution"](ones * tenth, ones, **layouts, **window, **rest)
    np.testing.assert_allclose(convolved / 4096, tenth, rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(3, 5), (40, 37)])
def test_a_fold_that_does_not_commute_keeps_its_order(shape):
    """Affine maps compose associatively, and in no other order give the same map."""
    compose = Body(lambda a, b, c, d: [a * c, b * c + d])
    scales, shifts = np.random.default_rng(0).integers(1, 99, (2, *shape), np.int32) | 1
    expected = inits = [np.array(1, I32), np.array(0, I32)]
    for pair in zip(scales.flat, shifts.flat, strict=True):
        expected = compose(*expected, *pair)
    assert KERNELS["reduce"](compose, scales, shifts, *inits, dims=(1, 0), dtypes=[I32] * 2) == expected
    ones = dict.fromkeys(("strides", "base_dilations", "window_dilations"), (1, 1))
    window = {"sizes": shape, "padding": [(0, 0)] * 2, **ones}
    assert KERNELS["reduce_window"](compose, scales, shifts, *inits, **window, dtypes=[I32] * 2) == expected
