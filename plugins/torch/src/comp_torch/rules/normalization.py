"""Softmax and the normalisations, kept whole so that their statistics are taken once, in f32 or wider."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn
from comp_torch.rules.promotion import promoted
from comp_torch.rules.table import at_least_1d, family, rule, widened

family(
    {
        "_softmax": lambda x, dim, *_: nn.softmax(x, dim),
        "_safe_softmax": lambda x, dim, *_: nn.softmax(x, dim, masked=True),
        "_log_softmax": lambda x, dim, *_: nn.log_softmax(x, dim),
    },
    promoted,
    at_least_1d,
)


@rule("native_layer_norm")
def layer_norm(x: Tensor, shape: Sequence[Extent], scale: Any, bias: Any, epsilon: float) -> Sequence[Tensor]:
    return nn.layer_norm(x, range(-len(shape), 0), scale, bias, epsilon)


@rule("native_group_norm")
def group_norm(x: Tensor, scale: Any, bias: Any, *sizes_and_epsilon: Any) -> Sequence[Tensor]:
    *_, groups, epsilon = sizes_and_epsilon
    return nn.group_norm(x, groups, scale, bias, epsilon)


@rule("_weight_norm_interface_backward", widened)
def weight_norm_backward(grad: Tensor, direction: Tensor, length: Tensor, norms: Tensor, dim: int) -> list[Tensor]:
    along = t.reduce_sum(grad * direction, [d for d in range(grad.rank) if d != dim], keepdims=True) / norms
    return [length / norms * (grad - direction * along / norms), along]


@rule("_native_batch_norm_legit_no_training")
def batch_norm(x: Tensor, scale: Any, bias: Any, mean: Tensor, variance: Tensor, _: float, epsilon: float) -> Any:
    """On a CPU, inference saves no statistics."""
    nothing = t.full([0], 0, x.element)
    return nn.batch_norm(x, mean, variance, scale, bias, epsilon), nothing, nothing
