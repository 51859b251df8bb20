"""The call that the author of a JAX export wrote: pytrees and keywords in, a pytree out."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from comp.errors import Error
from comp.program import Program

Tree = list[Any]  # [kind, children, keys]


def as_written(program: Program) -> Callable[..., Any]:
    """The function that was exported, given a program that was compiled from its `.jaxexport` file.

    It drops the arguments that JAX found unused, and supplies the index of the CPU among several platforms.
    A node of a custom type is taken as any sequence or dataclass of its children, and comes back as a tuple.
    """
    main: Any = program["main"]
    if "call" not in main.reflection:
        raise Error("the program was not compiled from a serialised jax.export.Exported")
    call = json.loads(main.reflection["call"])
    platforms, (positional, keywords) = call["platforms"], call["arguments"][1]
    if len(platforms) > 1 and "cpu" not in platforms:
        raise Error(f"the function was exported for {', '.join(platforms)}", hint="export it for 'cpu' too")
    leading = [platforms.index("cpu")] if len(platforms) > 1 else []
    if len(leading) + len(call["kept"]) != len(main.parameters):
        raise Error("the program no longer takes the arguments that were exported", hint="compile it without params")

    def function(*args: Any, **kwargs: Any) -> Any:
        leaves = [*_flatten(positional, args, "the arguments"), *_flatten(keywords, kwargs, "the keywords")]
        given = leading + [leaves[position] for position in call["kept"]]
        pairs = zip(given, main.parameters, strict=True)
        results = main(*(_typed(value, parameter.dtype) for value, parameter in pairs))
        return _unflatten(call["results"], iter(results if isinstance(results, tuple) else [results]))

    return function


def _typed(value: Any, dtype: Any) -> Any:
    """As in JAX, a Python number takes the type that is wanted of it, but a float never becomes an integer."""
    if type(value) in (bool, int) or (type(value) in (float, complex) and dtype.kind not in "biu"):
        try:
            return np.asarray(value, dtype)
        except (OverflowError, TypeError):
            raise Error(f"{value} is not a number of the type {dtype}") from None
    return value


def _flatten(tree: Tree, value: Any, path: str) -> Iterator[Any]:
    kind, children, keys = tree
    if kind == "leaf":
        yield value
        return
    if kind == "dict":
        if not isinstance(value, Mapping) or set(value) != set(keys):
            found = list(value) if isinstance(value, Mapping) else type(value).__name__
            raise Error(f"{path} must have the keys {keys}, got {found}")
        parts = [value[key] for key in keys]
    elif kind == "none":
        if value is not None:
            raise Error(f"{path} must be None, got {type(value).__name__}")
        parts = []
    else:
        parts = [getattr(value, field.name) for field in fields(value)] if is_dataclass(value) else value
        if not isinstance(parts, tuple | list) or len(parts) != len(children):
            found = f"{len(parts)}" if isinstance(parts, tuple | list) else type(value).__name__
            raise Error(f"{path} must be {len(children)} items, got {found}")
    for key, child, part in zip(keys or range(len(children)), children, parts, strict=True):
        yield from _flatten(child, part, f"{path}[{key!r}]")


def _unflatten(tree: Tree, leaves: Iterator[Any]) -> Any:
    kind, children, keys = tree
    if kind in ("leaf", "none"):
        return next(leaves) if kind == "leaf" else None
    parts = [_unflatten(child, leaves) for child in children]
    return dict(zip(keys, parts, strict=True)) if kind == "dict" else parts if kind == "list" else tuple(parts)
