"""The values of the compile options `shapes` and `donate`."""

from __future__ import annotations

import operator
import re
from typing import Any

from comp.errors import Error
from comp.registry import Registry

Shapes = tuple[tuple[int, ...] | None, ...]
"""The shape of each argument of the entry function, in order; None leaves one as it is."""


def parse_shapes(texts: list[str]) -> Shapes:
    for text in texts:
        if not re.fullmatch(r"_|([0-9]{1,18}([x,][0-9]{1,18})*)?", text):
            raise Error(f"'{text}' is not a shape", hint="write one --shape per argument, as in 8x128; _ skips one")
    return tuple(None if text == "_" else tuple(map(int, re.findall(r"\d+", text))) for text in texts)


def check_shapes(shapes: Any, registry: Registry) -> Shapes:
    rule = "shapes must be a list with a tuple of extents, or None, for each argument"
    if not isinstance(shapes, (list, tuple)):
        raise Error(f"{rule}, got a {type(shapes).__name__}")
    return tuple(None if shape is None else _integers(shape, rule) for shape in shapes)


def check_donate(donate: Any, registry: Registry) -> bool | tuple[int, ...]:
    """True for the arguments that the program marks as aliasing a result, or else their positions."""
    return donate if isinstance(donate, bool) else _integers(donate, "donate must be a bool or a list of positions")


def _integers(values: Any, rule: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise Error(f"{rule}, got {values!r}") from None
