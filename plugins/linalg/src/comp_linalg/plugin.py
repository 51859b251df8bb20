"""Tensor programs as index arithmetic, and their fusion into dispatches."""

from comp.hooks import DialectSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std", "shape", "affine")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("linalg", "comp_linalg.ops:linalg"), DialectSpec("linalg_ext", "comp_linalg.ext:linalg_ext")]
