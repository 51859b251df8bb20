"""Finds the host's and the device's parts of a module."""

from __future__ import annotations

from comp.ir import Block, Builder, Op, Region
from comp_hal.ops import Executable
from comp_std import arith
from comp_std.func import Func

DIVISIONS = (arith.DivSI, arith.DivUI, arith.FloorDivSI, arith.CeilDivSI, arith.CeilDivUI, arith.RemSI, arith.RemUI)
"""The scalar ops that can fail on the host, where a zero divisor is an error."""


def host_functions(module: Op) -> list[Func]:
    """The functions with bodies, leaving out those in executables."""
    return [op for op in module.regions[0].entry.ops if isinstance(op, Func) and not op.is_declaration]


def executable_of(module: Op) -> Executable:
    """The executable that holds the module's kernels; an empty one is added if there is none."""
    top = module.regions[0].entry
    for op in top.ops:
        if isinstance(op, Executable):
            return op
    return Builder(top, top.first, module.loc).create(Executable, regions=[Region([Block()])], sym_name="kernels")
