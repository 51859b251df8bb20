"""Kernel IR to LLVM text. Importing a module of rules adds them to the emitter's table."""

from comp_llvm.emit import arithmetic, casts, control, memory, vectors  # noqa: F401
from comp_llvm.emit.functions import Definition, define, module_text

__all__ = ["Definition", "define", "module_text"]
