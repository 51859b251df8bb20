"""The attention operators. They differ in how queries, masks and the past arrive."""

from __future__ import annotations

from typing import Any

from comp.ir import i64
from comp_onnx.convert.positions import checked
from comp_onnx.convert.table import Extents, Ints, lowering
from comp_onnx.operators.attention import after, join_heads, rotary_embedding, split_heads
from comp_onnx.operators.microsoft.fused import plus
from comp_onnx.operators.microsoft.quantized import integer_product
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn


def _kept_keys(mask: Tensor, scores: Tensor) -> Tensor:
    """A vector holds each sequence's end, and perhaps then its start. Any other mask is 0 where a key is hidden."""
    batch, _, queries, keys = scores.shape
    if mask.rank == 1:
        ends, place = mask.to(i64).unsqueeze(1, 2, 3), t.arange(keys)
        has_starts = t.scalar(mask.shape[0]).equals(2 * batch)
        return (place < ends[:batch]) & (place >= t.where(has_starts, ends.narrow(0, mask.shape[0] - batch, batch), 0))
    if mask.rank == 4:
        return mask[:, :, keys - queries : keys, :keys] > 0
    return mask.unsqueeze(*range(1, 5 - mask.rank)) > 0


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    bias: Tensor | None,
    *,
    scale: float = 0,
    unidirectional: int = 0,
    mask_filter_value: float = -10000.0,
) -> Tensor:
    """A hidden key is not dropped: its score is lowered by `mask_filter_value`."""
    scores = nn.masked(nn.attention_scores(query, key, scale or None), bias)
    if mask is not None:
        scores = t.where(_kept_keys(mask, scores), scores, scores + mask_filter_value)
    if unidirectional:
        scores = nn.masked(scores, nn.within_reach(scores, key.shape[2] - query.shape[2]))
    return join_heads(nn.attend_by_scores(scores, value))


def _self_attention(
    projected: Tensor,
    mask: Tensor | None,
    past: Tensor | None,
    bias: Tensor | None,
    *,
    num_heads: int,
    qkv_hidden_sizes: Ints = (),
    do_rotary: int = 0,
    rotary_embedding_dim: int = 0,
    past_present_share_buffer: int = 0,
    outputs: int,
    **how: Any,
) -> tuple[Tensor, ...]:
    if do_rotary or past_present_share_buffer:
        raise t.refuse("supports neither do_rotary nor past_present_share_buffer")
    sizes: Extents = qkv_hidden_sizes or [projected.shape[2] // 3] * 3
    query, key, value = (split_heads(part, num_heads) for part in t.split(projected, sizes, 2))
    if past is not None:
        key, value = after(past[0], key), after(past[1], value)
    y = _attend(query, key, value, mask, bias, **how)
    return (y,) if outputs == 1 else (y, t.stack([key, value]))


@lowering.op("com.microsoft.Attention")
def attention(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    past: Tensor | None = None,
    attention_bias: Tensor | None = None,
    *,
    outputs: int,
    **how: Any,
) -> tuple[Tensor, ...]:
    return _self_attention(plus(x @ weights, bias), mask, past, attention_bias, outputs=outputs, **how)


@lowering.op("com.microsoft.QAttention")
def quantized_attention(
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    x_scale: Tensor,
    weight_scale: Tensor,
    mask: Tensor | None = None,
    x_zero: Tensor | None = None,
    weight_zero: Tensor | None = None,
    past: Tensor | None = None,
    *,
    outputs: int,
    **how: Any,
) -> tuple[Tensor, ...]:
    projected = integer_product(x, weights, x_scale, weight_scale, x_zero, weight_zero, bias)
    return _self_attention(projected, mask, past, None, outputs=outputs, **how)


@lowering.op("com.microsoft.MultiHeadAttention")
def multi_head_attention(
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    attention_bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    *,
    num_heads: int,
    **how: Any,
) -> tuple[Tensor, ...]:
    """A tensor of rank 5 packs several of the three. One of rank 4 is an earlier call's, and has its bias."""
    parts = [part for given in (query, key, value) if given is not None for part in _unpacked(given)]
    if bias is not None:
        sizes = [part.shape[2] if part.rank == 3 else part.shape[1] * part.shape[3] for part in parts]
        parts = [part if part.rank == 4 else part + own for part, own in zip(parts, t.split(bias, sizes), strict=True)]
    query, key, value = (split_heads(part, num_heads) for part in parts)
    key, value = after(past_key, key), after(past_value, value)
    return _attend(query, key, value, mask, attention_bias, **how), key, value


def _unpacked(x: Tensor) -> list[Tensor]:
    if x.rank < 5:
        return [x]
    batch, length, heads, count, size = x.shape
    return [x[:, :, :, i].reshape([batch, length, heads * size]) for i in range(count)]  # type: ignore[arg-type]


@lowering.op("com.microsoft.RotaryEmbedding")
def rotary(
    x: Tensor, positions: Tensor, cos: Tensor, sin: Tensor, *, scale: float = 1, is_packed_batching: int = 0, **how: Any
) -> Tensor:
    """A single position is the first of a run."""
    if is_packed_batching:
        raise t.refuse("does not support is_packed_batching")
    if positions.rank < 2:
        positions = positions.reshape([]) + t.iota([1, x.shape[-2]], 1, positions.element)
    return rotary_embedding(x, cos, sin, positions, **how)


@lowering.op("com.microsoft.GroupQueryAttention")
def group_query_attention(
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    last: Any = None,
    total: Extent = 0,
    cos: Tensor | None = None,
    sin: Any = None,
    positions: Tensor | None = None,
    bias: Tensor | None = None,
    sinks: Tensor | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0,
    softcap: float = 0,
    causal: int = 1,
    local_window_size: int = -1,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = -1,
    qk_norm_epsilon: float = 0,
    **unsupported: Any,
) -> tuple[Tensor, ...]:
    """`last` is the position of each sequence's last token, and `total` the longest length. New keys follow those of
    the past, which may be shorter than its tensor. A first prompt is padded on the right, and starts at 0.
    """
    if asked := [name for name, setting in unsupported.items() if setting not in (0, "NONE")]:
        raise t.refuse(f"does not support the attribute '{asked[0]}'")
    if key is None or value is None:
        size = query.shape[2] // (num_heads + 2 * kv_num_heads)
        query, key, value = t.split(query, [num_heads * size, kv_num_heads * size, kv_num_heads * size], 2)
    query, key, value = split_heads(query, num_heads), split_heads(key, kv_num_heads), split_heads(value, kv_num_heads)
    length, ends = query.shape[2], last.to(i64).reshape([query.shape[0], 1]) + 1
    starts = t.where(t.scalar(total).equals(length), 0, ends - length)
    if do_rotary and cos is not None:
        at = starts + t.arange(length) if positions is None else positions
        at = checked(at, cos.shape[0], "GroupQueryAttention")
        query, key = (
            nn.rotate(x, t.take(cos, at)[:, None], t.take(sin, at)[:, None], bool(rotary_interleaved))
            for x in (query, key)
        )
    key, value = _cached(past_key, key, starts, total), _cached(past_value, value, starts, total)
    scores = nn.soft_cap(nn.attention_scores(query, key.narrow(2, 0, total), scale or None), softcap)
    behind = local_window_size - 1 if local_window_size > 0 else None
    seen = nn.within_reach(scores, starts[:, None, None], behind, 0 if causal else None)
    scores = nn.masked(scores, None if bias is None else bias[..., :total], seen, t.arange(total) < ends[:, None, None])
    sink = 0 if sinks is None and smooth_softmax == 1 else None if sinks is None else sinks[:, None, None]
    weights = nn.softmax(scores, masked=True) if sink is None else _softmax_beside(scores, sink)
    return join_heads(nn.attend(weights, value.narrow(2, 0, total))), key, value


def _cached(past: Tensor | None, new: Tensor, starts: Tensor, total: Extent) -> Tensor:
    """The past up to each sequence's start, then the new entries, then zeros."""
    if past is None:
        return new
    room = t.larger(past.shape[2], total)
    offsets = t.arange(room) - starts
    fresh = t.gather(new, [t.iota(offsets.shape), None, offsets]).move_axis(2, 1)
    offsets = offsets[:, None, :, None]
    return t.where(
        offsets < 0, t.pad_along(past, 2, 0, room - past.shape[2]), t.where(offsets < new.shape[2], fresh, 0)
    )


def _softmax_beside(scores: Tensor, sink: t.Operand) -> Tensor:
    """As if each row had one more score, whose share is dropped."""
    extra = t.scalar(sink, scores.element)
    largest = t.maximum(t.reduce_max(scores, -1, keepdims=True), extra)
    powers = t.exp(scores - largest)
    return powers / (t.reduce_sum(powers, -1, keepdims=True) + t.exp(extra - largest))
