"""Normalisations. Narrow floats are always computed as f32, which is what `stash_type` asks for by default."""

from __future__ import annotations

from typing import Any

from comp_onnx.convert.table import choice, lowering
from comp_onnx.operators.casts import element_of
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn


@lowering.op("BatchNormalization")
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> Any:
    if not training_mode:
        return nn.batch_norm(x, mean, variance, scale, bias, epsilon)
    current = [each.reshape(mean.shape) for each in nn.moments(x, [0, *range(2, x.rank)])]
    running = [old * momentum + new.to(old.element) * (1 - momentum) for old, new in zip((mean, variance), current)]
    return nn.batch_norm(x, current[0], current[1], scale, bias, epsilon), *running


@lowering.op("InstanceNormalization")
def instance_normalization(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float = 1e-5) -> Tensor:
    y = nn.standardize(x, range(2, x.rank), epsilon)[0]
    return (y * nn.per_channel(scale, y) + nn.per_channel(bias, y)).to(x.element)


@lowering.op("GroupNormalization", since=21)
def group_normalization(
    x: Tensor, scale: Tensor, bias: Tensor, *, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    return nn.group_norm(x, num_groups, scale, bias, epsilon)[0]


@lowering.op("LayerNormalization")
def layer_normalization(
    x: Tensor, scale: Tensor, bias: Tensor | None = None, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> tuple[Tensor, ...]:
    y, *statistics = nn.layer_norm(x, range(x.axis(axis), x.rank), scale, bias, epsilon)
    return y, *(each.to(element_of(stash_type)) for each in statistics)


@lowering.op("RMSNormalization", "SimplifiedLayerNormalization")
def rms_normalization(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> tuple[Tensor, Tensor]:
    """The second is ONNX Runtime's, which it puts in the default domain."""
    y, inverse = nn.rms_norm(x, range(x.axis(axis), x.rank), scale, epsilon)
    return y.to(scale.element), inverse


@lowering.op("LpNormalization")
def lp_normalization(x: Tensor, *, axis: int = -1, p: int = 2) -> Tensor:
    w = nn.widened(x)
    if choice("p", p, {1: True, 2: False}):
        norm = t.reduce_sum(abs(w), axis, keepdims=True)
    else:
        norm = t.sqrt(t.reduce_sum(w * w, axis, keepdims=True))
    return t.where(norm.equals(0), 0, w / norm).to(x.element)


@lowering.op("LRN")
def lrn(x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0) -> Tensor:
    w = nn.widened(x)
    neighbours = nn.Window.of([size], low=[(size - 1) // 2], high=[size // 2])
    squares = nn.sum_pool((w * w).move_axis(1, -1), neighbours).move_axis(-1, 1)
    return (w / (bias + alpha / size * squares) ** beta).to(x.element)
