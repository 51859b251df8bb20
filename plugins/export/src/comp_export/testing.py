"""Calls an exported library through ctypes, as its program is called in Python."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from comp.errors import Error
from comp_export.names import Names
from comp_vm.program import Program
from comp_vm.signature import Slot


class Tensor(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("shape", ctypes.POINTER(ctypes.c_int64)))


def tensors(arrays: Any) -> Any:
    """A list for a call, over dense arrays that the caller keeps alive. None stands for a result to allocate."""
    each = [Tensor() if a is None else Tensor(a.ctypes.data, (ctypes.c_int64 * a.ndim)(*a.shape)) for a in arrays]
    return (Tensor * len(each))(*each)


class Library:
    """The library at `path`, which was exported from `program`."""

    def __init__(self, path: Path, program: Program) -> None:
        names = Names.of(path)
        self.handle = ctypes.CDLL(str(path.absolute()))
        self.signatures = {export.name: export.signature for export in program.image.public}
        self.functions = {name: self.handle[symbol] for name, symbol in names.symbols(self.signatures).items()}
        self.free, self.error = self.handle[f"{names.prefix}_free"], self.handle[f"{names.prefix}_error"]
        self.error.restype = ctypes.c_char_p

    def call(self, name: str, arguments: Any, results: Any) -> None:
        if self.functions[name](arguments, results):
            raise Error(self.error().decode(errors="replace"))

    def __getitem__(self, name: str) -> Callable[..., Any]:
        """Arguments are copied, so that none is donated."""

        def function(*values: Any) -> Any:
            signature = self.signatures[name]
            arrays = [np.array(x, slot.dtype, order="C") for x, slot in zip(values, signature.arguments, strict=True)]
            results = tensors([None] * len(signature.returned))
            self.call(name, tensors(arrays), results)
            taken = tuple(map(self.take, results, signature.returned))
            return taken[0] if len(taken) == 1 else taken

        return function

    def take(self, result: Tensor, slot: Slot) -> np.ndarray:
        """A copy of a result, which is then freed."""
        shape = result.shape[: len(slot.shape)]
        data = ctypes.string_at(result.data, math.prod(shape) * slot.dtype.itemsize)
        self.free(ctypes.byref(result))
        return np.frombuffer(data, slot.dtype).reshape(shape)
