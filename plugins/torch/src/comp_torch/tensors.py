"""Tensors as NumPy arrays, and back, sharing memory."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from comp.ir import ELEMENT_TYPES

Array = np.ndarray[Any, Any]

_BY_NAME = {dtype.name: dtype for dtype in ELEMENT_TYPES}
NUMPY_TYPES: dict[torch.dtype, np.dtype[Any]] = {
    getattr(torch, name): dtype
    for name, dtype in _BY_NAME.items()
    if hasattr(torch, name) and name not in ("int1", "int2", "int4", "uint1", "uint2", "uint4")
}
ELEMENTS = {own: ELEMENT_TYPES[dtype] for own, dtype in NUMPY_TYPES.items()}
# NumPy itself lacks these, so they cross as integers of the same size.
_FOREIGN = {dtype: own for own, dtype in NUMPY_TYPES.items() if dtype.isbuiltin != 1}
_FIRST_ADDRESS = 1
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize // 2)).from_address(_FIRST_ADDRESS))


def to_array(tensor: torch.Tensor) -> Array:
    """An array that keeps the tensor's memory alive."""
    if (dtype := NUMPY_TYPES[tensor.dtype]) in _FOREIGN:
        return to_array(tensor.detach().view(getattr(torch, f"int{8 * dtype.itemsize}"))).view(dtype)
    return np.asarray(tensor.numpy(force=True))


def borrow(tensor: torch.Tensor, shape: Sequence[int], strides: Sequence[int] | None = None) -> Array:
    """An array over the tensor's memory, for as long as the caller holds the tensor. Strides count elements.

    It is several times as fast as `Tensor.numpy`, which also forbids resizing the tensor ever after.
    """
    dtype, address = NUMPY_TYPES[tensor.dtype], tensor.data_ptr()
    if not address:  # It is empty, or one of autograd's zero tensors.
        return np.zeros(shape, dtype)
    steps = strides and [stride * dtype.itemsize for stride in strides]
    return np.ndarray(shape, dtype, _MEMORY, address - _FIRST_ADDRESS, steps or None)


def bytes_at(addresses: Array) -> bytes:
    return np.frombuffer(_MEMORY, np.uint8)[addresses - _FIRST_ADDRESS].tobytes()


def to_tensor(array: Array) -> torch.Tensor:
    if array.dtype in _FOREIGN:
        return torch.from_numpy(array.view(f"i{array.itemsize}")).view(_FOREIGN[array.dtype])
    return torch.from_numpy(array)
