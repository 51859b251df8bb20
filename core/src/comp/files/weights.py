"""Weights by name: from arrays, or mapped from a file."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors

from comp.errors import Error
from comp.files import StrPath, read_bytes, reporting
from comp.ir import ELEMENT_TYPES

Params = StrPath | Mapping[str, Any]

_DTYPES: dict[str, Any] = {
    "BOOL": np.bool_,
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
    "C64": np.complex64,
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def read_params(params: Params) -> dict[str, np.ndarray]:
    """Arrays are copied, since they become constants; a safetensors file is mapped."""
    if isinstance(params, (str, PathLike)):
        return _map_safetensors(Path(params))
    if not isinstance(params, Mapping):
        raise Error(f"params must be a safetensors file or a mapping of names to arrays, got {type(params).__name__}")
    arrays = {name: np.array(np.asarray(value), order="C") for name, value in params.items()}
    for name, array in arrays.items():
        if array.dtype not in ELEMENT_TYPES:
            got = f"{type(params[name]).__name__} of {array.dtype}"
            raise Error(f"the parameter '{name}' must be an array of numbers in native byte order, got a {got}")
    return arrays


def _map_safetensors(path: Path) -> dict[str, np.ndarray]:
    # The library checks the file. Its own arrays are copies, and lack bf16.
    size = int.from_bytes(read_bytes(path, 8), "little")
    try:
        with reporting("read", path), safetensors.safe_open(path, "numpy") as checked:
            names = checked.keys()
            data = np.asarray(np.memmap(path, np.uint8, "r"))
    except safetensors.SafetensorError as cause:
        raise Error(f"{path} is not a valid safetensors file: {cause}") from None
    header = json.loads(data[8 : 8 + size].tobytes())
    arrays = {}
    for name in names:
        entry = header[name]
        if entry["dtype"] not in _DTYPES:
            raise Error(f"'{name}' in {path} has the type {entry['dtype']}, which cannot be bound")
        start = 8 + size + entry["data_offsets"][0]
        array = np.frombuffer(data, _DTYPES[entry["dtype"]], math.prod(entry["shape"]), start).reshape(entry["shape"])
        arrays[name] = np.require(array, requirements="A")
    return arrays
