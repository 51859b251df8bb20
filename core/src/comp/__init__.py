"""comp: a plugin-based compiler and runtime for StableHLO."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from comp.errors import Error

if TYPE_CHECKING:
    from comp.api import compile, parse
    from comp.context import Context, Settings
    from comp.ir import Module
    from comp.loading import load
    from comp.program import Function, Program

__version__ = "0.1.0"
__all__ = ["Context", "Error", "Function", "Module", "Program", "Settings", "compile", "load", "parse"]

# Imported on first use: the command line starts without NumPy, and loading a program needs no compiler.
_HOMES = {
    "compile": "api",
    "parse": "api",
    "load": "loading",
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
