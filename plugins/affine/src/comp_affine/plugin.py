"""The affine and vector dialects."""

from comp.hooks import DialectSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std",)


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [
        DialectSpec("affine", load="comp_affine.ops:affine"),
        DialectSpec("vector", load="comp_affine.vector:vector"),
    ]
