"""Run JAX functions through comp: `jit` in place of `jax.jit`, and `export` to deploy without JAX."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comp_jax.exporting import export
    from comp_jax.jitting import jit

__all__ = ["export", "jit"]


def __getattr__(name: str) -> Any:
    """Every start of comp imports this package, so JAX is imported only on first use."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module({"export": "comp_jax.exporting", "jit": "comp_jax.jitting"}[name]), name)
