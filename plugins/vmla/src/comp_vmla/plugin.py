"""Declares the reference target, with its dialect, passes and runtime module."""

from pathlib import Path

from comp.hooks import DialectSpec, PassSpec, PatternSpec, RuntimeModuleSpec, TargetSpec, hookimpl

HOOK_VERSION = 1
REQUIRES = ("std", "shape", "vm", "stablehlo", "hal")


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("vmla", "comp_vmla.ops:vmla")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "vmla-wrap-executable",
            "Move the program into a HAL executable, whose entry points read and write bindings.",
            run="comp_vmla.wrap:run",
        ),
        PassSpec(
            "vmla-conversion",
            "Lower tensor ops to VMLA buffer ops.",
            run="comp_vmla.conversion.driver:run",
            removes=("stablehlo",),
        ),
        PassSpec(
            "vmla-link",
            "Join converted executables with the host functions that call them.",
            run="comp_vmla.link:run",
            after=("vmla-conversion",),
            removes=("hal", "shapex"),
        ),
    ]


@hookimpl
def comp_patterns() -> list[PatternSpec]:
    return [PatternSpec("std-to-vm", "comp_vmla.to_vm:patterns")]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]


@hookimpl
def comp_targets() -> list[TargetSpec]:
    summary = "The reference: whole-array NumPy kernels, called by the VM."
    build = "comp_vm.build:build_program"
    # The program is the same on every machine, so the cache needs to know nothing more.
    return [TargetSpec("vmla", summary, pipeline="vmla", build=build, fingerprint=lambda settings: "")]


@hookimpl
def comp_runtime_modules() -> list[RuntimeModuleSpec]:
    return [RuntimeModuleSpec("vmla", "comp_vmla.runtime:Module")]
