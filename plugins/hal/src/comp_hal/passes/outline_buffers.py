"""Turns each function on memrefs into a kernel, and leaves a host function that runs it in place."""

from __future__ import annotations

from comp.context import Context
from comp.ir import DYNAMIC, UNIT, Block, Builder, FunctionType, MemRefType, Op, Value, i8, index
from comp_hal.host import executable_of, host_functions
from comp_hal.ops import DispatchBuffers
from comp_std import arith
from comp_std.func import Func, Return

_KERNEL_PREFIX = (index, index, MemRefType([DYNAMIC], i8))  # begin, end, scratch


def run(module: Op, context: Context) -> None:
    for function in host_functions(module):
        if any(isinstance(argument.type, MemRefType) for argument in function.entry.args):
            _outline(function, executable_of(module))


def _outline(function: Func, executable: Op) -> None:
    inputs = function.function_type.inputs
    if function.function_type.results or not all(type.is_static for type in inputs if isinstance(type, MemRefType)):
        raise function.error("works on memrefs, so it needs static shapes and no results")
    entry = function.entry
    entry.args[:0] = [Value(type, entry, 0) for type in _KERNEL_PREFIX]
    for position, argument in enumerate(entry.args):
        argument.index = position
    name = f"{function.sym_name}.kernel"
    kernel = Builder(executable.regions[0].entry, loc=function.loc).create(
        Func, regions=[function.body.take()], sym_name=name, function_type=FunctionType(_KERNEL_PREFIX + inputs, ())
    )
    kernel.attrs["llvm.kernel"] = UNIT
    b = Builder(function.body.append(Block(inputs)), loc=function.loc)
    b.create(DispatchBuffers, arith.constant(b, 1), arith.constant(b, 0), function.entry.args, kernel=name)
    b.create(Return, ())
