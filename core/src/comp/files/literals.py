"""Arrays as text: `2x2xf32=[1 2][3 4]`."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from comp.errors import Error, unknown
from comp.ir import DTYPES, ELEMENT_TYPES, integer_limits
from comp.program import ArraySpec
from comp.text.limits import MAX_RANK

_ELEMENTS = {str(element): element for element in DTYPES}
_TYPE = re.compile(r"((?:[0-9]{1,18}x)*)([A-Za-z][A-Za-z0-9<>]*)")
_VALUES = re.compile(r"[-+.\[(\d]|(true|false|inf|infinity|nan)(?![\w.])", re.IGNORECASE)
_WORD = re.compile(r"[^\s,\[\]]+")
_BOOLEANS = {"0": False, "1": True, "false": False, "true": True}
_SHOWN_ELEMENTS = 1000


def parse_literal(text: str, parameter: ArraySpec | None = None) -> np.ndarray:
    """`2x2xf32=1 2 3 4`, with commas at will, and brackets that fit the shape.

    One value fills the shape, and none means zeros. With no `type=`, the values take the type of `parameter`.
    """
    head, equals, values = text.removeprefix("\ufeff").strip().partition("=")
    if not head and not equals:
        raise Error("the input is empty")
    declared = _TYPE.fullmatch(head.strip())
    shape: list[Any]
    if declared and (equals or declared[2] in _ELEMENTS):
        if declared[2] not in _ELEMENTS:
            raise unknown("element type", declared[2], _ELEMENTS)
        shape, dtype = [int(extent) for extent in declared[1].split("x")[:-1]], DTYPES[_ELEMENTS[declared[2]]]
    elif not equals and parameter and _VALUES.match(head):
        shape, dtype, values = _shape_for(parameter, head), np.dtype(parameter.dtype), head
    else:
        hint = "an input is x.npy, args.npz, random, or a literal such as '2x2xf32=1 2 3 4'"
        raise Error(f"cannot read the input '{text[:60]}'", hint=hint)
    if len(shape) > MAX_RANK:
        raise Error(f"the input has rank {len(shape)}, and the limit is {MAX_RANK}")
    numbers = np.array([_parse_element(word, dtype) for word in _WORD.findall(values) or ["0"]], dtype)
    if numbers.size not in (1, math.prod(shape)):
        raise Error(f"the input {describe(shape, dtype)} needs {math.prod(shape)} values, got {numbers.size}")
    _check_grouping(values, shape, dtype)
    array = allocate(shape, dtype)
    array[...] = numbers.reshape(shape if numbers.size > 1 else ())
    return array


def _shape_for(parameter: ArraySpec, values: str) -> list[Any]:
    """Brackets give the extents that the parameter leaves open."""
    if None not in parameter.shape:
        return list(parameter.shape)
    for written in _bracket_shapes(values) if "[" in values else ():
        if len(written) == len(parameter.shape):
            return [got if wanted is None else wanted for got, wanted in zip(written, parameter.shape, strict=True)]
    hint = "give its type, as in '2x2xf32=1 2 3 4', or a pair of brackets for each dimension"
    raise Error(
        f"the input must say its shape, since the argument is {describe(parameter.shape, parameter.dtype)}", hint=hint
    )


def _bracket_shapes(values: str) -> list[list[int]]:
    """The shapes that the brackets can mean: the outermost pair may be left out."""
    counts, depths = [0], set()
    extents: dict[int, int] = {}
    for token in re.findall(r"[\[\]]|" + _WORD.pattern, values):
        if token == "]":
            count = counts.pop()
            if not counts:
                break
            if extents.setdefault(len(counts), count) != count:
                raise Error(f"the input's brackets hold {extents[len(counts)]} items, and then {count}")
            continue
        counts[-1] += 1
        if token == "[":
            counts.append(0)
        else:
            depths.add(len(counts) - 1)
    if len(counts) != 1:
        raise Error("the input's brackets do not pair up")
    if depths - {len(extents)}:
        raise Error("the input has values beside its brackets")
    inner = [extents[depth] for depth in sorted(extents)]
    return [inner, [1, *inner]] if counts == [1] else [[*counts, *inner]]


def _check_grouping(values: str, shape: list[int], dtype: np.dtype[Any]) -> None:
    """Brackets may merge dimensions, but not cut across them. Lines break anywhere, short of spelling the transpose."""
    if "[" in values or "]" in values:
        meant = _bracket_shapes(values)
        if shape in meant or math.prod(shape) == math.prod(meant[0]) <= 1:
            return
        if (
            len(meant[0]) < len(shape)
            and _strides(meant[0]) <= _strides(shape)
            and math.prod(meant[0]) == math.prod(shape)
        ):
            return
        raise Error(f"the input is {describe(shape, dtype)}, but its brackets make it {describe(meant[0], dtype)}")
    if len(shape) == 2 and shape[0] != shape[1] and min(shape) > 1:
        lengths = [length for line in values.splitlines() if (length := len(_WORD.findall(line)))]
        if len(lengths) == shape[1] and set(lengths) == {shape[0]}:
            raise Error(f"the input is {describe(shape, dtype)}, but its lines make it {describe(shape[::-1], dtype)}")


def _strides(shape: Sequence[int]) -> set[int]:
    return {math.prod(shape[axis:]) for axis in range(len(shape) + 1)}


def allocate(shape: Sequence[int], dtype: np.dtype[Any]) -> np.ndarray:
    try:
        return np.empty(shape, dtype)
    except (MemoryError, ValueError):
        raise Error(f"there is not enough memory for an input of {describe(shape, dtype)}") from None


def _parse_element(word: str, dtype: np.dtype[Any]) -> Any:
    number: Any
    try:
        if dtype.kind == "b":
            return _BOOLEANS[word.lower()]
        if "int" in dtype.name:
            number, bounds = int(word, 16 if "x" in word else 10), integer_limits(dtype)
            fits = bounds.min <= number <= bounds.max
        else:
            number = complex(word) if dtype.kind == "c" else float(word)
            with np.errstate(all="ignore"):
                fits = np.isfinite(np.array(number).astype(dtype)) == (not re.search("inf|nan", word.lower()))
    except (KeyError, ValueError):
        raise Error(f"'{word[:40]}' is not a value of the type {ELEMENT_TYPES[dtype]}") from None
    if not fits:
        raise Error(f"{word[:40]} does not fit the type {ELEMENT_TYPES[dtype]}")
    return number


def describe(shape: Sequence[int | None], dtype: Any) -> str:
    extents = "".join(f"{'?' if extent is None else extent}x" for extent in shape)
    return f"{extents}{ELEMENT_TYPES.get(np.dtype(dtype), dtype)}"


def format_array(array: np.ndarray) -> str:
    """As a literal that `parse_literal` reads back, unless it is so long that its middle is left out."""
    values = np.array2string(array, sys.maxsize, threshold=_SHOWN_ELEMENTS, formatter={"all": _spell})
    values = values[1:-1] if array.ndim else values
    return f"{describe(array.shape, array.dtype)}=" + re.sub(r"\]\s+\[", "][", values).replace("\n", "")


def _spell(value: Any) -> str:
    """The narrow floats would print a whole number as an integer."""
    text = str(value).lower()
    return f"{text}.0" if "float" in value.dtype.name and text.lstrip("-").isdigit() else text
