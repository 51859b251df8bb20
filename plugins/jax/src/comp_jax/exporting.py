"""`export`: a JAX function and its weights, as a program that runs without JAX."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from typing import Any

import jax
import numpy as np

import comp
from comp_stablehlo.formats.named import Export


def export(function: Callable[..., Any], weights: Any, *inputs: Any, path: str | PathLike[str] | None = None) -> Export:
    """Export `function(weights, *inputs)`, and save it if there is a `path`.

    Each weight is named by its path in the pytree, such as `dense.kernel`. The inputs are examples or
    `jax.ShapeDtypeStruct`s, whose shapes may be symbolic; `main` takes their leaves, and gives those of the result.
    """
    leaves = jax.tree.leaves_with_path(weights)
    named = {
        jax.tree_util.keystr(keys, simple=True, separator=".") or "weights": np.asarray(leaf, jax.typeof(leaf).dtype)
        for keys, leaf in leaves
    }
    if len(named) < len(leaves):
        raise comp.Error("two weights have the same name", hint="keep dots out of the keys of their pytree")
    exported = jax.export.export(jax.jit(function, keep_unused=True), platforms=["cpu"])(weights, *inputs)
    result = Export.of(exported.mlir_module_serialized, named, [None] * len(jax.tree.leaves(inputs)))
    if path is not None:
        result.save(path)
    return result
