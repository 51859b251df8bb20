"""NumPy's `.npy` and `.npz` files, with the element types that NumPy itself lacks."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from comp.errors import Error
from comp.files import reading, replacing
from comp.ir.types import dtype_named

# NumPy saves f8E5M2 under a name that it cannot read back, and the other such types as plain bytes.
_E5M2, _BYTE = b"{'descr': '<f1'", b"{'descr': '|V1'"


def read_arrays(path: Path) -> dict[str, np.ndarray] | np.ndarray:
    with reading(path) as file:
        try:
            if _head(file).startswith(b"PK"):
                with zipfile.ZipFile(file) as archive:
                    return {name.removesuffix(".npy"): _read(archive.open(name)) for name in archive.namelist()}
            return _read(file)
        except Exception as cause:  # NumPy passes on whatever zipfile, zlib or its header's parser raise.
            raise Error(f"{path} is not a NumPy file of plain arrays: {str(cause).partition('. ')[0]}") from None


def _head(stream: Any) -> bytes:
    return bytes(stream.peek(32)[:32])


def _read(stream: Any) -> np.ndarray:
    if _E5M2 in _head(stream):
        return _read(io.BufferedReader(io.BytesIO(stream.read().replace(_E5M2, _BYTE, 1)))).view(
            dtype_named("float8_e5m2")
        )
    return np.lib.format.read_array(SimpleNamespace(read=stream.read))  # type: ignore[arg-type]


def restore_type(array: np.ndarray, dtype: Any) -> np.ndarray:
    """Plain bytes as the type that is wanted, if that is one which NumPy saves as plain bytes."""
    return array.view(dtype) if array.dtype == _saved_as(np.dtype(dtype)) else array


def _saved_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"V{dtype.itemsize}") if dtype.type.__module__ == "ml_dtypes" else dtype


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """An `.npy` file of the only array, or else an `.npz` file."""
    plain = {name: array.view(_saved_as(array.dtype)) for name, array in arrays.items()}
    is_single = path.suffix.lower() == ".npy"
    if is_single and len(plain) != 1:
        raise Error(f"an .npy file holds one array, but there are {len(plain)}", hint="name an .npz file")
    with replacing(path) as partial, partial.open("wb") as file:
        if is_single:  # Given a real file, NumPy writes it from C, and overlooks a failure.
            np.lib.format.write_array(SimpleNamespace(write=file.write), *plain.values())  # type: ignore[arg-type, call-arg]
        else:
            np.savez(file, allow_pickle=False, **plain)
