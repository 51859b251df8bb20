"""Loop nests to object code, through LLVM: `describe` a CPU, then `compile_kernels` for it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comp_llvm.backend import generate
    from comp_llvm.cpus import describe
    from comp_llvm.objects import Compilation, assembly, compile_kernels, llvm_text

__all__ = ["Compilation", "assembly", "compile_kernels", "describe", "generate", "llvm_text"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("comp_llvm.cpus" if name == "describe" else "comp_llvm.objects"), name)
