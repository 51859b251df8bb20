"""Kernel IR to LLVM text. Each module beside `emitter` adds the rules for one family of ops."""

from comp_llvm.emit import arithmetic, control, memory, vectors  # noqa: F401
from comp_llvm.emit.functions import Definition, define, module_text

__all__ = ["Definition", "define", "module_text"]
