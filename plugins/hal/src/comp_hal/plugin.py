"""What the hal plugin contributes."""

from comp.hooks import DialectSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std", "shape", "vm")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("hal", load="comp_hal.ops:hal")]
