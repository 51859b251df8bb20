"""Declares the dialects of shapes, their folds, and the lowering of MLIR's shape dialect."""

from __future__ import annotations

from comp.hooks import DialectSpec, PassSpec, PatternSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std",)


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec(name, f"comp_shape.{name}:{name}") for name in ("shapex", "shape")]


@hookimpl
def comp_patterns() -> list[PatternSpec]:
    return [PatternSpec("canonicalize", "comp_shape.folds:folds")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    summary = "Turn the shape dialect into scalar arithmetic and assertions."
    return [
        PassSpec("convert-shape-to-std", summary, run="comp_shape.to_std:run", removes=("shape",), needs=("shape",))
    ]
