"""`Attention` and `RotaryEmbedding`."""

from __future__ import annotations

import math

from comp_onnx.convert.positions import checked
from comp_onnx.convert.table import choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn


def split_heads(x: Tensor, heads: Extent) -> Tensor:
    """[batch, length, heads * size] as [batch, heads, length, size], which it may be already."""
    return x if x.rank == 4 else x.reshape(x.shape_with(2, heads, x.shape[2] // heads)).move_axis(2, 1)


def join_heads(x: Tensor) -> Tensor:
    batch, heads, length, size = x.shape
    return x.move_axis(1, 2).reshape([batch, length, heads * size])


def after(past: Tensor | None, new: Tensor) -> Tensor:
    return new if past is None else t.concatenate([past, new], 2)


@lowering.op("Attention")
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
    is_causal: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    left_window_size: int = -1,
    right_window_size: int = -1,
    qk_matmul_output_mode: int = 0,
    softmax_precision: int = 0,
) -> tuple[Tensor, ...]:
    query = split_heads(q, q_num_heads)
    key, value = after(past_key, split_heads(k, kv_num_heads)), after(past_value, split_heads(v, kv_num_heads))
    raw = nn.attention_scores(query, key, scale)
    scores = capped = nn.soft_cap(raw, softcap)
    if mask is not None:
        hidden = False if mask.is_a(t.BOOL) else -math.inf
        scores = nn.masked(scores, t.pad_along(mask, -1, 0, key.shape[2] - mask.shape[-1], hidden))
    offset: t.Operand = 0 if past_key is None else past_key.shape[2]
    if lengths is not None:
        lengths = lengths.unsqueeze(1, 2, 3)
        scores, offset = nn.masked(scores, t.arange(key.shape[2]) < lengths), lengths - query.shape[2]
    behind, ahead = (size if size >= 0 else None for size in (left_window_size, 0 if is_causal else right_window_size))
    if (behind, ahead) != (None, None):
        scores = nn.masked(scores, nn.within_reach(scores, offset, behind, ahead))
    weights = nn.softmax(scores, masked=mask is not None or lengths is not None or behind is not None)
    y = nn.attend(weights, value).to(q.element)
    shown = choice("qk_matmul_output_mode", qk_matmul_output_mode, {0: raw, 1: capped, 2: scores, 3: weights})
    return y if q.rank == 4 else join_heads(y), key, value, shown.to(q.element)


@lowering.op("RotaryEmbedding")
def rotary_embedding(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    num_heads: int = 0,
    interleaved: int = 0,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    heads = split_heads(x, num_heads or x.shape[-1] // (2 * cos.shape[-1]))
    if positions is not None:
        at = checked(positions, cos.shape[0], "RotaryEmbedding")
        cos, sin = t.take(cos, at), t.take(sin, at)
    pairs = (rotary_embedding_dim or heads.shape[3]) // 2
    y = nn.rotate(heads, cos[:, None, :, :pairs], sin[:, None, :, :pairs], bool(interleaved))
    return y if x.rank == 4 else join_heads(y)
