"""`jit`: trace with JAX, compile with comp, once per structure, shape and type of the arguments."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np

import comp


def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    **options: Any,
) -> Any:
    """Like `jax.jit`. `options` go to `comp.compile`. Under another JAX transformation, the function is only traced.

    Donation is a permission that goes unused: JAX lends out its arrays only for reading.
    """
    if function is None:
        return functools.partial(jit, static_argnums=static_argnums, static_argnames=static_argnames, **options)
    positions, names = _static_arguments(function, static_argnums, static_argnames)
    compiled: dict[Any, Callable[[list[Any]], Any]] = {}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        given: dict[Any, Any] = dict([*enumerate(args), *kwargs.items()])
        fixed = {position % len(args) for position in positions if -len(args) <= position < len(args)} | names
        static = {key: value for key, value in given.items() if key in fixed}
        leaves, tree = jax.tree.flatten([None if key in static else value for key, value in given.items()])
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return function(*args, **kwargs)
        types = tuple(map(jax.typeof, leaves))
        # The type is part of a static value's identity, since 1 == 1.0 == True.
        key = (tuple(given), tuple((k, type(v), v) for k, v in static.items()), tree, types, jax.config.jax_enable_x64)
        try:
            known = key in compiled
        except TypeError as error:
            raise comp.Error(f"a static argument must be hashable: {error}") from None
        if not known:

            def flat(*traced: Any) -> Any:
                values = dict(zip(given, jax.tree.unflatten(tree, traced), strict=True)) | static
                return function(*(values[i] for i in range(len(args))), **{name: values[name] for name in kwargs})

            compiled[key] = _compile(flat, leaves, types, options)
        return compiled[key](leaves)

    return call


def _static_arguments(function: Any, positions: Any, names: Any) -> tuple[set[int], set[Any]]:
    """An argument is static whether it is passed by position or by name."""
    positions = {positions} if isinstance(positions, int) else set(positions)
    names = {names} if isinstance(names, str) else set(names)
    if positions or names:
        for position, parameter in enumerate(inspect.signature(function).parameters.values()):
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and (position in positions or parameter.name in names):
                positions.add(position)
                names.add(parameter.name)
    return positions, names


def _is_key(type: Any) -> bool:
    return bool(jax.dtypes.issubdtype(type.dtype, jax.dtypes.prng_key))


def _compile(flat: Any, examples: list[Any], types: tuple[Any, ...], options: dict[str, Any]) -> Any:
    lowered = jax.jit(flat, keep_unused=True).trace(*examples).lower(lowering_platforms=("cpu",))
    main = comp.compile(lowered.as_text(), **options)["main"]
    result_types, result_tree = jax.tree.flatten(lowered.out_info)
    # A program sees a random key as its integers.
    readers = [jax.random.key_data if _is_key(t) else functools.partial(np.asarray, dtype=t.dtype) for t in types]
    keys = [position for position, type in enumerate(result_types) if _is_key(type)]

    def run(leaves: list[Any]) -> Any:
        given = main(*[read(leaf) for read, leaf in zip(readers, leaves, strict=True)])
        results = jax.device_put(list(given) if isinstance(given, tuple) else [given])
        for position in keys:
            results[position] = jax.random.wrap_key_data(results[position], dtype=result_types[position].dtype)
        return jax.tree.unflatten(result_tree, results)

    return run
