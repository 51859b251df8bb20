"""The builder's layers against NumPy and SciPy, with static extents and with dynamic ones."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal, special

import comp
from comp.ir import DYNAMIC, Builder, Module, TensorType, f32
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import nn
from comp_std import func

rng = np.random.default_rng(0)
X = rng.normal(size=(2, 4, 7)).astype(np.float32)
KERNEL = rng.normal(size=(4, 4, 3)).astype(np.float32)
RECURRENCE = rng.normal(size=(4, 1)).astype(np.float32)
GRID = rng.uniform(-1.4, 1.4, (2, 9, 1)).astype(np.float32)
STRIDED = nn.Window.of([3], [2], low=[1])


def windows(x, fill, high=1):
    return sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, high)], constant_values=fill), 3, -1)[:, :, ::2]


def transposed(x):
    full = [[sum(signal.upfirdn(KERNEL[i, o], image[i], up=2) for i in range(4)) for o in range(4)] for image in x]
    return np.array(full)[..., 1:-1]


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-3)


def sampled(x, mode):
    points = (GRID[..., 0] + 1) / 2 * 6
    return [[ndimage.map_coordinates(row, [at], order=1, mode=mode) for row in image] for image, at in zip(x, points)]


def lstm(x):
    h = c = np.zeros((2, 1))
    outputs = []
    for step in x.transpose(2, 0, 1)[::-1]:
        i, f, g, o = np.split(step + h @ RECURRENCE.T, 4, 1)
        c = special.expit(f) * c + special.expit(i) * np.tanh(g)
        outputs.append(h := special.expit(o) * np.tanh(c))
    return outputs[::-1]


def our_lstm(x):
    zeros = t.full([x.shape[0], 1], 0, f32)
    steps = x.transpose([2, 0, 1]).reshape([x.shape[2], x.shape[0], 4])
    return nn.lstm(steps, t.constant(RECURRENCE), zeros, zeros, reverse=True)[0]


def causal_attention(x):
    scores = np.where(np.tri(4), x @ x.mT / np.sqrt(7), -np.inf)
    return special.softmax(scores, -1) @ x


LAYERS = {
    "convolve": (
        lambda x: nn.convolve(x, t.constant(KERNEL), STRIDED),
        lambda x: np.einsum("nipk,oik->nop", windows(x, 0), KERNEL),
    ),
    "same_padding": (
        lambda x: nn.convolve(x, t.constant(KERNEL), STRIDED.padded_evenly(x.shape[2:])),
        lambda x: np.einsum("nipk,oik->nop", windows(x, 0), KERNEL),
    ),
    "convolve_transposed": (lambda x: nn.convolve_transposed(x, t.constant(KERNEL), STRIDED), transposed),
    "max_pool": (lambda x: nn.max_pool(x, STRIDED), lambda x: windows(x, -np.inf).max(-1)),
    "max_positions": (
        lambda x: nn.max_pool_with_positions(x, STRIDED)[1],
        lambda x: windows(x, -np.inf).argmax(-1) + np.arange(-1, 7, 2),
    ),
    "average_overhanging": (
        lambda x: nn.average_pool(x[..., :6], STRIDED, ceil=True),
        lambda x: np.nanmean(windows(x[..., :6], np.nan, 2), -1),
    ),
    "patches": (lambda x: nn.patches(x, STRIDED), lambda x: windows(x, 0).mT),
    "overlap_add": (
        lambda x: nn.overlap_add(nn.patches(x, STRIDED), STRIDED, x.shape[2:]),
        lambda x: x * [1, 2, 1, 2, 1, 2, 1],
    ),
    "softmax": (lambda x: nn.softmax(x, 1), lambda x: special.softmax(x, 1)),
    "log_sum_exp": (lambda x: nn.log_sum_exp(x, [0, 2]), lambda x: special.logsumexp(x, (0, 2))),
    "layer_norm": (lambda x: nn.layer_norm(x, -1, x, None, 1e-3)[0], lambda x: standardized(x, -1) * x),
    "group_norm": (
        lambda x: nn.group_norm(x, 2, None, None, 1e-3)[0],
        lambda x: standardized(x.reshape(2, 2, -1), -1).reshape(x.shape),
    ),
    "interpolate": (
        lambda x: nn.interpolate(x, 2, nn.source_positions(x.shape[2], 12, "corners"), nn.LINEAR),
        lambda x: ndimage.zoom(x, [1, 1, 12 / 7], order=1),
    ),
    "sample_zeros": (
        lambda x: nn.grid_sample(x, t.constant(GRID), nn.LINEAR, "zeros", True),
        lambda x: sampled(x, "grid-constant"),
    ),
    "sample_reflect": (
        lambda x: nn.grid_sample(x, t.constant(GRID), nn.LINEAR, "reflect", True),
        lambda x: sampled(x, "mirror"),
    ),
    **{
        f"pad_{mode}": (
            lambda x, mode=mode: nn.pad_with(x, [0, 1, 9], [0, 2, 3], mode),
            lambda x, mode=mode: np.pad(x, [(0, 0), (1, 2), (9, 3)], mode),
        )
        for mode in ("edge", "wrap", "reflect", "symmetric")
    },
    "lstm": (our_lstm, lstm),
    "attention": (lambda x: nn.attention(x, x, x, causal=True), causal_attention),
    "fft": (lambda x: t.fft(x, x.shape[1] + 1, 1), lambda x: np.fft.fft(x, 5, 1)),
    "rfft": (lambda x: t.irfft(t.rfft(x, x.shape[2]), x.shape[2] - 1), lambda x: np.fft.irfft(np.fft.rfft(x), 6)),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_gives_the_reference_result(name, dynamic):
    formula, reference = LAYERS[name]
    module = Module.empty()
    type = TensorType([DYNAMIC] * 3 if dynamic else X.shape, f32)
    function = func.Func.build(Builder(module.body.entry), "main", [type])
    b = Builder(function.entry)
    with t.building(b):
        b.create(func.Return, [formula(t.Tensor(function.entry.args[0])).value])
    function.update_type()
    got = comp.compile(str(module), target="vmla")["main"](X)
    np.testing.assert_allclose(got, np.array(reference(X)), rtol=1e-4, atol=1e-5)
