"""The call that the author of a JAX export wrote: pytrees and keywords in, a pytree out."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from comp.errors import Error
from comp.program import Program
from comp_stablehlo.formats.pytrees import Tree, flatten, unflatten


def as_written(program: Program) -> Callable[..., Any]:
    """The function that was exported, given a program that was compiled from its `.jaxexport` file.

    It drops the arguments that JAX found unused, and supplies the index of the CPU among several platforms.
    A node of a custom type comes back as a tuple. Random keys come back typed if any was given so.
    """
    main: Any = program["main"]
    if "call" not in main.reflection:
        raise Error("the program was not compiled from a serialised jax.export.Exported")
    call = json.loads(main.reflection["call"])
    platforms, (positional, keywords) = call["platforms"], Tree.read(call["arguments"]).children
    if len(platforms) > 1 and "cpu" not in platforms:
        raise Error(f"the function was exported for {', '.join(platforms)}", hint="export it for 'cpu' too")
    leading = [platforms.index("cpu")] if len(platforms) > 1 else []
    if len(leading) + len(call["kept"]) != len(main.parameters):
        raise Error("the program no longer takes the arguments that were exported", hint="compile it without params")
    names = dict(zip(call["kept"], (parameter.name for parameter in main.parameters[len(leading) :]), strict=True))
    for position, path in enumerate(path for tree in (positional, keywords) for path in tree.paths()):
        if position in names:
            Tree.learn_keys(path, names[position] or "")
    outcome, generators = Tree.read(call["results"]), call.get("generators", ())

    def function(*args: Any, **kwargs: Any) -> Any:
        leaves = [*flatten(positional, args, "the arguments"), *flatten(keywords, kwargs, "the keywords")]
        given = leading + [leaves[position] for position in call["kept"]]
        returned = main(*(_typed(value, parameter.dtype) for value, parameter in zip(given, main.parameters)))
        results = list(returned) if isinstance(returned, tuple) else [returned]
        if any(generators) and any(map(_is_key, leaves)):
            wrap = sys.modules["jax"].random.wrap_key_data
            results = [wrap(x, impl=name) if name else x for x, name in zip(results, generators, strict=True)]
        return unflatten(outcome, iter(results))

    return function


def _is_key(value: Any) -> bool:
    return type(getattr(value, "dtype", None)).__name__ == "KeyTy"


def _typed(value: Any, dtype: Any) -> Any:
    """As in JAX, a Python number takes the type that is wanted of it, but a float never becomes an integer."""
    if type(value) in (bool, int) or (type(value) in (float, complex) and dtype.kind not in "biu"):
        try:
            return np.asarray(value, dtype)
        except (OverflowError, TypeError):
            raise Error(f"{value} is not a number of the type {dtype}") from None
    return np.asarray(sys.modules["jax"].random.key_data(value)) if _is_key(value) else value
