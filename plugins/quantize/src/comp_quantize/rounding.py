"""Rounds groups of weights to integers that share a scale. A scale is a bf16, which has the range of f32."""

from __future__ import annotations

from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import NDArray

Array = NDArray[Any]

_GROUPS_AT_ONCE = 2048  # which stay in cache through all the trials
_TRIED_ENDS = -8.0, -8.6, -7.4, 7.0  # where a group's extreme weight may land; beyond -8 it is clipped


def rounded(groups: Array, bits: int) -> tuple[Array, Array]:
    """For a matrix with a group in each row: the integers, and a column of scales."""
    numbers, scales = np.empty(groups.shape, np.int8), np.empty((len(groups), 1), bfloat16)
    with np.errstate(all="ignore"):
        for start in range(0, len(groups), _GROUPS_AT_ONCE):
            some = slice(start, start + _GROUPS_AT_ONCE)
            weights = np.array(groups[some].T, np.float32, order="C")  # NumPy is quick along the long axis.
            scales[some, 0] = scale = (_covering if bits == 8 else _nearest)(weights)
            numbers[some] = _integers(weights, scale.astype(np.float32), bits).T
    return numbers, scales


def _integers(weights: Array, scales: Array, bits: int) -> Array:
    quotients = np.rint(weights / np.where(scales == 0, np.float32(1), scales))
    return quotients.clip(-(1 << bits - 1), (1 << bits - 1) - 1, out=quotients)  # type: ignore[no-any-return]


def _covering(weights: Array) -> Array:
    """The least scale that clips nothing."""
    least = abs(weights).max(0) / np.float32(127)
    return ((least.view(np.uint32) + 0xFFFF) >> 16).astype(np.uint16).view(bfloat16)  # type: ignore[no-any-return]


def _nearest(weights: Array) -> Array:
    """With 16 levels it pays to search: each trial fixes the integers, and least squares then gives their scale."""
    low, high = weights.min(0), weights.max(0)
    extreme = np.where(high > -low, high, low)
    size = np.where(extreme == 0, np.float32(1), abs(extreme))
    unit, best, gain = weights / size, np.zeros_like(size), np.zeros_like(size)  # No square of these overflows.
    for end in _TRIED_ENDS:
        numbers = _integers(unit, np.sign(extreme) / np.float32(end), 4)
        along = np.einsum("ij,ij->j", numbers, unit)
        scale = along / np.einsum("ij,ij->j", numbers, numbers)
        best, gain = np.where(along * scale > gain, scale, best), np.fmax(along * scale, gain)
    return (best * size).astype(bfloat16)
