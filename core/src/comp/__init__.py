"""comp: a plugin-based compiler and runtime for StableHLO."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from comp.errors import Error
from comp.moved import MovedModules

if TYPE_CHECKING:
    from comp.context import Context, Settings
    from comp.driver.api import compile, parse
    from comp.ir import Module
    from comp.program import Function, Program
    from comp.program.loading import load

__version__ = "0.1.0"
__all__ = ["Context", "Error", "Function", "Module", "Program", "Settings", "compile", "load", "parse"]

sys.meta_path.insert(0, MovedModules())

# Imported on first use: the command line starts without NumPy, and loading a program needs no compiler.
_HOMES = {
    "compile": "driver.api",
    "parse": "driver.api",
    "load": "program.loading",
    "Context": "context",
    "Settings": "context",
    "Module": "ir",
    "Function": "program",
    "Program": "program",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'comp' has no attribute '{name}'")
    globals()[name] = found = getattr(import_module(f"comp.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
