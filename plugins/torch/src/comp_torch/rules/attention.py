"""Scaled dot-product attention and its gradients, which compute the weights again rather than keep them."""

from __future__ import annotations

import math
from typing import Any

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn
from comp_torch.rules.table import rule, widened


def _scores(query: Tensor, key: Tensor, dropout: float, causal: bool, mask: Tensor | None, scale: Any) -> Tensor:
    if dropout:
        raise t.refuse("takes no dropout")
    scores = nn.attention_scores(query, key, scale)
    return nn.masked(scores, mask, nn.within_reach(scores) if causal else None)


@rule("_scaled_dot_product_flash_attention_for_cpu")
def attention(
    query: Tensor, key: Tensor, value: Tensor, dropout: float, causal: bool, *, attn_mask: Any = None, scale: Any = None
) -> list[Tensor]:
    scores = _scores(query, key, dropout, causal, attn_mask, scale)
    log_total = nn.log_sum_exp(scores, -1)
    attended = nn.attend_by_scores(scores, value, masked=attn_mask is not None)
    return [attended, t.where(log_total.equals(-math.inf), 0, log_total)]


@rule("_scaled_dot_product_flash_attention_for_cpu_backward", widened)
def attention_backward(
    grad: Tensor, query: Tensor, key: Tensor, value: Tensor, *saved: Any, attn_mask: Any = None, scale: Any = None
) -> list[Tensor]:
    result, log_total, dropout, causal = saved
    weights = t.exp(_scores(query, key, dropout, causal, attn_mask, scale) - log_total[..., None])
    of_weights = nn.attend(grad, value.mT) - t.reduce_sum(grad * result, -1, keepdims=True)
    of_scores = weights * of_weights * (t.rsqrt(t.scalar(query.shape[-1], grad.element)) if scale is None else scale)

    def summed_over_queries(x: Tensor, y: Tensor) -> Tensor:
        """Those of all the heads that share a key."""
        rows = x.shape[1] // key.shape[1] * x.shape[2]
        x, y = (z.reshape([z.shape[0], key.shape[1], rows, z.shape[3]]) for z in (x, y))
        return x.mT @ y

    return [nn.attend(of_scores, key), summed_over_queries(of_scores, query), summed_over_queries(weights, grad)]
