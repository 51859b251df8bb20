"""Declares the dialects of shapes, and their folds."""

from __future__ import annotations

from comp.hooks import DialectSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std",)


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("shapex", "comp_shape.shapex:shapex")]
