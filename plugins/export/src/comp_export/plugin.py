"""Declares `comp export`."""

from __future__ import annotations

from comp.hooks import CommandSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("vm", "llvm", "hal_cpu")


@hookimpl
def comp_commands() -> list[CommandSpec]:
    return [CommandSpec("export", "Make a C library and its header of a program.", "comp_export.command:export")]
