"""Loop nests to object code, through LLVM: `describe` a CPU, then `compile_kernels` for it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comp_llvm.backend import generate
    from comp_llvm.cpus import cache_sizes, describe
    from comp_llvm.objects import Compilation, assembly, compile_kernels, llvm_text

__all__ = ["Compilation", "assembly", "cache_sizes", "compile_kernels", "describe", "generate", "llvm_text"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "cpus" if name in ("cache_sizes", "describe") else "objects"
    return getattr(import_module(f"comp_llvm.{home}"), name)
