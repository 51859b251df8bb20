"""Declares the vm dialect, the conversion to it, saved programs and `comp inspect`."""

from __future__ import annotations

from comp.hooks import CommandSpec, DialectSpec, LoaderSpec, PassSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std",)

MARK = b"\x89COMP"
MAGIC = MARK + b"\r\n\x1a"  # as in PNG: a transfer that treats the file as text changes it


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("vm", "comp_vm.ops:vm")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            name="convert-std-to-vm",
            summary="Turn functions, control flow and integer arithmetic into a vm.module.",
            run="comp_vm.conversion.modules:run",
            removes=("func", "arith", "scf", "cf"),
        )
    ]


@hookimpl
def comp_loaders() -> list[LoaderSpec]:
    return [LoaderSpec("vm", MARK, "comp_vm.program:load")]


@hookimpl
def comp_commands() -> list[CommandSpec]:
    return [CommandSpec("inspect", "Show a program's signatures, size, CPU and bytecode.", "comp_vm.command:inspect")]
