"""The builtin attributes. All are immutable and hashable.

Most are plain Python values: `bool`, `str`, `int` (an i64), `float` (an f64), `tuple` (an array in square
brackets) and `Type`. The classes here cover the rest. A dialect's own attribute is any hashable object whose
`str` is its MLIR spelling.
"""

from __future__ import annotations

import struct
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from comp.ir.interned import Interned
from comp.ir.types import DTYPES, ELEMENT_TYPES, ShapedType, TensorType, Type

_COMPARED_BYTES = 1024  # Larger constants are equal only to themselves, so that hashing never reads weights.


class UnitAttr(Interned):
    __slots__ = ()

    def __str__(self) -> str:
        return "unit"


UNIT = UnitAttr()


@dataclass(frozen=True, slots=True)
class NumberAttr:
    """An integer or float of a type other than i64 and f64: `1 : i32`."""

    value: int | float
    type: Type


@dataclass(frozen=True, slots=True)
class DenseArrayAttr:
    """`array<i64: 1, 2>`"""

    element: Type
    values: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class SymbolRef:
    """`@name`, or `@name::@nested`"""

    name: str
    nested: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class OpaqueAttr:
    """An attribute that no loaded dialect knows, kept as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text


class DictAttr(dict[str, Any]):
    """`{name = value}`. Never change one: build another."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class DenseAttr:
    """`dense<...> : type`. `data` is a NumPy array of the type's shape, or of rank 0 for a splat; never write to it."""

    __slots__ = ("_key", "data", "type")

    def __init__(self, type: ShapedType, data: ArrayLike) -> None:
        array = np.asarray(data, DTYPES.get(type.element))
        self.type = type
        self.data: NDArray[Any] = array.reshape(() if array.size == 1 else type.shape)
        self._key = (type, array.tobytes()) if array.nbytes <= _COMPARED_BYTES else id(self)

    @classmethod
    def of(cls, array: NDArray[Any]) -> DenseAttr:
        return cls(TensorType(array.shape, ELEMENT_TYPES[array.dtype]), array)

    @property
    def is_splat(self) -> bool:
        return self.data.ndim == 0

    @property
    def array(self) -> NDArray[Any]:
        """All elements, as a view: a splat takes no memory."""
        return self.data if self.data.shape == self.type.shape else np.broadcast_to(self.data, self.type.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseAttr) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


_NUMBERS = (float, np.floating, NumberAttr)


def _bits(number: Any) -> Hashable:
    if isinstance(number, NumberAttr):
        return number.type, _bits(number.value) if isinstance(number.value, _NUMBERS) else number.value
    return struct.pack("d", number)


def attributes_key(attrs: Mapping[str, Any]) -> Hashable:
    """A key that is equal for equal attributes. Floats go by their bits, since Python has `0.0 == -0.0`."""
    if not attrs:
        return None
    for value in attrs.values():
        if isinstance(value, _NUMBERS):
            return frozenset([(name, _bits(v) if isinstance(v, _NUMBERS) else v) for name, v in attrs.items()])
    return frozenset(attrs.items())
