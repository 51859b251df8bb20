"""Reads constants: those inside the model, and those in data files beside it, which are mapped."""

from __future__ import annotations

import math
import mmap
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from comp.errors import Error
from comp.files import reading
from comp.ir import ELEMENT_TYPES, DenseAttr
from comp_onnx.reader.types import text
from comp_onnx.schemas import DTYPES

MAX_SPARSE_BYTES = 1 << 31  # of the dense form


class Weights:
    """The constants of the model file `filename`."""

    def __init__(self, filename: str) -> None:
        self.model = Path(filename)
        self._files: dict[str, memoryview] = {}

    def read(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> DenseAttr | tuple[str, ...]:
        """A tensor of strings is kept as a list, so that its user can be named when it is refused."""
        if isinstance(tensor, onnx.SparseTensorProto):
            return DenseAttr.of(self._densified(tensor))
        if tensor.data_type == onnx.TensorProto.STRING:
            return tuple(map(text, tensor.string_data))
        return DenseAttr.of(self._array(tensor))

    def _fault(self, tensor: onnx.TensorProto, problem: str, hint: str | None = None) -> Error:
        which = f"the tensor '{text(tensor.name)}'" if tensor.name else "a tensor"
        return Error(f"{which} of {self.model} {problem}", hint=hint)

    def _array(self, tensor: onnx.TensorProto) -> NDArray[Any]:
        if tensor.data_type not in DTYPES:
            raise self._fault(tensor, f"has the type {tensor.data_type}, which is no numeric one")
        dtype, shape = DTYPES[tensor.data_type], list(tensor.dims)
        if min(shape, default=0) < 0:
            raise self._fault(tensor, f"has the shape {shape}")
        try:
            if tensor.data_location != onnx.TensorProto.EXTERNAL:
                return numpy_helper.to_array(tensor)
            bits = 8 if dtype == np.bool_ else ELEMENT_TYPES[dtype].width  # type: ignore[attr-defined]
            data = self._external(tensor, -(-math.prod(shape) * bits // 8))
            if bits >= 8:
                return np.frombuffer(data, dtype).reshape(shape)
            return numpy_helper.to_array(onnx.TensorProto(data_type=tensor.data_type, dims=shape, raw_data=bytes(data)))
        except (ValueError, TypeError, OverflowError, MemoryError):
            raise self._fault(tensor, f"does not hold the data of a {dtype}{shape}") from None

    def _external(self, tensor: onnx.TensorProto, size: int) -> memoryview:
        entries = {text(entry.key): text(entry.value) for entry in tensor.external_data}
        location = entries.get("location", "")
        if location not in self._files:
            self._files[location] = _mapped(self._inside_folder(tensor, location))
        file, start = self._files[location], int(entries.get("offset", 0))
        if int(entries.get("length") or 0) not in (0, size):
            raise ValueError
        if not 0 <= start <= len(file) - size:
            problem = f"needs bytes {start:,} to {start + size:,} of {location}, which has {len(file):,}"
            raise self._fault(tensor, problem, "if that file was downloaded, it may have been cut short")
        return file[start : start + size]

    def _inside_folder(self, tensor: onnx.TensorProto, location: str) -> Path:
        """A model that is itself a link, as in Hugging Face's cache, also owns the folder that it points into."""
        if not self.model.is_file():
            hint = "give the model as a path, so that its folder is known"
            raise self._fault(tensor, f"is kept in the file '{location}'", hint)
        path = self.model.parent / location
        folders = (self.model.parent.resolve(), self.model.resolve().parent)
        if os.path.isabs(location) or not any(map(Path(os.path.realpath(path)).is_relative_to, folders)):
            raise self._fault(tensor, f"is kept in '{location}', which is outside the model's folder")
        if not os.path.isfile(path):
            raise self._fault(tensor, f"is kept in '{location}', which is missing", "put that file beside the model")
        return path

    def _densified(self, sparse: onnx.SparseTensorProto) -> NDArray[Any]:
        values, places, shape = self._array(sparse.values), self._array(sparse.indices), list(sparse.dims)
        if math.prod(shape) * values.itemsize > MAX_SPARSE_BYTES:
            raise self._fault(sparse.values, f"would take more than {MAX_SPARSE_BYTES:,} bytes once it is dense")
        try:
            dense = np.zeros(shape, values.dtype)
            dense[tuple(places.T) if places.ndim == 2 else np.unravel_index(places, shape)] = values
        except (ValueError, TypeError, IndexError):
            raise self._fault(sparse.values, f"has indices that do not fit its values and the shape {shape}") from None
        return dense


def _mapped(path: Path) -> memoryview:
    with reading(path) as file:
        is_empty = os.fstat(file.fileno()).st_size == 0
        return memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
