"""What narrow weights and rounded activations are, in StableHLO. Any target runs these; `cpu` knows their form."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from comp.ir import DTYPES, bf16, f16, f32, i8
from comp_quantize.rounding import Array, rounded
from comp_stablehlo import tensors as t

GROUP = 32
LEAST_GROUP = 8
_FLOATS = {"f16": f16, "bf16": bf16}
_BITS = {"int8": 8, "int4": 4}
_F16_RANGE, _F32_RANGE = (2.0**-14, 65504.0), (2.0**-126, 2.0**127)  # of the largest weight: a normal number


def narrowed(weights: Array, dim: int, kind: str) -> t.Tensor | None:
    """In f32. None where `kind` is no narrower, or cannot hold the weights."""
    low, high = _F16_RANGE if kind == "f16" else _F32_RANGE
    if not low <= np.maximum(-float(weights.min()), float(weights.max())) <= high:
        return None
    if kind in _FLOATS:
        return t.constant(weights.astype(DTYPES[_FLOATS[kind]])).to(f32) if weights.itemsize > 2 else None
    turned = np.moveaxis(weights, dim, -1)
    *outer, length = turned.shape
    if length < LEAST_GROUP:
        return None
    group = math.gcd(length, GROUP) if length % LEAST_GROUP == 0 else length
    bits = _BITS[kind] if group % 2 == 0 and group <= GROUP else 8  # One scale for a long row is too few for 16 levels.
    numbers, scales = rounded(turned.reshape(-1, group), bits)
    shape = *outer, length // group
    values = _stored(numbers.reshape(*shape, group), bits) * t.constant(scales.reshape(*shape, 1)).to(f32)
    return values.reshape(turned.shape).move_axis(-1, dim)


def _stored(numbers: Array, bits: int) -> t.Tensor:
    if bits == 8:
        return t.constant(numbers).to(f32)
    nibbles = (numbers + 8).view(np.uint8)
    pairs = t.constant(nibbles[..., ::2] | nibbles[..., 1::2] << 4).unsqueeze(-1)
    return ((pairs >> t.constant(np.array([0, 4], np.uint8))) & 15).reshape(numbers.shape).to(f32) - 8


def rounded_to_bytes(x: t.Tensor, dim: int) -> t.Tensor:
    """Each group along `dim` becomes 8-bit integers times a scale. An infinity or NaN spreads to its group."""
    turned: Any = x.move_axis(dim, -1)
    groups = turned.reshape([*turned.shape[:-1], turned.shape[-1] // GROUP, GROUP])
    largest = t.reduce_max(abs(groups), -1, keepdims=True)
    numbers = t.rint(groups * (127 / t.maximum(largest, 2.0**-120))).to(i8)
    return (numbers.to(f32) * (largest / 127)).reshape(turned.shape).move_axis(-1, dim)
