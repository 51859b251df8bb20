"""Gives a custom call that is a C function the form of one written in Python."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from comp.errors import Error
from comp.program import CustomCall

_POINTERS = ctypes.POINTER(ctypes.c_void_p)
_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int, _POINTERS, _POINTERS)


def python_form(pointer: Any) -> Callable[..., list[np.ndarray]]:
    function = ctypes.cast(pointer, _SIGNATURE)

    def run(call: CustomCall, *arrays: np.ndarray) -> list[np.ndarray]:
        shapes: list[Any] = [result.shape for result in call.results]
        if any(None in shape for shape in shapes):
            raise Error(f"the native custom call '{call.name}' needs results of static shapes")
        arguments = [np.ascontiguousarray(array) for array in arrays]
        results = [np.zeros(shape, result.dtype) for shape, result in zip(shapes, call.results, strict=True)]
        if status := function(_addresses(arguments), _addresses(results)):
            raise Error(f"the custom call '{call.name}' failed with the status {status}")
        return results

    return run


def _addresses(arrays: Sequence[np.ndarray]) -> Any:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
