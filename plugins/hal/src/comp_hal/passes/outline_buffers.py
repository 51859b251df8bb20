"""Turns each function on memrefs into a kernel, and leaves a host function that runs it in place."""

from __future__ import annotations

from comp.context import Context
from comp.ir import DYNAMIC, UNIT, Block, Builder, FunctionType, MemRefType, Op, Value, i8, index
from comp_hal.arena import Arena
from comp_hal.host import executable_of, host_functions
from comp_hal.ops import DispatchBuffers
from comp_hal.storage import static_bytes
from comp_std import arith, memref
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
    scratch_bytes = _place_temporaries(function, entry.args[2])
    name = f"{function.sym_name}.kernel"
    kernel = Builder(executable.regions[0].entry, loc=function.loc).create(
        Func, regions=[function.body.take()], sym_name=name, function_type=FunctionType(_KERNEL_PREFIX + inputs, ())
    )
    kernel.attrs["llvm.kernel"] = UNIT
    b = Builder(function.body.append(Block(inputs)), loc=function.loc)
    b.create(DispatchBuffers, arith.constant(b, 1), arith.constant(b, scratch_bytes), function.entry.args, kernel=name)
    b.create(Return, ())


def _place_temporaries(function: Func, scratch: Value) -> int:
    """Turn each allocation into a view of the kernel's scratch, and return the bytes that they need together."""
    arena = Arena()
    places: dict[Value, tuple[int, int]] = {}
    for op in function.walk():
        if isinstance(op, memref.Allocation):
            if op.extents:
                raise op.error("needs a static shape")
            b, size = Builder.before(op), static_bytes(op.result.type)
            offset = arena.allocate(size)
            view = b.emit(memref.View, scratch, arith.constant(b, offset), (), type=op.result.type)
            places[view] = offset, size
            op.replace_with([view])
        elif isinstance(op, memref.Dealloc):
            if op.buffer in places and op.buffer.block is op.block:
                arena.free(*places.pop(op.buffer))
            op.erase()
    return arena.size
