"""Patterns for `convert-std-to-vm`: VMLA ops become imports of the module `vmla`."""

from typing import Any

from comp.ir import DTYPES, Builder, Op, Type, Value
from comp.rewrite import PatternSet
from comp_vm import ops as vm
from comp_vmla.ops import Constant, Function, KernelOp

patterns = PatternSet()


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, tuple):
        return tuple(map(_plain, attribute))
    return DTYPES[attribute] if isinstance(attribute, Type) else attribute


@patterns.pattern
def import_kernel(op: KernelOp, b: Builder) -> Op:
    config = {name: _plain(attribute) for name, attribute in op.attrs.items()}
    types = [result.type for result in op.results]
    return b.create(vm.Invoke, op.operands, callee=op.op_name, config=config, types=types)


@patterns.pattern
def read_only_data(op: Constant, b: Builder) -> Value:
    return b.emit(vm.Rodata, value=op.value.array, type=op.result.type)


@patterns.pattern
def function_reference(op: Function, b: Builder) -> Value:
    return b.emit(vm.FunctionRef, callee=op.callee, type=op.result.type)
