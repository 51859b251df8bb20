"""The elements of constants, from text to NumPy arrays. Bad text raises `ValueError` with the reason."""

from __future__ import annotations

import binascii
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp.ir import DTYPES, ComplexType, FloatType, ShapedType, i1

_ELEMENT = re.compile(r"[^][(),\s]+")
_INTEGER = re.compile(r"-?[0-9]{1,40}|-?0x[0-9a-fA-F]{1,40}|true|false")
_FLOAT = re.compile(r"-?[0-9]+(?:\.[0-9]*(?:[eE][-+]?[0-9]+)?)?|0x[0-9a-fA-F]{1,16}")


def dtype_of(element: Any) -> np.dtype[Any]:
    if element not in DTYPES:
        raise ValueError(f"constants of {element} are not supported")
    return DTYPES[element]


def from_literal(body: str, type: ShapedType) -> NDArray[Any]:
    """`[[1, 2], [3, 4]]`, a lone element for a splat, or nothing for a tensor without elements."""
    element, words = type.element, _ELEMENT.findall(body)
    is_complex = isinstance(element, ComplexType)
    unit = "(0,0)" if is_complex else "0"
    outline = "".join(_ELEMENT.sub("0", body).split())
    if outline != unit and (outline or type.size) and not _has_outline(outline, type.shape, unit):
        raise ValueError(f"the elements do not have the shape of {type}")
    dtype = dtype_of(element)
    return scalars(words, element.element if is_complex else element).view(dtype)


def _has_outline(outline: str, shape: Sequence[int], unit: str) -> bool:
    if 0 in shape:
        shape = shape[: shape.index(0) + 1]
    for extent in reversed(shape):
        if extent * len(unit) > len(outline):
            return False
        unit = f"[{','.join([unit] * extent)}]"
    return unit == outline


def scalars(words: Sequence[str], element: Any) -> NDArray[Any]:
    """Numbers of one real type. A float in hex gives its bits."""
    dtype = dtype_of(element)
    pattern = _FLOAT if isinstance(element, FloatType) else _INTEGER
    for word in words:
        if not pattern.fullmatch(word):
            raise ValueError(f"'{word[:40]}' is not a value of {element}")
    if isinstance(element, FloatType):
        with np.errstate(all="ignore"):
            array = np.array([0.0 if "x" in word else float(word) for word in words]).astype(dtype)
        for position, word in enumerate(words):
            if "x" in word:
                if int(word, 16) >> element.width:
                    raise ValueError(f"{word} has more bits than {element}")
                array.view(f"u{dtype.itemsize}")[position] = int(word, 16)
        return array
    values = [word == "true" if word[0] in "tf" else int(word, 16 if "x" in word else 10) for word in words]
    for value in (min(values), max(values)) if values else ():
        check_range(value, element)
    bits = np.array([value & ((1 << element.width) - 1) for value in values], f"u{dtype.itemsize}")
    return bits.view(dtype)


def check_range(value: int, element: Any) -> None:
    """A signless integer may be written as signed or as unsigned."""
    sign, half = getattr(element, "sign", ""), 1 << element.width >> 1
    if not (0 if sign == "u" else -half) <= value < (half if sign == "s" else 2 * half):
        raise ValueError(f"{value} does not fit {element}")


def from_hex(digits: str, type: ShapedType) -> NDArray[Any]:
    """The little-endian bytes of all elements, or of one for a splat."""
    dtype = dtype_of(type.element)
    try:
        raw = np.frombuffer(binascii.unhexlify(digits), np.uint8)
    except ValueError:
        raise ValueError("expected pairs of hex digits") from None
    if type.element is i1:  # Older writers pack eight to a byte.
        is_splat = raw.size == 1 and raw[0] in (0, 255)
        if raw.size != type.size and raw.size == -(-type.size // 8) and not is_splat:
            raw = np.unpackbits(raw, count=type.size, bitorder="little")
        raw = (raw != 0).view(np.uint8)
    elif type.element.width < 8:
        raw = raw & np.uint8((1 << type.element.width) - 1)
    if raw.size not in (dtype.itemsize, type.size * dtype.itemsize):
        raise ValueError(f"{type} takes {type.size * dtype.itemsize} bytes, but the data has {raw.size}")
    return raw.view(dtype)
