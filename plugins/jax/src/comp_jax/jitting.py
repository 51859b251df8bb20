"""`jit`: `jax.jit` itself, for a function whose name tells `comp_jax.hosting` to compile it with comp."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax

import comp
from comp_jax import hosting

_DONATIONS = ("donate_argnums", "donate_argnames")
_STAGES = ("trace", "lower", "eval_shape", "clear_cache")


class StaticArgumentError(comp.Error, ValueError):
    """It is what `jax.jit` raises, and what comp does."""


def jit(function: Callable[..., Any] | None = None, /, **keywords: Any) -> Any:
    """`jax.jit`, with its keywords; any others go to `comp.compile`. Inside another `jit`, the function is only traced.

    Donation is a permission that goes unused, so the arguments stay as they were.
    """
    if function is None:
        return functools.partial(jit, **keywords)
    known = inspect.signature(jax.jit).parameters
    options = {name: value for name, value in keywords.items() if name not in known}
    keywords = {name: value for name, value in keywords.items() if name in known and name not in _DONATIONS}

    @functools.wraps(function)
    def marked(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    marked.__name__ = hosting.mark(getattr(function, "__name__", "function"), options)
    jitted = jax.jit(marked, **keywords | _static_both_ways(function, keywords))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return jitted(*args, **kwargs)
        except ValueError as error:
            if "Non-hashable static arguments" in str(error):
                raise StaticArgumentError(f"a static argument must be hashable: {error}") from None
            raise

    vars(call).update({name: getattr(jitted, name) for name in _STAGES})
    return call


def _static_both_ways(function: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """An argument is static whether it is passed by position or by name. JAX sees to that only if given one list."""
    positions, names = keywords.get("static_argnums"), keywords.get("static_argnames")
    if positions is None or names is None:
        return {}
    positions = {positions} if isinstance(positions, int) else set(positions)
    names = {names} if isinstance(names, str) else set(names)
    for position, parameter in enumerate(inspect.signature(function).parameters.values() if positions or names else ()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and (position in positions or parameter.name in names):
            positions.add(position)
            names.add(parameter.name)
    return {"static_argnums": tuple(positions), "static_argnames": tuple(names)}
