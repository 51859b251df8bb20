"""The last step of a target that ends in the vm dialect."""

from __future__ import annotations

from comp.context import Context
from comp.errors import Error
from comp.ir import Module
from comp_vm import ops as vm
from comp_vm.bytecode.encode import encode
from comp_vm.program import ForeignProgram, Program


def build_program(module: Module, context: Context) -> Program:
    image = encode(_only_module(module))
    try:
        return Program(image, context)
    except Error as error:
        if context.settings.options.get("cpu") is None:  # The program is for this machine.
            raise
        return ForeignProgram(image, error)


def _only_module(module: Module) -> vm.Module:
    match module.body.entry.ops:
        case [vm.Module() as converted]:
            return converted
        case []:
            raise Error("the program has no function to run", module.loc)
        case ops if all(isinstance(op, vm.Module) for op in ops):
            raise Error(f"a program is made from one module, but here are {len(ops)}", ops[1].loc)
    raise Error("the pipeline did not leave a vm.module", module.loc, hint="end it with convert-std-to-vm")
