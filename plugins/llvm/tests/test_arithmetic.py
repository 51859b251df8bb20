"""Exact operations and conversions, against NumPy, ml_dtypes and Python's integers."""

import itertools
import math as numbers

import numpy as np
import pytest

from comp.ir import DTYPES, FLOAT_TYPES, IntegerType, VectorType, bf16, f32, f64, i1, i16, i32, i64
from comp_affine import vector
from comp_llvm.testing import elementwise, single_op
from comp_std import arith, math
from comp_std.integers import signed

NARROW = [type for type in FLOAT_TYPES.values() if type.width < 32]
FLOATS = [0.0, -0.0, 0.5, -0.5, 1.5, -2.5, 0.49999997, 6.0, 1e-40, 3e38, np.inf, -np.inf, np.nan, -np.nan]


def assert_same(actual, expected):
    """Equal, also in the signs of zeros."""
    actual, expected = (np.asarray(array).astype(np.float64) for array in (actual, expected))
    np.testing.assert_array_equal(actual, expected)
    assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(expected)].all()


def every_value(type):
    dtype = DTYPES[type]
    return np.arange(1 << type.width).astype(f"u{dtype.itemsize}").view(dtype)


@pytest.mark.parametrize("type", NARROW, ids=str)
def test_every_narrow_float_extends(type, machine):
    x = every_value(type)
    assert_same(elementwise(single_op(arith.ExtF), [type], f32, 8, machine)(x), x.astype(np.float32))


@pytest.mark.parametrize("type", NARROW, ids=str)
def test_truncation_at_every_tie_and_beside_it(type, machine):
    held = np.unique(every_value(type).astype(np.float64))
    held = held[np.isfinite(held)]
    ties = (held[1:] + held[:-1]) / 2
    beyond = held[-1] * (1 + 2.0 ** -np.arange(13))
    x = np.concatenate([held, ties, beyond, FLOATS]).astype(np.float32)
    x = np.concatenate([x, np.nextafter(x, np.float32(np.inf)), np.nextafter(x, np.float32(-np.inf))])
    x = x[~np.isnan(x)] if type.width < 8 else x  # They have no NaN.
    assert_same(elementwise(single_op(arith.TruncF), [f32], type, 8, machine)(x), x.astype(DTYPES[type]))
    # An f64 that is only just off a tie would land on it by way of f32.
    from_f64 = elementwise(single_op(arith.TruncF), [f64], type, 4, machine)
    np.testing.assert_array_equal(from_f64(np.nextafter(ties, np.inf)).astype(np.float64), held[1:])
    np.testing.assert_array_equal(from_f64(np.nextafter(ties[1:], -np.inf)).astype(np.float64), held[1:-1])


def test_large_integers_round_once_to_narrow_floats(machine):
    tie = 2**62 + 2**54
    x = np.array([tie, tie + 1, -tie - 1, 3], np.int64)
    result = elementwise(single_op(arith.SIToFP), [i64], bf16, 4, machine)(x)
    assert_same(result, [2.0**62, 2.0**62 + 2.0**55, -(2.0**62) - 2.0**55, 3])


@pytest.mark.parametrize("width", [4, 8, 16, 32, 64])
@pytest.mark.parametrize("op", [arith.FPToSI, arith.FPToUI], ids=lambda op: op.op_name)
@pytest.mark.parametrize("source, lanes", [(f32, 8), (f64, 0)], ids=str)
def test_floats_saturate_as_integers(source, lanes, op, width, machine):
    low, high = (-(2 ** (width - 1)), 2 ** (width - 1) - 1) if op is arith.FPToSI else (0, 2**width - 1)
    x = np.array([*FLOATS, low, high, high + 1, low - 1, high * 0.99, low * 0.99], DTYPES[source])
    expected = [0 if v != v else int(min(max(v, low), high)) for v in x.tolist()]
    result = elementwise(single_op(op), [source], IntegerType(width), lanes, machine)(x)
    assert result.astype(np.int64).tolist() == [signed(v, width) for v in expected]


def ieee(choose):
    return lambda a, b: np.nan if a != a or b != b else choose(a, b, key=lambda v: (v, numbers.copysign(1, v)))


@pytest.mark.parametrize("op, reference", [(arith.MaximumF, ieee(max)), (arith.MinimumF, ieee(min))])
@pytest.mark.parametrize("type, lanes", [(f32, 8), (f64, 0), (bf16, 4)], ids=str)
def test_extrema_pass_nan_and_order_zeros(op, reference, type, lanes, machine):
    values = np.array(FLOATS).astype(DTYPES[type])
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    expected = [reference(float(x), float(y)) for x, y in zip(a, b)]
    assert_same(elementwise(single_op(op), [type] * 2, type, lanes, machine)(a, b), expected)
    for bound in (0.0, -0.0, 6.0, np.nan):

        def clamp(b, result, x, bound=bound):
            return b.emit(op, arith.constant(b, bound, result), x)

        expected = [reference(float(x), bound) for x in values]
        assert_same(elementwise(clamp, [type], type, lanes, machine)(values), expected)


@pytest.mark.parametrize(
    "op, reference",
    [
        (math.Floor, np.floor),
        (math.Ceil, np.ceil),
        (math.Trunc, np.trunc),
        (math.RoundEven, np.rint),
        (math.Round, lambda x: np.trunc(x.astype(float) + np.copysign(0.5, x))),
        (math.Sqrt, np.sqrt),
        (math.AbsF, np.abs),
        (arith.NegF, np.negative),
        (arith.RemF, np.fmod),
        (arith.DivF, np.divide),
        (math.CopySign, np.copysign),
    ],
)
def test_exact_float_operations(op, reference, machine):
    arguments = [grid.ravel() for grid in np.meshgrid(*[np.float32(FLOATS)] * len(op.schema.operands))]
    assert_same(elementwise(single_op(op), [f32] * len(arguments), f32, 8, machine)(*arguments), reference(*arguments))


INTEGER_OPS = [op for op in arith.arith.ops.values() if issubclass(op, arith.IntegerBinary)]


@pytest.mark.parametrize("op", INTEGER_OPS, ids=lambda op: op.op_name)
@pytest.mark.parametrize("width, lanes", [(4, 8), (32, 0)])
def test_integer_operations_agree_with_their_folds(op, width, lanes, machine):
    pairs = [(a, b) for a, b in itertools.product(range(-7, 8), repeat=2) if b and not (op.shifts and not 0 < b < 4)]
    type = IntegerType(width)
    a, b = np.array(pairs).T.copy().astype(DTYPES[type])
    expected = [signed(op.compute(op.read(x, width), op.read(y, width)), width) for x, y in pairs]
    assert elementwise(single_op(op), [type] * 2, type, lanes, machine)(a, b).astype(int).tolist() == expected


@pytest.mark.parametrize("lanes", [0, 4])
def test_integer_powers(lanes, machine):
    pairs = list(itertools.product([-3, -1, 0, 1, 2, 7], [-3, -2, 0, 1, 5, 31, 2**31 - 1]))
    expected = [signed(pow(a, b, 2**32), 32) if b >= 0 else a**-b * (abs(a) == 1) for a, b in pairs]
    run = elementwise(single_op(math.IPowI), [i32] * 2, i32, lanes, machine)
    assert run(*np.array(pairs, np.int32).T.copy()).tolist() == expected


def test_booleans_take_a_byte(machine):
    x = np.float32([1, np.nan, 3, -1, 2])
    mask = elementwise(single_op(arith.CmpF, predicate="olt"), [f32] * 2, i1, 16, machine)(x, x[::-1].copy())
    assert mask.view(np.uint8).tolist() == [1, 0, 0, 0, 0]
    assert_same(elementwise(single_op(arith.Select), [i1, f32, f32], f32, 16, machine)(mask, -x, x), [-1, *x[1:]])


def test_an_intrinsic_on_lanes_of_another_type(machine):
    def saturated_halves(b, result, x, y):
        halves = VectorType((2 * result.size,), i16)
        operands = [b.emit(vector.Bitcast, each, type=halves) for each in (x, y)]
        return b.emit(vector.Bitcast, b.emit(vector.Intrinsic, operands, name="sadd.sat", type=halves), type=result)

    x, y = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 64), np.int32)
    expected = np.clip(x.view(np.int16).astype(np.int32) + y.view(np.int16), -(2**15), 2**15 - 1).astype(np.int16)
    np.testing.assert_array_equal(elementwise(saturated_halves, [i32] * 2, i32, 4, machine)(x, y), expected.view("i"))


def test_bf16_arithmetic_keeps_every_nan(machine):
    def scaled(b, result, x):
        wide = b.emit(arith.ExtF, x, type=result.with_element(f32))
        return b.emit(arith.TruncF, b.emit(arith.MulF, wide, arith.constant(b, 1.3, wide.type)), type=result)

    x = every_value(bf16)
    expected = (x.astype(np.float32) * np.float32(1.3)).astype(x.dtype)
    assert_same(elementwise(scaled, [bf16], bf16, 8, machine)(x), expected)
    full_payload = np.array([0x7FFFFFFF, 0x7F800001], np.uint32).view(np.float32)
    assert np.isnan(elementwise(single_op(arith.TruncF), [f32], bf16, 8, machine)(full_payload)).all()
