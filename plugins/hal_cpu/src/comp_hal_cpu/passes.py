"""The cpu target's own passes: choosing the machine, and compiling kernels for it."""

from __future__ import annotations

import numpy as np

from comp.context import Context, Settings
from comp.ir import Builder, DenseAttr, DictAttr, Op
from comp_affine.machine import Machine
from comp_hal.host import executable_of
from comp_hal.ops import ExecutableBinary
from comp_llvm import compile_kernels, describe


def fingerprint(settings: Settings) -> str:
    return repr(describe(settings.cpu))


def select_cpu(module: Op, context: Context) -> None:
    describe(context.settings.cpu).stamp(module)


def compile_executable(module: Op, context: Context, device: str) -> None:
    machine, executable = Machine.of(module), executable_of(module)
    objects = compile_kernels(executable.body.entry.ops, machine)
    Builder.before(executable).create(
        ExecutableBinary,
        sym_name=executable.sym_name,
        device=device,
        objects=tuple(DenseAttr.of(np.frombuffer(code, np.uint8)) for code in objects),
        requires=DictAttr(architecture=machine.triple.partition("-")[0], features=machine.features),
    )
    executable.erase()
