"""Weights by name: from arrays, or from safetensors files. Both are copied, so a program keeps what it was given."""

from __future__ import annotations

import hashlib
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from comp.errors import Error
from comp.files import StrPath, decode, read_bytes, reading
from comp.ir import ELEMENT_TYPES
from comp.ir.types import dtype_named

Params = StrPath | Sequence[StrPath] | Mapping[str, Any]

MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_ALIGNMENT = 64
_DTYPES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
    "C64": "complex64",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def read_params(params: Params) -> Mapping[str, np.ndarray]:
    """Arrays by name, a safetensors file, the `.json` index of several, or a list of such files."""
    if isinstance(params, Checkpoint):
        return params
    files = [params] if isinstance(params, (str, PathLike)) else params
    if isinstance(files, (list, tuple)) and all(isinstance(file, (str, PathLike)) for file in files):
        return Checkpoint(list(map(Path, files)))
    if not isinstance(params, Mapping):
        raise Error(
            f"params must be a safetensors file, a list of them, or arrays by name, got {type(params).__name__}"
        )
    arrays = {name: np.array(np.asarray(value), order="C") for name, value in params.items()}
    for name, array in arrays.items():
        if array.dtype not in ELEMENT_TYPES:
            got = f"{type(params[name]).__name__} of {array.dtype}"
            raise Error(f"the parameter '{name}' must be an array of numbers in native byte order, got a {got}")
    return arrays


def size_of(params: Mapping[str, np.ndarray]) -> int:
    if isinstance(params, Checkpoint):
        return sum(shard.size for shard in params.shards.values())
    return sum(array.nbytes for array in params.values())


def digest_of(params: Mapping[str, np.ndarray]) -> list[object]:
    """Facts that are equal only for equal weights."""
    if isinstance(params, Checkpoint):
        digests = {shard: shard.digest() for shard in params.shards.values()}
        return [(name, [digests[shard] for shard in shards]) for name, shards in params.homes.items()]
    return [
        (name, array.shape, array.dtype, hashlib.sha256(array.reshape(-1).view("u1").data).hexdigest())
        for name, array in params.items()
    ]


class Checkpoint(Mapping[str, np.ndarray]):
    """Safetensors files. A tensor is read when it is asked for, so the others may be of any size and type."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.shards: dict[str, _Shard] = {}
        self.homes: dict[str, list[_Shard]] = {}
        for path in paths:
            if path.suffix.lower() == ".json":
                index = _read_index(path)
                shards = {file: self._shard(path.parent / file) for file in dict.fromkeys(index.values())}
                homes = {name: shards[file] for name, file in index.items()}
            else:
                shard = self._shard(path)
                homes = dict.fromkeys(shard.entries, shard)
            for name, shard in homes.items():
                if name not in shard.entries:
                    raise Error(f"{path} lists '{name}' in {shard.path}, which lacks it")
                if shard not in self.homes.setdefault(name, []):
                    self.homes[name].append(shard)

    def _shard(self, path: Path) -> _Shard:
        shard = _Shard(path)
        return self.shards.setdefault(os.path.realpath(path), shard)

    def __getitem__(self, name: str) -> np.ndarray:
        first, *others = self.homes[name]
        if others:
            raise Error(f"'{name}' is in both {first.path} and {others[0].path}", hint="give it only once")
        return first.read(name)

    def __contains__(self, name: object) -> bool:
        return name in self.homes

    def __iter__(self) -> Iterator[str]:
        return iter(self.homes)

    def __len__(self) -> int:
        return len(self.homes)


def _read_index(path: Path) -> dict[str, str]:
    try:
        index = json.loads(decode(read_bytes(path), str(path)))
    except (ValueError, RecursionError) as cause:
        raise Error(f"{path} is not valid JSON: {cause}") from None
    files = index.get("weight_map") if isinstance(index, dict) else None
    if not isinstance(files, dict) or not all(isinstance(file, str) for file in files.values()):
        raise Error(f"{path} has no 'weight_map' from names to files", hint="give model.safetensors.index.json")
    return files


class _Shard:
    """One file. The safetensors library is of no use here: it refuses all of a file for one type that it lacks."""

    def __init__(self, path: Path) -> None:
        self.path, self._absolute = path, path.absolute()
        with reading(path) as file:
            self.size, _ = self._state = _state(file)
            length = int.from_bytes(file.read(8), "little")
            self._start = 8 + length
            if length > MAX_HEADER_BYTES or self._start > self.size:
                raise self._invalid("it does not start with a whole header")
            try:
                header = json.loads(file.read(length))
                self.entries = {name: _entry(entry) for name, entry in header.items() if name != "__metadata__"}
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                raise self._invalid("its header is damaged") from None
        position = 0
        for begin, end in sorted(span for *_, span in self.entries.values()):
            if begin != position or end < begin:
                raise self._invalid("its tensors overlap or leave a gap")
            position = end
        if self._start + position != self.size:
            raise self._invalid(f"it has {self.size:,} bytes, and its header says {self._start + position:,}")

    def _invalid(self, cause: str) -> Error:
        return Error(f"{self.path} is not a valid safetensors file: {cause}")

    @contextmanager
    def _unchanged(self) -> Iterator[BinaryIO]:
        with reading(self._absolute) as file:
            yield file
            if _state(file) != self._state:
                raise Error(f"{self.path} changed while its weights were being read")

    def digest(self) -> str:
        with self._unchanged() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    def read(self, name: str) -> np.ndarray:
        type, shape, (begin, end) = self.entries[name]
        if type not in _DTYPES:
            raise Error(f"'{name}' in {self.path} has the type {type}, which cannot be bound")
        size = end - begin
        if math.prod(shape) * dtype_named(_DTYPES[type]).itemsize != size:
            raise self._invalid(f"'{name}' has {size:,} bytes for {type}{shape}")
        memory = np.empty(size + _ALIGNMENT, np.uint8)
        data = memory[-memory.ctypes.data % _ALIGNMENT :][:size]
        with self._unchanged() as file:
            file.seek(self._start + begin)
            file.readinto(data)  # type: ignore[attr-defined]
        data.flags.writeable = False
        try:
            return data.view(dtype_named(_DTYPES[type])).reshape(shape)
        except ValueError:
            raise self._invalid(f"no array can have the shape of '{name}'") from None


def _entry(entry: Any) -> tuple[str, list[int], tuple[int, int]]:
    shape, (begin, end) = list(entry["shape"]), entry["data_offsets"]
    if not all(type(number) is int and number >= 0 for number in (*shape, begin, end)):
        raise ValueError
    return str(entry["dtype"]), shape, (begin, end)


def _state(file: BinaryIO) -> tuple[int, int]:
    state = os.fstat(file.fileno())
    return state.st_size, state.st_mtime_ns
