"""Products that leave out the steps at which a rectifier has made their rows zero."""

import numpy as np
import pytest
from tests.kernels.formulas import module_of
from tests.kernels.scheduling import pinned, scheduled, schedules

import comp
from comp_llvm.testing import runnable_machines
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import nn

RNG = np.random.default_rng(0)
CPUS = [None, *(machine.cpu for machine in runnable_machines()[1:])]


def patchy(*shape, dtype="f"):
    """Runs of rows share their shut channels: none of them in some runs, and all in others."""
    rows, k = int(np.prod(shape[:-1])), shape[-1]
    is_open = RNG.random((rows, k)) < np.resize([0.5, 0, 1, 0.1, 0.8, 0.01], (rows, 1))
    x = RNG.uniform(-0.2, 1, (rows, k)) * np.where(is_open.repeat(13, 0)[:rows], 1, 0) - 0.01
    return x.astype(dtype).reshape(shape)


def layer(m, k, n, dtype="f", dynamic=False):
    x, w = patchy(m, k, dtype=dtype), RNG.standard_normal((k, n)).astype(dtype)
    module = module_of(lambda x: t.maximum(x, 0) @ t.constant(w), (x, (-1 if dynamic else m,)))
    return module, x, x.clip(0).astype("d") @ w


def two_layers():
    x, (v, w) = patchy(1001, 64), (RNG.standard_normal(shape).astype("f") for shape in ((64, 256), (256, 256)))
    v[:, RNG.random(256) < 0.5] = -1

    def main(x):
        return t.maximum(t.maximum(x, 0) @ t.constant(v), 0) @ t.constant(w)

    return module_of(main, x), x, (x.clip(0).astype("d") @ v).clip(0) @ w


def strided_convolution(channels):
    x, w = patchy(2, 13, 11, channels), RNG.standard_normal((256, channels, 3, 3)).astype("f")
    window = nn.Window.of([3, 3], [2, 2], (), [1, 1], [1, 1])

    def main(x):
        x = nn.convolve(
            x.move_axis(3, 1), t.constant(np.eye(channels, dtype="f")[..., None, None]), nn.Window.of([1, 1])
        )
        return nn.convolve(t.clamp(x, 0, 6), t.constant(w), window).move_axis(1, 3)

    padded = np.pad(x.clip(0, 6).astype("d"), [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    return module_of(main, x), x, np.einsum("bhwixy,oixy->bhwo", windows, w, optimize=True)


CASES = {
    "a layer": lambda: layer(203, 72, 270),
    "doubles": lambda: layer(101, 40, 130, "d"),
    "in runs or slabs": lambda: layer(49, 2312, 256),
    "one row": lambda: layer(1, 520, 1024),
    "dynamic rows": lambda: layer(79, 256, 512, dynamic=True),
    "dynamic rows, a tile at a time": lambda: layer(79, 64, 64, dynamic=True),
    "two layers": two_layers,
    "a convolution": lambda: strided_convolution(24),
    "a long convolution": lambda: strided_convolution(136),
}


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("name", CASES)
def test_results(name, cpu):
    module, x, expected = CASES[name]()
    assert any(each.skips_zeros for each in schedules(scheduled(module, cpu=cpu), "contraction"))
    np.testing.assert_allclose(comp.compile(module, cpu=cpu)["main"](x), expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("name", CASES)
def test_no_bit_changes_and_no_access_strays(name, tmp_path):
    module, x, _ = CASES[name]()
    x.reshape(-1)[[5, -3]] = np.nan, 1e-45
    whole = pinned(module, tmp_path, "contraction<skips_zeros = false>")["main"](x)
    for options in ({"cores": 1}, {"cores": 64}, {"target_pipeline": "cpu-guarded"}):
        np.testing.assert_array_equal(comp.compile(module, **options)["main"](x), whole)


@pytest.mark.parametrize(
    "pin",
    [
        "rows_inside = true, row_tiles = 3, kept_lists = 0",
        "rows_inside = true, row_tiles = 2, kept_lists = 3, panels = 1",
        "run = 16, slab = 0, unroll = 3, edge_rows = 2, rows = 3",
        "run = 32, slab = 8, unroll = 1",
    ],
)
def test_pinned(pin, tmp_path):
    module, x, expected = CASES["in runs or slabs"]()
    main = pinned(module, tmp_path, f"contraction<skips_zeros = true, {pin}>")["main"]
    for order in (slice(None), slice(None, None, -1)):  # No list outlives its call.
        np.testing.assert_allclose(main(x[order]), expected[order], atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("weight", [np.inf, -np.inf, np.nan])
def test_zero_times_a_weight_that_is_not_finite_is_nan(weight, tmp_path):
    x, w = -np.ones((60, 64), "f"), np.ones((64, 256), "f")
    w[7, 9] = weight
    module = module_of(lambda x: t.maximum(x, 0) @ t.constant(w), x)
    np.testing.assert_array_equal(np.isnan(comp.compile(module)["main"](x)), np.broadcast_to(w[7] != 1, (60, 256)))
    with pytest.raises(comp.Error, match="skips_zeros = true"):
        pinned(module, tmp_path, "contraction<skips_zeros = true>")


def test_a_sum_that_underflows_has_one_sign():
    """The first rows leave out the step that would turn their -0 into +0, and the others take it."""
    x, w = np.zeros((48, 64), "f"), RNG.uniform(1, 2, (64, 256)).astype("f")
    x[:, 0], x[25::2], w[0] = 1e-30, 1, -1e-30
    result = comp.compile(module_of(lambda x: t.maximum(x, 0) @ t.constant(w), x))["main"](x)
    assert result[::2].tobytes() == bytes(result[::2].nbytes)


@pytest.mark.parametrize("rows", [2, 60])
def test_each_round_of_a_loop_lists_its_own_steps(rows):
    x, w = patchy(rows, 256), np.roll(np.eye(256, dtype="f"), 1, 1)
    kind = f"tensor<{rows}x256xf32>"
    source = f"""func.func @main(%x: {kind}, %n: tensor<i32>) -> {kind} {{
      %w = stablehlo.constant dense<"0x{w.tobytes().hex()}"> : tensor<256x256xf32>
      %first = stablehlo.constant dense<0> : tensor<i32>
      %last:2 = stablehlo.while(%i = %first, %h = %x) : tensor<i32>, {kind}
      cond {{
        %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %zero = stablehlo.constant dense<0.0> : {kind}
        %one = stablehlo.constant dense<1> : tensor<i32>
        %open = stablehlo.maximum %h, %zero : {kind}
        %moved = stablehlo.dot %open, %w : ({kind}, tensor<256x256xf32>) -> {kind}
        %next = stablehlo.add %i, %one : tensor<i32>
        stablehlo.return %next, %moved : tensor<i32>, {kind}
      }}
      return %last#1 : {kind}
    }}"""
    # Few rows read these weights as 16-bit words, and the loop is then no batch of small problems.
    assert rows == 2 or any(each.skips_zeros for each in schedules(scheduled(source), "contraction"))
    np.testing.assert_array_equal(comp.compile(source)["main"](x, np.int32(11)), np.roll(x.clip(0), 11, 1))
