"""Arguments as the command line gives them: `x.npy`, `args.npz`, `random`, or a literal such as `2x2xf32=1 2 3 4`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from comp.errors import Error, unknown
from comp.files import decode, read_bytes
from comp.files.arrays import read_arrays, restore_type
from comp.files.literals import allocate, describe, format_array, parse_literal
from comp.files.names import ArgumentNames
from comp.program import ArraySpec

__all__ = ["RANDOM", "describe", "format_array", "parse_literal", "random_array", "read_arguments"]

RANDOM = "random"

_RANDOM_EXTENT = 4  # for a dynamic one
_NUMBERED = re.compile(r"(in|input_?|arg|arr_|out)([0-9]{1,18})")
_COMPARED_NAMES = 8  # of a file, with each argument's: looking for misspellings is slow


def read_arguments(specs: Iterable[str], parameters: Sequence[ArraySpec]) -> list[np.ndarray]:
    """One array for each parameter. Those that a file names go first, and the others fill the rest in order.

    A last `random` stands for all the parameters that are left.
    """
    placed, unnamed = _place_by_name(specs, ArgumentNames([parameter.name for parameter in parameters], True))
    free = [position for position in range(len(parameters)) if position not in placed]
    if unnamed and isinstance(unnamed[-1], str) and unnamed[-1] == RANDOM:
        unnamed[-1:] = [RANDOM] * (len(free) - len(unnamed) + 1)
    random = np.random.default_rng(0)
    for turn, given in enumerate(unnamed):
        position = free[turn] if turn < len(free) else len(placed)
        parameter = parameters[position] if turn < len(free) else None
        if not isinstance(given, str):
            placed[position] = given
        elif given != RANDOM:
            placed[position] = _read_literal(given, parameter)
        elif parameter:
            placed[position] = random_array(parameter, random)
    if len(placed) != len(parameters):
        wanted = ", ".join(describe(parameter.shape, parameter.dtype) for parameter in parameters[:8])
        listed = f" ({wanted}{', ...' * (len(parameters) > 8)})" if parameters else ""
        message = f"the function takes {len(parameters)} input{'s' * (len(parameters) != 1)}{listed}, got {len(placed)}"
        raise Error(message, hint="give one --input for each, or --input random")
    return [restore_type(placed[position], parameter.dtype) for position, parameter in enumerate(parameters)]


def _read_literal(spec: str, parameter: ArraySpec | None) -> np.ndarray:
    if not spec.startswith("@"):
        return parse_literal(spec, parameter)
    text = decode(read_bytes(spec[1:]), spec[1:])
    try:
        return parse_literal(text, parameter)
    except Error as error:
        raise Error(f"in {spec[1:]}, {error.message}", hint=error.hint) from None


def _place_by_name(specs: Iterable[str], names: ArgumentNames) -> tuple[dict[int, np.ndarray], list[str | np.ndarray]]:
    """The arrays whose names give their positions; and, in order, all other inputs."""
    placed: dict[int, np.ndarray] = {}
    origins: dict[int, str] = {}
    unnamed: list[str | np.ndarray] = []
    for spec in specs:
        path = Path(spec.removeprefix("@"))
        arrays = read_arrays(path) if path.suffix.lower() in (".npy", ".npz") else spec
        if not isinstance(arrays, dict):
            unnamed.append(arrays)
        elif positions := _positions(arrays, names, path):
            for key, position in positions.items():
                if position in placed:
                    raise Error(
                        f"{names.labels[position]} is given twice: as {origins[position]}, and '{key}' in {path}"
                    )
                placed[position], origins[position] = arrays[key], f"'{key}' in {path}"
        else:
            numbers = _numbers(arrays)
            unnamed += [arrays[key] for key in (sorted(numbers, key=numbers.__getitem__) or arrays)]
    return placed, unnamed


def _numbers(keys: Collection[str]) -> dict[str, int]:
    """The number in each name, if all are like `in0`."""
    numbers = {key: int(match[2]) for key in keys if (match := _NUMBERED.fullmatch(key))}
    return numbers if len(numbers) == len(keys) else {}


def _positions(keys: Collection[str], names: ArgumentNames, path: Path) -> dict[str, int]:
    """Where each array of a file goes, or nothing if its names do not say."""
    found = {key: position for key in keys if (position := names.position(key)) is not None}
    if len(found) == len(keys):
        return found
    if (numbers := _numbers(keys)) and all(key.startswith("arg") for key in found):
        # Numbers from 0 count within the file, as NumPy's own do. With gaps, they can only be positions.
        counts_up = sorted(numbers.values()) == list(range(len(keys)))
        fits = max(numbers.values()) < len(names.labels) and all(key.startswith("in") for key in keys)
        return numbers if fits and not counts_up else {}
    strangers = [key for key in keys if key not in found]
    labels = [label for position, label in enumerate(names.labels) if label != f"arg{position}"]
    stranger = strangers[0] if found else _half_match(strangers, labels) if len(names.labels) > 1 else None
    if stranger is not None:
        hint = unknown("argument", stranger, names.labels).hint
        raise Error(f"'{stranger}' in {path} is not the name of an argument", hint=hint)
    if labels and len(keys) > 1:
        warnings.warn(f"no array in {path} has an argument's name, so they go in the file's order", stacklevel=2)
    return {}


def _half_match(keys: list[str], labels: list[str]) -> str | None:
    """A key that shares a word with an argument's name, or is a misspelling of one."""
    known = set().union(*map(_words, labels))
    for count, key in enumerate(keys):
        words = _words(key)
        if words & known or (
            count < _COMPARED_NAMES and any(get_close_matches(w[:200], known, 1, 0.75) for w in words)
        ):
            return key
    return None


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", name.casefold()))


def random_array(parameter: ArraySpec, random: np.random.Generator) -> np.ndarray:
    """Normal floats; integers are 0 or 1, so that they suit as indices, masks and counts."""
    shape = [_RANDOM_EXTENT if extent is None else extent for extent in parameter.shape]
    dtype = np.dtype(parameter.dtype)
    array = allocate(shape, dtype)
    if dtype.kind == "b" or "int" in dtype.name:
        array[...] = random.integers(0, 2, shape, np.int8)
    elif dtype.kind == "c":
        array[...] = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    else:
        array[...] = random.standard_normal(shape, np.float32)
    return array
