"""Products with narrow constant weights, in the forms that quantized files have, against NumPy."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from tests.kernels.formulas import module_of
from tests.kernels.scheduling import scheduled, schedules

import comp
from comp.ir import f32, i32
from comp_llvm.testing import runnable_machines
from comp_stablehlo import tensors as t

RNG = np.random.default_rng(0)
CPUS = [None, *(machine.cpu for machine in runnable_machines()[1:])]


def numbers(low, high, *shape, dtype="b"):
    return RNG.integers(low, high, shape).astype(dtype)


def scales(*shape, dtype="f"):
    return RNG.uniform(0.5, 2, shape).astype(dtype).astype("f")


def grouped(q, scale=None, zero=None, bias=None):
    """Both as a formula and as an array; `q` is columns by groups by members."""

    def formula(c):
        value = c(q).to(f32) if c is t.constant else q.astype("f")
        value = value if zero is None else value - c(zero)
        value = value if scale is None else value * c(scale)
        return (value if bias is None else value + c(bias)).reshape([len(q), q[0].size])

    return lambda: formula(t.constant), formula(np.asarray)


def nibbles_with_zero_points(n, k):
    pairs, zero, scale = (
        numbers(0, 256, n, k // 64, 32, dtype="B"),
        numbers(0, 16, n, k // 64, 1, dtype="B"),
        scales(n, k // 64, 1),
    )

    def formula():
        both = t.stack([t.constant(pairs) & 15, t.constant(pairs) >> 4], -1).reshape([n, k // 64, 64])
        return ((both.to(i32) - t.constant(zero).to(i32)).to(f32) * t.constant(scale)).reshape([n, k])

    both = np.stack([pairs & 15, pairs >> 4], -1).reshape(n, k // 64, 64)
    return formula, ((both.astype("i") - zero) * scale).astype("f").reshape(n, k)


def floats(dtype, n, k):
    weights = RNG.standard_normal((n, k)).astype(dtype)
    return lambda: t.constant(weights).to(f32), weights.astype("f")


WEIGHTS = {
    "f16": floats(np.float16, 80, 96),
    "bf16, ragged": floats(bfloat16, 37, 101),
    "bytes": grouped(numbers(-128, 128, 64, 1, 96)),
    "a scale for each column": grouped(numbers(-128, 128, 50, 1, 128), scales(50, 1, 1)),
    "half scales": grouped(numbers(-127, 128, 96, 4, 32), scales(96, 4, 1, dtype=bfloat16)),
    "an odd number of groups": grouped(numbers(-8, 8, 48, 3, 32), scales(48, 3, 1, dtype=bfloat16)),
    "nibbles": grouped(numbers(-8, 8, 112, 40, 32), scales(112, 40, 1, dtype=bfloat16)),
    "unsigned with zeros": grouped(
        numbers(0, 256, 33, 2, 64, dtype="B"), scales(33, 2, 1), numbers(0, 256, 33, 2, 1, dtype="f")
    ),
    "with a bias": grouped(numbers(0, 16, 32, 4, 32), scales(32, 4, 1), np.float32([8]), scales(32, 4, 1)),
    "short groups": grouped(numbers(-8, 8, 32, 8, 16), scales(32, 8, 1)),
    "packed nibbles": nibbles_with_zero_points(48, 128),
}


def product(name, rows, rounds):
    """The rows are bytes times a scale for each 32 if `rounds`. The second result looks rows of the weights up."""
    formula, weights = WEIGHTS[name]
    k = weights.shape[1]
    inputs = [numbers(-128, 128, 11, k // 32, 32), scales(11, k // 32, 1)] if rounds else [scales(11, k)]
    inputs.append(np.int32([3, 0, 31]))

    def main(*given):
        x = (given[0].to(f32) * given[1]).reshape([given[0].shape[0], k]) if rounds else given[0]
        w = formula()
        return x @ w.mT, t.take(w, given[-1], 0)

    module = module_of(main, *[(x, (rows,)) for x in inputs[:-1]], inputs[-1])
    x = (inputs[0] * inputs[1].astype("d")).reshape(11, k) if rounds else inputs[0].astype("d")
    return module, inputs, x, weights


FORMS = [(name, rounds) for name in WEIGHTS for rounds in (False, True) if not rounds or "f16" not in name]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("name", "rounds"), FORMS)
def test_results(name, rounds, cpu):
    module, inputs, x, weights = product(name, -1 if cpu is None else 11, rounds)
    main = comp.compile(module, cpu=cpu)["main"]
    for count in (11, 1, 0) if cpu is None else (11,):
        result, looked_up = main(*(each[:count] for each in inputs[:-1]), inputs[-1])
        bound = 1e-6 * abs(x[:count]) @ (abs(weights.T) + abs(weights).max())
        assert result.shape == bound.shape and np.all(abs(result - x[:count] @ weights.T) <= bound)
        np.testing.assert_array_equal(looked_up, weights[inputs[-1]])


@pytest.mark.parametrize("cpu", ["x86-64-v3", "znver4", "neoverse-n1"])
@pytest.mark.parametrize(("name", "rounds"), FORMS)
def test_the_weights_are_stored_once_and_read_where_they_lie(name, rounds, cpu):
    module, _, _, weights = product(name, 11, rounds)
    module = scheduled(module, cpu=cpu)
    (schedule,) = schedules(module, "contraction")
    assert schedule.strategy == "laid_out"
    assert (schedule.micro_kernel != "fma") == (rounds and name != "short groups")
    constants = [op.value.data for op in module.walk() if op.constant and hasattr(op.value, "data")]
    assert sum(data.size >= weights.size // 16 for data in constants) == 1


def test_int4_takes_half_a_byte():
    module = scheduled(product("nibbles", 11, True)[0])
    (words,) = [
        op.value.data for op in module.walk() if op.constant and getattr(op.value, "data", np.int8(0)).size > 99
    ]
    assert words.nbytes == WEIGHTS["nibbles"][1].size * 4.5 / 8


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("group", [32, 128])
def test_the_largest_products_of_nibbles_do_not_overflow(group, cpu):
    q = np.broadcast_to(np.int8([7, -8]).repeat(16)[:, None, None], (32, 2, group)).copy()
    q[0, 0, 0] = 0
    formula, weights = grouped(q, np.ones((32, 2, 1), "f"))
    rows, scale = np.broadcast_to(np.int8([-128, 127])[:, None, None], (2, 2, group)).copy(), np.ones((2, 2, 1), "f")
    module = module_of(lambda x, s: (x.to(f32) * s).reshape([2, 2 * group]) @ formula().mT, rows, scale)
    np.testing.assert_array_equal(comp.compile(module, cpu=cpu)["main"](rows, scale), rows.reshape(2, -1) @ weights.T)


@pytest.mark.parametrize(
    ("low", "high", "dtype", "micro_kernel"),
    [(-64, 64, "b", "small-bytes"), (0, 128, "B", "small-bytes"), (-65, 65, "b", "pairs"), (0, 129, "B", "pairs")],
)
def test_small_constant_bytes_are_multiplied_four_at_a_time_and_never_saturate(low, high, dtype, micro_kernel):
    weights, rows = numbers(low, high + 1, 130, 48, dtype=dtype), numbers(0, 256, 40, 130, dtype="B")
    weights[:, 0], weights[:, 1], rows[0] = low, high, 255
    module = module_of(lambda x: x.to(i32) @ t.constant(weights).to(i32), rows)
    for cpu in CPUS:
        np.testing.assert_array_equal(comp.compile(module, cpu=cpu)["main"](rows), rows.astype("i") @ weights)
    (schedule,) = schedules(scheduled(module, cpu="x86-64-v3"), "contraction")
    assert schedule.micro_kernel == f"avx2-{micro_kernel}"


def wide_weights(dtype, last=1.0):
    weights = (RNG.standard_normal((300, 256)) * 2.0 ** RNG.integers(-22, 8, (300, 256))).astype(dtype).astype("f")
    weights[-1, -1] = last
    return weights


@pytest.mark.parametrize(
    ("weights", "rows", "cpu", "stored"),
    [
        (wide_weights(np.float16), 1, "x86-64-v3", "float16"),
        (wide_weights(np.float16, np.inf), -1, "neoverse-n1", "float16"),
        (wide_weights(bfloat16), 16, "x86-64-v2", "bfloat16"),
        (wide_weights(np.float16), 1, "x86-64-v2", "float32"),
        (wide_weights(np.float16), 64, "x86-64-v3", "float32"),
        (wide_weights(np.float16, 1 + 2**-23), 1, "x86-64-v3", "float32"),
        (wide_weights(np.float16, 65536), 1, "x86-64-v3", "float32"),
        (wide_weights(bfloat16, np.nan), 1, "x86-64-v3", "float32"),
    ],
)
def test_f32_weights_are_stored_narrow_only_if_no_bit_is_lost_and_few_rows_meet_them(weights, rows, cpu, stored):
    x, chosen = np.eye(256, dtype="f")[255 - np.arange(abs(rows))], np.arange(300, dtype="i")

    def main(x, chosen):
        w = t.constant(weights)
        return x @ w.mT, t.take(w, chosen, 0)

    module = module_of(main, (x, (rows,)), chosen)
    product, looked_up = comp.compile(module)["main"](x, chosen)
    np.testing.assert_array_equal(product, x @ weights.T)
    assert looked_up.tobytes() == weights.tobytes()
    constants = [op.value.data for op in scheduled(module, cpu=cpu).walk() if op.constant and hasattr(op.value, "data")]
    assert [data.dtype.name for data in constants if data.size > 999] == [stored]


REORDERED = {
    "reversed": lambda y: y[:, ::-1],
    "transposed": lambda y: y.reshape([4, 6, 64]).transpose([0, 2, 1]),
    "columns first": lambda y: y.reshape([4, 6, 64]).transpose([2, 0, 1]),
    "interleaved": lambda y: y.reshape([4, 192, 2]).transpose([0, 2, 1]).reshape([4, 384]),
    "summed across": lambda y: (y := abs(y.reshape([4, 6, 64]))).transpose([0, 2, 1]) @ y,
}


@pytest.mark.parametrize("name", REORDERED)
def test_the_columns_of_a_result_may_be_read_in_any_order(name):
    x, weights = numbers(-1, 2, 4, 256, dtype="f"), numbers(-2, 3, 256, 384, dtype=bfloat16)
    module = module_of(lambda x: REORDERED[name](x @ t.constant(weights).to(f32)), x)
    np.testing.assert_array_equal(comp.compile(module)["main"](x), REORDERED[name](x @ weights.astype("f")))
