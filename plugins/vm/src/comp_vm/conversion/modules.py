"""Modules and the symbols in them, as the VM's."""

from __future__ import annotations

from comp.context import Context
from comp.ir import Block, Builder, FunctionType, Module, Op, Region, symbols
from comp.rewrite import apply_patterns
from comp_std import func
from comp_std.interface import Interface
from comp_vm import ops as vm
from comp_vm.conversion.functions import BodyConverter, held_as

EXPORT = "iree.module.export"
INITIALIZER = "vm.initializer"
METADATA = "comp.metadata"
_BUILT_IN = {"builtin", "func", "arith", "cf", "scf", "vm"}  # Other dialects come through their plugins' patterns.


def run(root: Module, context: Context) -> None:
    """Convert each nested module. Functions directly in `root`, which stays, move into a `vm.module` of their own."""
    if not {cls.dialect.name for cls in {type(op) for op in root.walk()}} <= _BUILT_IN:
        apply_patterns(root, context.registry.patterns("std-to-vm"))
    block = root.body.entry
    loose = [op for op in block.ops if not isinstance(op, (Module, vm.Module))]
    for nested in block.ops:
        if isinstance(nested, Module):
            _convert_module(nested, nested.body.entry.ops, nested.sym_name, Builder.before(nested))
            nested.detach()
    if loose:
        _convert_module(root, loose, None, Builder(block, None, root.loc))
        for op in loose:
            op.detach()


def _convert_module(module: Module, ops: list[Op], name: str | None, outer: Builder) -> None:
    table = symbols(module)
    converted = outer.create(vm.Module, regions=[Region([Block()])], sym_name=name or "module")
    if METADATA in module.attrs:
        converted.attrs[METADATA] = module.attrs[METADATA]
    for op in ops:
        if not isinstance(op, func.Func):
            raise op.error("cannot be part of a vm.module, which holds only functions")
        if not op.is_declaration:
            _convert_function(op, table, Builder(converted.body.entry, None, op.loc))


def _convert_function(function: func.Func, table: dict[str, Op], b: Builder) -> None:
    name, original = function.sym_name, function.function_type
    inputs, results = ([held_as(type, function.loc) for type in side] for side in (original.inputs, original.results))
    body = BodyConverter(table).convert(function)
    converted = b.create(vm.Func, regions=[body], sym_name=name, function_type=FunctionType(inputs, results))
    if function.sym_visibility:
        converted.attrs["sym_visibility"] = function.sym_visibility
    (interface := Interface.of(function)).stamp(converted)
    if (exported := function.attrs.get(EXPORT)) is not None:
        is_typed = interface.signature is not None or original is converted.function_type
        public_name = exported if isinstance(exported, str) else name
        b.create(vm.Export, callee=name, name=public_name, signature=None if is_typed else original)
    if INITIALIZER in function.attrs:
        b.create(vm.Initializer, callee=name)
