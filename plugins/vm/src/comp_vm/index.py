"""An image as JSON. Tuples and records are lists; other values are objects with one key, which names their kind.

Arrays and bytes stay outside the JSON, as an offset into the file's blobs.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from comp.ir.types import dtype_named
from comp_vm.bytecode.image import Export, Global, Image, Import, Routine, SourceLine
from comp_vm.signature import Signature, Slot

ALIGNMENT = 64


def padding(size: int) -> int:
    return -size % ALIGNMENT


class Blobs:
    """With `merges`, equal blobs are stored once."""

    def __init__(self, merges: bool = False) -> None:
        self._offsets: dict[bytes, int] | None = {} if merges else None
        self.parts: list[Any] = []
        self.size = 0

    def add(self, data: Any) -> int:
        offset = self.size
        if self._offsets is not None:
            offset = self._offsets.setdefault(hashlib.sha256(data).digest(), offset)
        if offset == self.size:
            self.parts += [data, bytes(padding(len(data)))]
            self.size += len(data) + padding(len(data))
        return offset


def pack_image(image: Image, blobs: Blobs) -> dict[str, Any]:
    def pack(value: Any) -> Any:
        match value:
            case None | bool() | int() | str():
                return value
            case tuple() | list():
                return [pack(item) for item in value]
            case float():
                return {"float": value.hex()}
            case dict():
                return {"dict": [[pack(key), pack(item)] for key, item in value.items()]}
            case bytes():
                return {"bytes": [blobs.add(value), len(value)]}
            case np.dtype():
                return {"dtype": value.name}
            case np.generic():
                return {"scalar": pack(np.asarray(value))}
            case np.ndarray():
                is_splat = value.size > 1 and not any(value.strides)
                stored = np.ascontiguousarray(value[(0,) * value.ndim] if is_splat else value).reshape(-1)
                offset = blobs.add(memoryview(stored.view(np.uint8)))  # type: ignore[arg-type]
                return {"splat" if is_splat else "array": [offset, value.dtype.name, list(value.shape)]}
            case Signature():
                return [pack(value.arguments), pack(value.results)]
            case Slot():
                return pack(
                    (value.shape, value.dtype, value.name, value.written, value.kind, value.donated, value.bounds)
                )
        raise TypeError(f"a program cannot be saved with a {type(value).__name__} in it")

    first, *others = [{name: pack(getattr(variant, name)) for name in _IMAGE} for variant in image.variants]
    return first | {"fallbacks": others} if others else first


def unpack_image(packed: Any, blobs: memoryview) -> Image:
    """Raises `ValueError`, `TypeError` or `LookupError` unless every field has the type that `Image` declares."""

    def blob(offset: int, size: int) -> memoryview:
        if offset % ALIGNMENT or not 0 <= offset <= offset + size <= len(blobs):
            raise ValueError("data lies outside the file")
        return blobs[offset : offset + size]

    def array(offset: int, name: str, shape: list[int]) -> np.ndarray:
        dtype, extents = dtype_named(name), _many(_integer)(shape)
        return np.frombuffer(blob(offset, math.prod(extents) * dtype.itemsize), dtype).reshape(extents)

    def unpack(value: Any) -> Any:
        if type(value) is list:
            return tuple([unpack(item) for item in value])
        return unpack_tagged(*value.popitem()) if type(value) is dict else value

    def unpack_tagged(kind: str, content: Any) -> Any:
        return readers[kind](content)

    readers: dict[str, Callable[[Any], Any]] = {
        "float": float.fromhex,
        "dict": lambda items: dict(unpack(items)),
        "bytes": lambda span: bytes(blob(*span)),
        "dtype": dtype_named,
        "scalar": lambda held: _array(unpack(held))[()],
        "array": lambda fields: array(*fields),
        "splat": lambda fields: np.broadcast_to(array(fields[0], fields[1], []), fields[2]),
    }

    def fields(variant: Any) -> dict[str, Any]:
        return {name: check(unpack(variant[name])) for name, check in _IMAGE.items()}

    return Image(**fields(packed), fallbacks=tuple([Image(**fields(each)) for each in packed.get("fallbacks", ())]))


def _instance(kind: type) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise TypeError(f"a {type(value).__name__} stands for a {kind.__name__}")
        return value

    return check


def _integer(value: Any) -> int:
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise TypeError("an integer is missing, or too large")
    return value


def _optional(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None else check(value)


def _many(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda values: tuple([check(value) for value in values])


def _record(make: Callable[..., Any], *checks: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda values: make(*[check(value) for check, value in zip(checks, values, strict=True)])


_text, _flag, _dict, _array = _instance(str), _instance(bool), _instance(dict), _instance(np.ndarray)
_extents = _many(_optional(_integer))
_slots = _many(_record(Slot, _extents, _instance(np.dtype), _optional(_text), _flag, _text, _flag, _extents))
_signature = _record(Signature, _slots, _slots)
_constants = _many(_record(lambda *pair: pair, _integer, _integer))
_IMAGE = {
    "code": _array,
    "routines": _many(_record(Routine, _text, _integer, _integer, _text, _text, _constants)),
    "imports": _many(_record(Import, _text, _dict, _text, _text, _integer, _optional(_signature))),
    "globals": _many(_record(Global, _text, _optional(_array), _optional(_integer))),
    "exports": _many(_record(Export, _text, _integer, _signature, _dict)),
    "initializers": _many(_integer),
    "messages": _many(_text),
    "places": _many(_record(SourceLine, _integer, _text, _integer, _integer, _text)),
    "metadata": _dict,
}
