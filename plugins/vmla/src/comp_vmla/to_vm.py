"""Patterns for `convert-std-to-vm`: VMLA ops become imports of the module `vmla`."""

from typing import Any

from comp.conversion import ConversionBuilder
from comp.ir import DTYPES, Op, Type, Value
from comp.rewrite import PatternSet
from comp_vm import ops as vm
from comp_vmla.ops import Constant, Function, KernelOp

patterns = PatternSet()


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, tuple):
        return tuple(map(_plain, attribute))
    return DTYPES[attribute] if isinstance(attribute, Type) else attribute


@patterns.pattern
def import_kernel(op: KernelOp, b: ConversionBuilder) -> Op:
    config = {name: _plain(attribute) for name, attribute in op.attrs.items()}
    types = [b.types.convert(result.type) for result in op.results]
    return b.create(vm.Invoke, b.all_converted(op.operands), callee=op.op_name, config=config, types=types)


@patterns.pattern
def read_only_data(op: Constant, b: ConversionBuilder) -> Value:
    return b.emit(vm.Rodata, value=op.value.array, type=vm.REF)


@patterns.pattern
def function_reference(op: Function, b: ConversionBuilder) -> Value:
    return b.emit(vm.FunctionRef, callee=op.callee, type=vm.REF)
