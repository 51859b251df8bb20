"""How PyTorch reduces its operators to those that have rules: its own decompositions, and a few that it lacks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.nn import functional

from comp_torch.fx.nodes import is_composite, rule_name

aten = torch.ops.aten
_FOREACH = "abs add addcdiv addcmul clamp_max clamp_min copy div exp lerp log maximum minimum mul neg norm pow"
_FOREACH += " reciprocal rsqrt sign sqrt sub"
_SPELT = {
    "addcdiv": lambda x, y, z, factor=1: x + factor * y / z,
    "addcmul": lambda x, y, z, factor=1: x + factor * y * z,
    "copy": aten.copy.default,
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(x, order, dtype=dtype),
}


@cache
def decompositions() -> dict[Any, Any]:
    """Callers must not change it."""
    table = {
        **decomposition_table,
        **dict(torch.export.default_decompositions().items()),
        **dict(_foreach_decompositions()),
        aten.binary_cross_entropy.default: _binary_cross_entropy,
        aten._native_multi_head_attention.default: _attention,
        aten._transformer_encoder_layer_fwd.default: _encoder_layer,
    }
    return {target: function for target, function in table.items() if _needs_one(target)}


def _needs_one(target: Any) -> bool:
    """One that changes its arguments stays out, unless it is composite: its parts would change them too."""
    if not isinstance(target, torch._ops.OpOverload) or target.namespace != "aten" or rule_name(target):
        return False
    return not target._schema.is_mutable or is_composite(target)


def _foreach_decompositions() -> Iterator[tuple[Any, Any]]:
    """Optimizers apply an operator to whole lists of tensors."""
    for name in _FOREACH.split():
        packet = getattr(aten, f"_foreach_{name}")
        for overload in set(packet.overloads()) - ({"Tensor"} if name.startswith("addc") else set()):
            yield getattr(packet, overload), partial(_for_each, _SPELT.get(name) or getattr(torch, name))


def _for_each(function: Any, *arguments: Any, **keywords: Any) -> list[Any]:
    count = next(len(given) for given in arguments if isinstance(given, (list, tuple)))
    columns = [given if isinstance(given, (list, tuple)) else [given] * count for given in arguments]
    return [function(*row, **keywords) for row in zip(*columns, strict=True)]


def _binary_cross_entropy(x: Any, target: Any, *options: Any, **keywords: Any) -> Any:
    for name, given in ("input", x), ("target", target):
        aten._assert_async.msg(((given >= 0) & (given <= 1)).all(), f"all elements of {name} should be between 0 and 1")
    return decomposition_table[aten.binary_cross_entropy.default](x, target, *options, **keywords)


def _attention(
    query: Any,
    key: Any,
    value: Any,
    width: int,
    heads: int,
    in_weight: Any,
    in_bias: Any,
    out_weight: Any,
    out_bias: Any,
    mask: Any = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Any, Any]:
    """What `nn.MultiheadAttention` calls for inference. It hides the positions where the mask is not zero."""
    q, k, v = (
        functional.linear(x, weight, bias).unflatten(-1, (heads, -1)).transpose(1, 2)
        for x, weight, bias in zip((query, key, value), in_weight.chunk(3), in_bias.chunk(3), strict=True)
    )
    scores = (q * (width // heads) ** -0.5) @ k.mT
    if mask is not None:
        is_of_padding = mask_type == 1
        scores = scores.masked_fill((mask[:, None, None] if is_of_padding else mask) != 0, -torch.inf)
    weights = scores.softmax(-1)
    result = functional.linear((weights @ v).transpose(1, 2).flatten(2), out_weight, out_bias)
    return result, weights.mean(1) if average_weights else weights


def _encoder_layer(x: Any, *arguments: Any) -> Any:
    """What `nn.TransformerEncoderLayer` calls for inference."""
    width, heads, in_weight, in_bias, out_weight, out_bias, use_gelu, norm_first, epsilon = arguments[:9]
    norm_1, norm_2, up, down = (arguments[i : i + 2] for i in range(9, 17, 2))
    mask, mask_type = (*arguments[17:], None, None)[:2]

    def attend(x: Any) -> Any:
        return _attention(x, x, x, width, heads, in_weight, in_bias, out_weight, out_bias, mask, mask_type=mask_type)[0]

    def feed_forward(x: Any) -> Any:
        return functional.linear((functional.gelu if use_gelu else functional.relu)(functional.linear(x, *up)), *down)

    def normalised(x: Any, norm: Any) -> Any:
        return functional.layer_norm(x, x.shape[-1:], norm[0], norm[1], epsilon)

    for block, norm in (attend, norm_1), (feed_forward, norm_2):
        x = x + block(normalised(x, norm)) if norm_first else normalised(x + block(x), norm)
    return x
