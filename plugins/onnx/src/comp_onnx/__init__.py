"""Run ONNX models through comp: `comp.compile(Path("model.onnx"))`, `InferenceSession`, and the module `backend`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from comp_onnx import backend
    from comp_onnx.session import (
        ExecutionMode,
        GraphOptimizationLevel,
        InferenceSession,
        RunOptions,
        SessionOptions,
        get_available_providers,
    )

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "RunOptions",
    "SessionOptions",
    "backend",
    "get_available_providers",
]


def __getattr__(name: str) -> Any:
    """Every start of comp imports this package, so the rest is imported only on first use."""
    if name not in __all__:
        raise AttributeError(name)
    if name == "backend":
        return import_module("comp_onnx.backend")
    return getattr(import_module("comp_onnx.session"), name)
