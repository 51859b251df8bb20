"""Tensors as NumPy arrays, and back, sharing memory."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import torch

Array = np.ndarray[Any, Any]

# NumPy lacks these types, so they cross as integers of the same size.
_FOREIGN = {
    getattr(torch, name): (bits, np.dtype(getattr(ml_dtypes, name)))
    for name, bits in (("bfloat16", torch.int16), ("float8_e4m3fn", torch.int8), ("float8_e5m2", torch.int8))
}
_NATIVE = {dtype: own for own, (_, dtype) in _FOREIGN.items()}


def to_array(tensor: torch.Tensor) -> Array:
    if tensor.dtype in _FOREIGN:
        bits, dtype = _FOREIGN[tensor.dtype]
        return to_array(tensor.detach().view(bits)).view(dtype)
    return np.asarray(tensor.numpy(force=True))


def to_tensor(array: Array) -> torch.Tensor:
    if array.dtype in _NATIVE:
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(_NATIVE[array.dtype])
    return torch.from_numpy(array)
