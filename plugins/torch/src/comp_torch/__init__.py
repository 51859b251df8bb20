"""Run PyTorch models through comp: `torch.compile(model, backend="comp")`, and `export` to deploy without PyTorch."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comp_torch.exporting import export

__all__ = ["export"]


def __getattr__(name: str) -> Any:
    """Every start of comp imports this package, so PyTorch is imported only on first use."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("comp_torch.exporting"), name)
