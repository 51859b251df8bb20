"""The cpu target's own passes: choosing the machine, and compiling kernels for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from comp.context import Context
from comp.errors import Error
from comp.ir import Builder, DenseAttr, DictAttr, Op
from comp_affine.machine import Machine
from comp_hal.host import executable_of
from comp_hal.ops import ExecutableBinary
from comp_hal_cpu.device.sources import code_of
from comp_hal_cpu.machine import machine_for
from comp_llvm import Compilation
from comp_vm.program import Program
from comp_vm.threads import usable_threads

_COMPILATION = "cpu-compilation"


def merge_programs(programs: Sequence[Any]) -> Program:
    """One program of those for several CPUs. The code that may use the most features is tried first."""
    if not all(isinstance(program, Program) for program in programs):
        raise Error("this target cannot hold code for several CPUs in one program", hint="give --cpu once")
    return Program.of_variants(sorted(programs, key=_feature_count, reverse=True))


def _feature_count(program: Program) -> int:
    code = code_of(program.image)
    return len(code.features) if code else 0


def select_cpu(module: Op, context: Context) -> None:
    machine = machine_for(context.settings)
    machine.stamp(module)
    context.notes[_COMPILATION] = Compilation(machine, usable_threads())


def start_compiling(function: Op, context: Context) -> None:
    """Lets LLVM work on a kernel beside the passes that follow, if this compile is for a CPU."""
    if compilation := context.notes.get(_COMPILATION):
        compilation.start(function)


def compile_executable(module: Op, context: Context, device: str) -> None:
    machine, executable = Machine.of(module), executable_of(module)
    compilation = context.notes.pop(_COMPILATION, None) or Compilation(machine, usable_threads())
    objects = compilation.finish(executable.body.entry.ops)
    Builder.before(executable).create(
        ExecutableBinary,
        sym_name=executable.sym_name,
        device=device,
        objects=tuple(DenseAttr.of(np.frombuffer(code, np.uint8)) for code in objects),
        requires=DictAttr(architecture=machine.triple.partition("-")[0], features=machine.features),
        machine=machine.cpu if machine.is_x86 or machine.cpu != "generic" else "aarch64",
    )
    executable.erase()
