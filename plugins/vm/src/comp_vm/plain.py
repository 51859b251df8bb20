"""Attributes as the plain Python values that a running program gets, and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from comp.ir import (
    DTYPES,
    ELEMENT_TYPES,
    UNIT,
    DenseArrayAttr,
    DenseAttr,
    DictAttr,
    NoneType,
    NumberAttr,
    SymbolRef,
    Type,
)

_BYTES = "$bytes"


def to_plain(attribute: Any) -> Any:
    """An attribute that Python has no value for becomes its spelling."""
    match attribute:
        case None | bool() | int() | float() | str() | bytes() | np.ndarray():
            return attribute
        case SymbolRef():
            return attribute.name
        case NumberAttr():
            return attribute.value
        case DenseArrayAttr():
            return attribute.values
        case DenseAttr():
            return attribute.array
        case tuple() | list():
            return tuple(map(to_plain, attribute))
        case dict() if _BYTES in attribute:
            return attribute[_BYTES].array.tobytes()
        case dict():
            return {key: to_plain(value) for key, value in attribute.items()}
        case NoneType():
            return None
        case Type() if attribute in DTYPES:
            return DTYPES[attribute]
    return True if attribute is UNIT else str(attribute)


def to_attribute(value: Any) -> Any:
    match value:
        case None:
            return NoneType()
        case bytes():
            return DictAttr({_BYTES: DenseAttr.of(np.frombuffer(value, np.uint8))})
        case np.ndarray() if value.size and not any(value.strides):
            return DenseAttr(DenseAttr.of(value).type, value.flat[0])
        case np.ndarray():
            return DenseAttr.of(value)
        case np.dtype():
            return ELEMENT_TYPES[value]
        case np.generic():
            return value.item()
        case tuple() | list():
            return tuple(map(to_attribute, value))
        case dict():
            return DictAttr({key: to_attribute(item) for key, item in value.items()})
    return value
