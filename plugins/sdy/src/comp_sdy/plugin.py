"""Declares the sdy dialect and its lowering."""

from __future__ import annotations

from comp.hooks import DialectSpec, PatternSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std", "stablehlo")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("sdy", "comp_sdy.ops:sdy")]


@hookimpl
def comp_patterns() -> list[PatternSpec]:
    return [PatternSpec("collectives", "comp_sdy.lower:patterns")]
