"""Softmax and the normalisations. Narrow floats are summed as f32, and rounded once."""

from __future__ import annotations

import math

from comp.ir import f32
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Axes, Tensor


def widened(x: Tensor) -> Tensor:
    """A float of under 32 bits as an f32."""
    return x.to(f32) if x.is_a(t.FLOAT) and x.element.width < 32 else x


def per_channel(values: Tensor, like: Tensor) -> Tensor:
    """A vector, shaped to broadcast along dimension 1 of `like`, and in its element type."""
    return values.to(like.element).reshape([*values.shape, *[1] * (like.rank - 1 - values.rank)])


def softmax(x: Tensor, axes: Axes = -1, *, masked: bool = False) -> Tensor:
    """With `masked`, a row that is all -inf gives zeros and not NaNs."""
    powers, totals = softmax_parts(x, axes, masked)
    return (powers / totals).to(x.element)


def softmax_parts(x: Tensor, axes: Axes, masked: bool) -> tuple[Tensor, Tensor]:
    """The widened numerators and denominators."""
    wide = widened(x)
    largest = t.reduce_max(wide, axes, keepdims=True)
    powers = t.exp(wide - (t.where(largest.equals(-math.inf), 0, largest) if masked else largest))
    total = t.reduce_sum(powers, axes, keepdims=True)
    return powers, t.where(total.equals(0), 1, total) if masked else total


def log_softmax(x: Tensor, axes: Axes = -1) -> Tensor:
    wide = widened(x)
    shifted = wide - t.reduce_max(wide, axes, keepdims=True)
    return (shifted - t.log(t.reduce_sum(t.exp(shifted), axes, keepdims=True))).to(x.element)


def log_sum_exp(x: Tensor, axes: Axes = None, keepdims: bool = False) -> Tensor:
    wide, dims = widened(x), x.axes(axes)
    largest = t.reduce_max(wide, dims, keepdims=True)
    shift = t.where(t.is_finite(largest), largest, 0)
    result = (t.log(t.reduce_sum(t.exp(wide - shift), dims, keepdims=True)) + shift).to(x.element)
    return result if keepdims else result.squeeze(*dims)


def moments(x: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance, widened, with the reduced dimensions kept."""
    wide = widened(x)
    mean = t.mean(wide, axes, keepdims=True)
    deviation = wide - mean
    return mean, t.mean(deviation * deviation, axes, keepdims=True)


def standardize(x: Tensor, axes: Axes, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """(x - mean) / deviation, the mean, and 1 / deviation, all widened."""
    mean, variance = moments(x, axes)
    inverse = t.rsqrt(variance + epsilon)
    return (widened(x) - mean) * inverse, mean, inverse


def _affine(y: Tensor, scale: Tensor | None, bias: Tensor | None) -> Tensor:
    y = y if scale is None else y * scale.to(y.element)
    return y if bias is None else y + bias.to(y.element)


def _affine_per_channel(y: Tensor, scale: Tensor | None, bias: Tensor | None) -> Tensor:
    return _affine(y, *(None if each is None else per_channel(each, y) for each in (scale, bias)))


def layer_norm(
    x: Tensor, axes: Axes, scale: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and the statistics that `standardize` gives."""
    y, mean, inverse = standardize(x, axes, epsilon)
    return _affine(y, scale, bias).to(x.element), mean, inverse


def rms_norm(x: Tensor, axes: Axes, scale: Tensor | None, epsilon: float) -> tuple[Tensor, Tensor]:
    """The result, and 1 / the root of the mean square."""
    wide = widened(x)
    inverse = t.rsqrt(t.mean(wide * wide, axes, keepdims=True) + epsilon)
    return _affine(wide * inverse, scale, None).to(x.element), inverse


def group_norm(
    x: Tensor, groups: t.Extent, scale: Tensor | None, bias: Tensor | None, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and statistics as [batch, groups]. With a group for each channel, it is instance normalisation."""
    grouped = x.reshape(x.shape_with(1, groups, x.shape[1] // groups))
    y, *statistics = standardize(grouped, range(2, grouped.rank), epsilon)
    mean, inverse = (each.reshape(grouped.shape[:2]) for each in statistics)
    return _affine_per_channel(y.reshape(x.shape), scale, bias).to(x.element), mean, inverse


def batch_norm(
    x: Tensor, mean: Tensor, variance: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float
) -> Tensor:
    """With the given statistics of each channel. To train, take them from `moments`."""
    wide = widened(x)
    factor = _affine(t.rsqrt(variance.to(wide.element) + epsilon), scale, None)
    return _affine_per_channel(wide - per_channel(mean, wide), factor, bias).to(x.element)
