"""A `vm.module` as an image. Every value has a register of its own."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from comp.ir import Block, Location, Op, Type, Value
from comp_std.interface import Interface
from comp_vm import ops as vm
from comp_vm.bytecode.image import Export, Global, Image, Import, Routine, SourceLine
from comp_vm.bytecode.instructions import OPCODES
from comp_vm.bytecode.liveness import live_on_entry
from comp_vm.bytecode.reflection import signature_of
from comp_vm.plain import to_plain
from comp_vm.signature import Signature, register_kinds

_KEPT_COLUMNS = 240  # of a source line, for messages
_CONSTANTS = {*vm.ZERO.values(), *vm.NONZERO.values()}


def encode(module: vm.Module) -> Image:
    ops = module.body.entry.ops
    functions = {op.sym_name: op for op in ops if isinstance(op, vm.Func)}
    initializers = [op.callee for op in ops if isinstance(op, vm.Initializer)]
    # Initializers come first, so that their imports are resolved first.
    tables = Tables(list(dict.fromkeys([*initializers, *functions])))
    routines = [RoutineEncoder(tables, functions[name], name in initializers).encode() for name in tables.routines]
    exports = [_export(op, functions[op.callee], tables) for op in ops if isinstance(op, vm.Export)]
    return Image(
        np.array(tables.code, np.int32),
        tuple(routines),
        tuple(tables.imports),
        tuple(tables.globals),
        tuple(exports),
        tuple([tables.routines[name] for name in initializers]),
        tuple(tables.messages),
        tuple(tables.places),
        to_plain(module.attrs.get("comp.metadata", {})),
    )


def _kinds(types: Iterable[Type]) -> str:
    return "".join(["r" if type is vm.REF else "i" for type in types])


def _expect_registers(op: Op, signature: Signature, arguments: str, results: str) -> None:
    if (register_kinds(signature.arguments), register_kinds(signature.results)) != (arguments, results):
        raise op.error(f"has the signature {signature}, which its refs and extents do not match")


def _export(op: vm.Export, function: vm.Func, tables: Tables) -> Export:
    interface, type = Interface.of(function), function.function_type
    signature = signature_of(interface.signature or op.signature or type, interface, op)
    _expect_registers(op, signature, _kinds(type.inputs), _kinds(type.results))
    texts = {**interface.notes, "hidden": "true"} if interface.hidden else dict(interface.notes)
    return Export(op.name, tables.routines[op.callee], signature, texts)


class Tables:
    """What all the routines of an image share."""

    def __init__(self, routines: Sequence[str]) -> None:
        self.routines = {name: i for i, name in enumerate(routines)}
        self.code: list[int] = []
        self.imports: list[Import] = []
        self.globals: list[Global] = []
        self.messages: dict[str, int] = {}
        self.places: list[SourceLine] = []
        self._imports: dict[Hashable, int] = {}
        self._globals: dict[Hashable, int] = {}

    def global_for(self, key: Hashable, entry: Global) -> int:
        if key not in self._globals:
            self._globals[key] = len(self.globals)
            self.globals.append(entry)
        return self._globals[key]

    def variable(self, name: str) -> int:
        return self.global_for(name, Global(name))

    def constant(self, value: Any) -> int:
        if id(value) in self._globals:
            return self._globals[id(value)]
        array = vm.as_array(value)
        is_splat = not any(array.strides) and array.size > 1  # It stays one, and takes no memory.
        return self.global_for(id(value), Global("", array if is_splat else np.require(array, requirements=["C", "A"])))

    def callable(self, function: str) -> int:
        return self.global_for((function,), Global(function, routine=self.routines[function]))

    def import_for(self, op: Op, name: str, config: Any, signature: Signature | None = None) -> int:
        kinds = _kinds([v.type for v in op.operands]), _kinds([v.type for v in op.results])
        key = (name, _key(config), kinds, signature)
        if key not in self._imports:
            self._imports[key] = len(self.imports)
            if signature is not None:
                _expect_registers(op, signature, *kinds)
            self.imports.append(Import(name, config or {}, *kinds, len(self.code), signature))
        return self._imports[key]

    def place(self, loc: Location) -> None:
        """Note where the next instruction came from."""
        if source := loc.source:
            line, column = source.position(loc.offset)
            start = loc.offset - column + 1
            text = source.text[start : start + _KEPT_COLUMNS].partition("\n")[0] if column < _KEPT_COLUMNS else ""
            self.places.append(SourceLine(len(self.code), source.name, line, column, text))
        elif loc:
            self.places.append(SourceLine(len(self.code), str(loc), 0, 0, ""))


def _key(config: Any) -> Hashable:
    kind = type(config)
    if kind is int or kind is str or config is None:
        return config  # type: ignore[no-any-return]
    if isinstance(config, dict):
        return dict, tuple([(key, _key(value)) for key, value in config.items()])
    if isinstance(config, (tuple, list)):
        return tuple([_key(item) for item in config])
    # Python has 1 == 1.0 == True, and 0.0 == -0.0.
    return kind.__name__, id(config) if isinstance(config, (np.ndarray, bytes)) else repr(config)


class RoutineEncoder:
    def __init__(self, tables: Tables, function: vm.Func, is_initializer: bool) -> None:
        self.tables, self.code, self.function, self.is_initializer = tables, tables.code, function, is_initializer
        self.blocks = function.body.blocks
        self.live_in = live_on_entry(self.blocks)
        self.registers: dict[Value, int] = {}
        self.count = 0
        self.constants: dict[int, int] = {}  # the register of each value
        self.jumps: list[tuple[int, Block]] = []

    def encode(self) -> Routine:
        entry, starts = len(self.code), {}
        bodies = [self.assign_registers(block) for block in self.blocks]
        for block, ops, following in zip(self.blocks, bodies, [*self.blocks[1:], None], strict=True):
            starts[block] = len(self.code)
            self.encode_block(block, ops, following)
        for position, target in self.jumps:
            self.code[position] = starts[target]
        type = self.function.function_type
        constants = tuple([(register, value) for value, register in self.constants.items()])
        return Routine(self.function.sym_name, entry, self.count, _kinds(type.inputs), _kinds(type.results), constants)

    def new_register(self) -> int:
        self.count += 1
        return self.count - 1

    def assign_registers(self, block: Block) -> list[Op]:
        """Returns the ops that need an instruction."""
        registers, ops = self.registers, []
        for argument in block.args:
            registers[argument] = self.new_register()
        for op in block.ops:
            if type(op) not in _CONSTANTS:
                ops.append(op)
                for result in op.results:
                    registers[result] = self.new_register()
            elif op.results[0].uses:
                value = op.attrs.get("value", 0)
                if value not in self.constants:
                    self.constants[value] = self.new_register()
                registers[op.results[0]] = self.constants[value]
        return ops

    def encode_block(self, block: Block, ops: list[Op], following: Block | None) -> None:
        *body, terminator = ops
        held = {value for value in terminator.operands if value.type is vm.REF}
        held.update(*[self.live_in[successor] for successor in terminator.successors])
        needed, last_uses = set(held), []
        for op in reversed(body):
            dying = []
            for value in op.operands + op.results:
                if value.type is vm.REF and value not in needed:
                    needed.add(value)
                    dying.append(value)
            last_uses.append(dying)
        self.release([argument for argument in block.args if argument.type is vm.REF and argument not in needed])
        for op, dying in zip(body, reversed(last_uses), strict=True):
            if isinstance(op, vm.Unique):  # It must not see the count that the operand's last use gives up.
                self.emit("move", op.result, op.ref)
                self.release([value for value in dying if value is op.ref])
                self.emit("unique", op.result, op.size, loc=op.loc)
                dying = [value for value in dying if value is not op.ref]
            elif isinstance(op, vm.Binary):
                operands = op.operands[::-1] if op.swapped else op.operands
                self.emit(op.instruction, op.result, *operands, op.takes.width, loc=None if op.pure else op.loc)
            elif type(op) in _RULES:
                _RULES[type(op)](self, op)
            else:
                raise op.error("has no bytecode")
            self.release(dying)

        if isinstance(terminator, vm.CondBranch):
            self.emit("jump_unless", terminator.condition, 0)
            otherwise = len(self.code) - 1
            self.take_edge(terminator.true_target, terminator.true_arguments, held, None)
            self.code[otherwise] = len(self.code)
            self.take_edge(terminator.false_target, terminator.false_arguments, held, following)
        elif isinstance(terminator, vm.Branch):
            self.take_edge(terminator.target, terminator.operands, held, following)
        else:
            self.emit("return", len(terminator.operands), *terminator.operands)

    def take_edge(self, target: Block, arguments: Sequence[Value], held: set[Value], following: Block | None) -> None:
        moves = [(to, value) for to, value in zip(target.args, arguments, strict=True) if to is not value]
        overwritten = {to for to, _ in moves}
        # The moves happen at once, so a value that one of them overwrites is put aside first.
        aside = {value: self.new_register() for _, value in moves if value in overwritten}
        for value, register in aside.items():
            self.emit("move", register, value)
        for to, value in moves:
            self.emit("move", to, aside.get(value, value))
        dead = held.difference(self.live_in[target], target.args)
        self.release(sorted([self.registers[v] for v in dead] + [aside[v] for v in aside if v.type is vm.REF]))
        if target is not following:
            self.emit("jump", 0)
            self.jumps.append((len(self.code) - 1, target))

    def emit(self, name: str, *operands: Any, loc: Location | None = None) -> None:
        if loc is not None:
            self.tables.place(loc)
        registers = self.registers
        self.code.append(OPCODES[name])
        self.code += [registers[operand] if type(operand) is Value else operand for operand in operands]

    def release(self, refs: Sequence[Any]) -> None:
        if refs:
            self.emit("release", len(refs), *refs)

    def call(self, name: str, callee: int, op: Op) -> None:
        self.emit(name, callee, len(op.operands), *op.operands, len(op.results), *op.results, loc=op.loc)

    def custom_call(self, op: vm.CustomCall) -> None:
        signature = signature_of(op.call["signature"], Interface(), op)
        self.call("invoke", self.tables.import_for(op, op.call["name"], to_plain(op.call.get("config")), signature), op)

    def assertion(self, op: vm.Assert) -> None:
        message = self.tables.messages.setdefault(op.message, len(self.tables.messages))
        self.emit("assert", op.condition, message, len(op.values), *op.values, loc=op.loc)

    def store_global(self, op: vm.GlobalStore) -> None:
        if not self.is_initializer:
            raise op.error("must be in an initializer")
        self.emit("global.store", self.tables.variable(op.name), op.value)


def _direct(self: RoutineEncoder, op: Op) -> None:
    """An op whose instruction has its name, its results and its operands."""
    bits = [op.attrs["bits"]] if "bits" in op.attrs else []
    self.emit(op.op_name.removeprefix("vm."), *op.results, *op.operands, *bits, loc=None if op.pure else op.loc)


_RULES: dict[type[Op], Callable[[RoutineEncoder, Any], None]] = {
    **dict.fromkeys((vm.Select, vm.ExtS, vm.ExtU, vm.CheckedAdd, vm.CheckedMul), _direct),
    **dict.fromkeys((vm.Alloc, vm.Offset, vm.Copy, vm.Load, vm.Store), _direct),
    vm.Call: lambda self, op: self.call("call", self.tables.routines[op.callee], op),
    vm.Invoke: lambda self, op: self.call("invoke", self.tables.import_for(op, op.callee, op.config), op),
    vm.CustomCall: RoutineEncoder.custom_call,
    vm.Assert: RoutineEncoder.assertion,
    vm.Rodata: lambda self, op: self.emit("global.load", op.result, self.tables.constant(op.value)),
    vm.FunctionRef: lambda self, op: self.emit("global.load", op.result, self.tables.callable(op.callee)),
    vm.GlobalLoad: lambda self, op: self.emit("global.load", op.result, self.tables.variable(op.name)),
    vm.GlobalStore: RoutineEncoder.store_global,
}
