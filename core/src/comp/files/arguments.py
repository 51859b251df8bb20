"""Arguments as the command line gives them: `x.npy`, `args.npz`, `random`, or a literal such as `2x2xf32=1 2 3 4`."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from comp.errors import Error, unknown
from comp.files import decode, read_bytes, reporting
from comp.ir import DTYPES, ELEMENT_TYPES
from comp.program import ArraySpec
from comp.text.limits import MAX_RANK

RANDOM = "random"

_DTYPES = {str(element): dtype for element, dtype in DTYPES.items()}
_TYPE = re.compile(r"((?:[0-9]{1,18}x)*)([A-Za-z][A-Za-z0-9<>]*)")
_BOOLEANS = {"0": False, "1": True, "false": False, "true": True}
_RANDOM_EXTENT = 4  # for a dynamic one
_SHOWN_ELEMENTS = 1000


def read_arguments(specs: Iterable[str], parameters: Sequence[ArraySpec]) -> list[np.ndarray]:
    """One array for each parameter. A last `random` stands for all the parameters that are left."""
    specs = list(specs)
    random = np.random.default_rng(0)
    arrays: list[np.ndarray] = []
    for position, spec in enumerate(specs, 1):
        rest = parameters[len(arrays) :]
        if spec == RANDOM:
            arrays += [random_array(parameter, random) for parameter in (rest if position == len(specs) else rest[:1])]
        elif (path := Path(spec.removeprefix("@"))).suffix in (".npy", ".npz"):
            arrays += _load(path, rest)
        else:
            text = decode(read_bytes(path), str(path)) if spec.startswith("@") else spec
            arrays.append(parse_literal(text, rest[0] if rest else None))
    if len(arrays) != len(parameters):
        wanted = ", ".join(describe(parameter.shape, parameter.dtype) for parameter in parameters[:8])
        listed = f" ({wanted}{', ...' * (len(parameters) > 8)})" if parameters else ""
        message = f"the function takes {len(parameters)} input{'s' * (len(parameters) != 1)}{listed}, got {len(arrays)}"
        raise Error(message, hint="give one --input for each, or --input random")
    return arrays


def random_array(parameter: ArraySpec, random: np.random.Generator) -> np.ndarray:
    """Normal floats; integers are 0 or 1, so that they suit as indices, masks and counts."""
    shape = [_RANDOM_EXTENT if extent is None else extent for extent in parameter.shape]
    dtype = np.dtype(parameter.dtype)
    array = _allocate(shape, dtype)
    if dtype.kind == "b" or "int" in dtype.name:
        array[...] = random.integers(0, 2, shape, np.int8)
    elif dtype.kind == "c":
        array[...] = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    else:
        array[...] = random.standard_normal(shape, np.float32)
    return array


def _allocate(shape: Sequence[int], dtype: np.dtype[Any]) -> np.ndarray:
    try:
        return np.empty(shape, dtype)
    except (MemoryError, ValueError):
        raise Error(f"there is not enough memory for an input of {describe(shape, dtype)}") from None


def _load(path: Path, parameters: Sequence[ArraySpec]) -> list[np.ndarray]:
    with reporting("read", path), path.open("rb") as stream:
        try:
            loaded = np.load(stream)
            named = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except Exception as cause:  # NumPy passes on whatever zipfile, zlib or its header's parser raise.
            raise Error(f"{path} is not a NumPy file of plain arrays: {str(cause).partition('. ')[0]}") from None
    names = [parameter.name for parameter in parameters[: len(named)]]
    if set(names) == set(named):
        arrays = [named[name] for name in names if name is not None]
    elif all(re.fullmatch(r"(in|arg|arr_)\d+", name) for name in named):
        arrays = [named[name] for name in sorted(named, key=lambda name: (len(name), name))]
    else:
        arrays = list(named.values())
    for position, (array, parameter) in enumerate(zip(arrays, parameters, strict=False)):
        # NumPy saves bf16 and the like as plain bytes.
        if getattr(array, "dtype", None) == f"V{np.dtype(parameter.dtype).itemsize}":
            arrays[position] = array.view(parameter.dtype)
    return arrays


def parse_literal(text: str, parameter: ArraySpec | None = None) -> np.ndarray:
    """`2x2xf32=1 2 3 4`, with brackets and commas at will. One value fills the shape, and none means zeros.

    With no `type=`, the values take the type of `parameter`.
    """
    head, equals, values = text.removeprefix("\ufeff").strip().partition("=")
    if not head and not equals:
        raise Error("the input is empty")
    declared = _TYPE.fullmatch(head.strip())
    shape: list[Any]
    if declared and (equals or declared[2] in _DTYPES):
        if declared[2] not in _DTYPES:
            raise unknown("element type", declared[2], _DTYPES)
        shape, dtype = [int(extent) for extent in declared[1].split("x")[:-1]], _DTYPES[declared[2]]
    elif not equals and parameter and None not in parameter.shape and re.match(r"[-+.\[\d]|true|false|inf|nan", head):
        shape, dtype, values = list(parameter.shape), np.dtype(parameter.dtype), head
    else:
        hint = "an input is x.npy, args.npz, random, or a literal such as '2x2xf32=1 2 3 4'"
        raise Error(f"cannot read the input '{text[:60]}'", hint=hint)
    if len(shape) > MAX_RANK:
        raise Error(f"the input has rank {len(shape)}, and the limit is {MAX_RANK}")
    words = re.findall(r"[^\s,\[\]]+", values) or ["0"]
    if len(words) not in (1, math.prod(shape)):
        raise Error(f"the input {describe(shape, dtype)} needs {math.prod(shape)} values, got {len(words)}")
    numbers = np.array([_parse_element(word, dtype) for word in words], dtype)
    array = _allocate(shape, dtype)
    array[...] = numbers.reshape(shape if len(words) > 1 else ())
    return array


def _parse_element(word: str, dtype: np.dtype[Any]) -> Any:
    number: Any
    try:
        if dtype.kind == "b":
            return _BOOLEANS[word.lower()]
        if "int" in dtype.name:
            number, bounds = int(word, 16 if "x" in word else 10), ml_dtypes.iinfo(dtype)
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
    values = np.array2string(
        array, sys.maxsize, threshold=_SHOWN_ELEMENTS, formatter={"all": lambda value: str(value).lower()}
    )
    values = values[1:-1] if array.ndim else values
    return f"{describe(array.shape, array.dtype)}=" + re.sub(r"\]\s+\[", "][", values).replace("\n", "")
