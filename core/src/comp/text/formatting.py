"""Spells attributes."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from comp.ir import (
    DTYPES,
    UNIT,
    ComplexType,
    DenseArrayAttr,
    DenseAttr,
    FloatType,
    NumberAttr,
    SymbolRef,
    Type,
    f64,
    i1,
    i64,
)

_BARE = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
_ESCAPED = re.compile(rb'[^ -~]|["\\]')
_LISTED_ELEMENTS = 100  # Larger constants are written in hex.


def format_string(text: str) -> str:
    escaped = _ESCAPED.sub(lambda match: b"\\%02X" % match[0][0], text.encode(errors="surrogateescape"))
    return f'"{escaped.decode()}"'


def format_symbol(name: str) -> str:
    return "@" + _name(name)


def _name(name: str) -> str:
    return name if _BARE.fullmatch(name) else format_string(name)


def format_number(value: Any, type: Type) -> str:
    """Without its type. A float reads back to the same bits."""
    if type is i1:
        return "true" if value else "false"
    if not isinstance(type, FloatType):
        return str(int(value))
    dtype = DTYPES.get(type, DTYPES[f64])
    with np.errstate(all="ignore"):
        exact = np.asarray(value, dtype)
        if not math.isfinite(exact):
            return f"0x{int(exact.view(f'u{dtype.itemsize}')):0{2 * dtype.itemsize}X}"
        spellings = (f"{float(exact):.{digits}e}" for digits in range(6, 17))
        return next(spelling for spelling in spellings if dtype.type(float(spelling)) == exact)


def format_dictionary(entries: Mapping[str, Any]) -> str:
    items = (_name(k) if v is UNIT else f"{_name(k)} = {format_attribute(v)}" for k, v in sorted(entries.items()))
    return f"{{{', '.join(items)}}}"


def format_attribute(value: Any, in_array: bool = False) -> str:
    match value:
        case bool():
            return format_number(value, i1)
        case str():
            return format_string(value)
        case int() | np.integer():
            return f"{value}" if in_array else f"{value} : {i64}"
        case float():
            return f"{format_number(value, f64)} : {f64}"
        case NumberAttr(number, type):
            return f"{format_number(number, type)} : {type}"
        case tuple():
            return f"[{', '.join([format_attribute(item, True) for item in value])}]"
        case dict():
            return format_dictionary(value)
        case DenseArrayAttr(element, values):
            listed = ", ".join([format_number(item, element) for item in values])
            return f"array<{element}: {listed}>" if values else f"array<{element}>"
        case SymbolRef(name, nested):
            return "::".join(map(format_symbol, (name, *nested)))
        case DenseAttr():
            return f"dense<{_elements(value)}> : {value.type}"
    return str(value)


def _elements(constant: DenseAttr) -> str:
    data, element = constant.data, constant.type.element
    if constant.type.size == 0:
        return ""
    if data.size > _LISTED_ELEMENTS and element is not i1:  # Readers disagree on how i1 is packed.
        return f'"0x{data.tobytes().hex().upper()}"'
    if isinstance(element, ComplexType):
        part = element.element
        items = [f"({format_number(item.real, part)},{format_number(item.imag, part)})" for item in data.flat]
    else:
        items = [format_number(item, element) for item in data.flat]
    for extent in reversed(data.shape):
        items = [f"[{', '.join(items[start : start + extent])}]" for start in range(0, len(items), extent)]
    return items[0]
