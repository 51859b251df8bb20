"""Several standard operators in one. comp fuses by itself, so each is just its parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import i32
from comp_onnx.convert.table import choice, lowering
from comp_onnx.operators.activations import BY_NAME, gelu
from comp_onnx.operators.indexing import gather
from comp_onnx.operators.products import gemm
from comp_onnx.operators.windows import conv
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn


def plus(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + bias


@lowering.op("com.microsoft.BiasGelu")
def bias_gelu(x: Tensor, bias: Tensor) -> Tensor:
    return gelu(x + bias)


@lowering.op("com.microsoft.FastGelu")
def fast_gelu(x: Tensor, bias: Tensor | None = None) -> Tensor:
    return gelu(plus(x, bias), approximate="tanh")


@lowering.op("com.microsoft.QuickGelu")
def quick_gelu(x: Tensor, *, alpha: float = 1.702) -> Tensor:
    return x * t.sigmoid(alpha * x)


@lowering.op("com.microsoft.BiasSplitGelu")
def bias_split_gelu(x: Tensor, bias: Tensor) -> Tensor:
    left, right = t.split(x + bias, [x.shape[-1] // 2] * 2, -1)
    return left * gelu(right)


@lowering.op("com.microsoft.FusedMatMul", "com.microsoft.TransposeMatMul")
def fused_matmul(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Tensor:
    def arranged(x: Tensor, rows_first: int, transposed: int) -> Tensor:
        x = x.move_axis(0, -2) if rows_first else x
        return x.mT if transposed and x.rank > 1 else x

    y = arranged(a, transBatchA, transA) @ arranged(b, transBatchB, transB)
    return y if alpha == 1 else alpha * y


def _activated(x: Tensor, name: str, parameters: Sequence[float]) -> Tensor:
    if not name:
        return x
    function, names = choice("activation", name.lower(), BY_NAME)
    return function(x, **dict(zip(names, parameters, strict=False)))


@lowering.op("com.microsoft.FusedGemm")
def fused_gemm(a: Tensor, b: Tensor, c: Tensor | None = None, *, activation: str = "", **how: Any) -> Tensor:
    parameters = [how.pop(key) for key in ("activation_alpha", "activation_beta", "activation_gamma") if key in how]
    return _activated(gemm(a, b, c, **how), activation, parameters)


@lowering.op("com.microsoft.FusedConv")
def fused_conv(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    residual: Tensor | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **how: Any,
) -> Tensor:
    return _activated(plus(conv(x, w, b, **how), residual), activation, activation_params)


@lowering.op("com.microsoft.SkipLayerNormalization")
def skip_layer_norm(
    x: Tensor,
    skip: Tensor,
    gamma: Tensor,
    beta: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> tuple[Tensor, ...]:
    total = plus(x, bias) + skip
    return *nn.layer_norm(total, -1, gamma, beta, epsilon), total


@lowering.op("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_rms_norm(
    x: Tensor, skip: Tensor, gamma: Tensor, bias: Tensor | None = None, *, epsilon: float = 1e-12
) -> tuple[Tensor, ...]:
    total = plus(x, bias) + skip
    y, inverse = nn.rms_norm(total, -1, gamma, epsilon)
    return y, inverse.like(0), inverse, total


@lowering.op("com.microsoft.EmbedLayerNormalization")
def embed_layer_norm(
    ids: Tensor,
    segment_ids: Tensor | None = None,
    *tables: Any,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> tuple[Tensor, ...]:
    words, positions, segments, gamma, beta, *optional = tables
    mask, position_ids = [*optional, None, None][:2]
    places = positions.narrow(0, 0, ids.shape[1]) if position_ids is None else gather(positions, position_ids)
    total = plus(gather(words, ids) + places, None if segment_ids is None else gather(segments, segment_ids))
    lengths = t.full(ids.shape[:1], 0, i32) if mask is None else t.reduce_sum(mask.equals(1).to(i32), 1)
    return nn.layer_norm(total, -1, gamma, beta, epsilon)[0], lengths, total


@lowering.op("com.microsoft.GroupNorm")
def group_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    groups: int,
    activation: int,
    channels_last: int = 1,
    epsilon: float = 1e-5,
) -> Tensor:
    channels = -1 if channels_last else 1
    y = nn.group_norm(x.move_axis(channels, 1), groups, gamma, beta, epsilon)[0].move_axis(1, channels)
    return y * t.sigmoid(y) if activation else y
