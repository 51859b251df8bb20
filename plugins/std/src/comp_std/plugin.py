"""Declares MLIR's common dialects and their simplifications."""

from __future__ import annotations

from comp.hooks import DialectSpec, PassSpec, PatternSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ()


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    names = ("func", "arith", "math", "scf", "cf", "tensor", "memref")
    return [DialectSpec(name, f"comp_std.{name}:{name}") for name in names]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "lift-cf-to-scf",
            "Turn any graph of blocks into one block of loops and branches.",
            run="comp_std.structuring:run",
            removes=("cf.br", "cf.cond_br", "cf.switch"),
        )
    ]


@hookimpl
def comp_patterns() -> list[PatternSpec]:
    return [PatternSpec("canonicalize", "comp_std.canonical:canonical")]
