"""Scaled dot-product attention on [..., heads, length, size]. Several heads of queries may share one of keys."""

from __future__ import annotations

import math

from comp.ir import i1
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor
from comp_stablehlo.tensors.nn.normalization import softmax_parts, widened


def _by_shared_head(x: Tensor, y: Tensor) -> Tensor:
    """x @ y, where each head of y serves a run of x's, which become its rows. So no head is repeated."""
    if min(x.rank, y.rank) < 3 or y.shape[-3] in (1, x.shape[-3]):
        return x @ y
    *batch, heads, rows, columns = x.shape
    product = x.reshape([*batch, y.shape[-3], heads // y.shape[-3] * rows, columns]) @ y
    return product.reshape([*product.shape[:-3], heads, rows, y.shape[-1]])


def attention_scores(query: Tensor, key: Tensor, scale: float | None = None) -> Tensor:
    """Widened. `scale` is 1 / sqrt(size) by default."""
    scores = _by_shared_head(widened(query), widened(key).mT)
    size = query.shape[-1]
    if scale is None and isinstance(size, int):
        scale = max(size, 1) ** -0.5
    return scores * (t.rsqrt(t.scalar(size, scores.element)) if scale is None else scale)


def soft_cap(scores: Tensor, cap: float) -> Tensor:
    """Squashed to within `cap`, unless that is 0."""
    return cap * t.tanh(scores / cap) if cap else scores


def within_reach(scores: Tensor, offset: t.Operand = 0, behind: int | None = None, ahead: int | None = 0) -> Tensor:
    """Which keys each query sees, if the first query stands at key `offset`. By default, all up to its own."""
    shape = scores.shape[-2:]
    distance = t.iota(shape, 1) - t.iota(shape, 0) - offset
    seen = distance.like(True, i1) if ahead is None else distance <= ahead
    return seen if behind is None else seen & (distance >= -behind)


def attend(weights: Tensor, value: Tensor) -> Tensor:
    return _by_shared_head(widened(weights), widened(value)).to(value.element)


def attend_by_scores(scores: Tensor, value: Tensor, masked: bool = False) -> Tensor:
    """`attend(softmax(scores, masked=masked), value)`, which divides the few results and not the many weights."""
    powers, totals = softmax_parts(scores, -1, masked)
    return (_by_shared_head(powers, widened(value)) / totals).to(value.element)


def masked(scores: Tensor, *masks: Tensor | None) -> Tensor:
    """A mask of booleans says which scores are kept, and one of numbers is added."""
    for mask in masks:
        if mask is not None:
            scores = t.where(mask, scores, -math.inf) if mask.is_a(t.BOOL) else scores + mask.to(scores.element)
    return scores


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """A query that sees no key gives zeros."""
    scores = attention_scores(query, key, scale)
    scores = masked(scores, mask, within_reach(scores) if causal else None)
    return attend_by_scores(scores, value, masked=mask is not None)


def rotate(x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool = False) -> Tensor:
    """Rotary embedding: turns as many pairs of the last dimension as there are angles, and keeps the rest.

    A pair is two neighbours if they are `interleaved`, and else one element from each half.
    """
    count = cos.shape[-1]
    turned = x[..., : 2 * count]
    a, b = (turned[..., 0::2], turned[..., 1::2]) if interleaved else (turned[..., :count], turned[..., count:])
    pairs = t.stack([a * cos - b * sin, a * sin + b * cos], -1 if interleaved else -2)
    return t.concatenate([pairs.reshape(turned.shape), x[..., 2 * count :]], -1)
