"""Functions of kernel IR to relocatable objects."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from llvmlite import binding

from comp.ir import Op
from comp_affine.machine import Machine
from comp_llvm.emit import Definition, define, module_text
from comp_std.func import Func


@cache
def _target_machine(machine: Machine) -> binding.TargetMachine:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    features = ",".join(f"+{feature}" for feature in machine.features)
    return binding.Target.from_triple(machine.triple).create_target_machine(
        "x86-64" if machine.is_x86 else "generic", features, opt=2, reloc="pic", codemodel="small"
    )


def _definitions(functions: Iterable[Op], machine: Machine) -> list[Definition]:
    symbols = {f.sym_name: f for f in functions if isinstance(f, Func)}
    return [define(f, symbols, machine) for f in symbols.values() if not f.is_declaration]


def llvm_text(functions: Iterable[Op], machine: Machine) -> str:
    return module_text(_definitions(functions, machine), machine)


def assembly(functions: Iterable[Op], machine: Machine) -> str:
    with binding.create_context() as context, binding.parse_assembly(llvm_text(functions, machine), context) as module:
        return _target_machine(machine).emit_assembly(module)


def compile_kernels(functions: Iterable[Op], machine: Machine) -> list[bytes]:
    with binding.create_context() as context, binding.parse_assembly(llvm_text(functions, machine), context) as module:
        return [_target_machine(machine).emit_object(module)]
