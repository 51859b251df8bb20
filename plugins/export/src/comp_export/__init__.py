"""A compiled program as a C library that needs no Python: `export(program, "libmodel.so")`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comp_export.library import Exported, export

__all__ = ["Exported", "export"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from comp_export import library

    return getattr(library, name)
