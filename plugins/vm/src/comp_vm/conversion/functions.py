"""One function's body as VM blocks.

Ops are visited once, in order, and appended to the current block; structured control flow opens new ones. Until
`finish`, operands keep their original values and types, so the order of the blocks does not matter.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from comp.errors import Error
from comp.ir import Block, Builder, IndexType, IntegerType, Location, Op, Region, Type, UnrealizedCast, Value
from comp_std import cf, func, scf
from comp_vm import ops as vm
from comp_vm.conversion import integers

CUSTOM_CALL = "comp.custom_call"


def held_as(type: Type, loc: Location) -> Type:
    """The type of the register for a value."""
    if getattr(type, "is_vm_ref", False):
        return vm.REF
    if isinstance(type, (IntegerType, IndexType)) and 0 < type.width <= 64:
        return integers.register_type(type)
    raise Error(f"the VM cannot hold a value of type {type}", loc, hint="it has integers of up to 64 bits, and refs")


class BodyConverter:
    def __init__(self, symbols: Mapping[str, Op]) -> None:
        self.symbols = symbols
        self.region = Region()
        self.b = Builder(Block())
        self.replaced: dict[Value, Value] = {}

    def convert(self, function: func.Func) -> Region:
        for block in function.body.blocks:
            self.b.loc = function.loc
            self.emit_all(self.reopen(block))
        return self.finish(function.loc)

    def open(self, block: Block) -> None:
        self.b.block = self.region.append(block)

    def reopen(self, block: Block) -> list[Op]:
        """Go on in an original block, which keeps its arguments and gives up its ops."""
        ops = block.ops
        block.first = block.last = None
        for argument in block.args:
            held_as(argument.type, self.b.loc)
        self.open(block)
        return ops

    def emit_all(self, ops: Sequence[Op]) -> None:
        b = self.b
        for op in ops:
            cls = type(op)
            b.loc = op.loc
            if rule := integers.RULES.get(cls):
                for value in (*op.operands, op.results[0]):
                    held_as(value.type, op.loc)
                self.replaced[op.results[0]] = rule(op, b)
            elif structure := _RULES.get(cls):
                structure(self, op)
            elif cls.dialect is vm.vm:
                b.block.insert(op)
            else:
                for value in (*op.operands, *op.results):
                    held_as(value.type, op.loc)
                raise op.error("cannot run on the VM: no pattern converts it")

    def finish(self, loc: Location) -> Region:
        """Give each op its new operands, and each value its register's type and its new users."""
        replaced, held = self.replaced, dict[Type, Type]()
        ops = [op for block in self.region.blocks for op in block.ops]
        arguments = [argument for block in self.region.blocks for argument in block.args]
        for value in (*arguments, *[result for op in ops for result in op.results]):
            if value.type not in held:
                held[value.type] = held_as(value.type, value.loc or loc)
            value.type, value.uses = held[value.type], {}
        for op in ops:
            operands = []
            for value in op.operands:
                while value in replaced:
                    value = replaced[value]
                value.uses[op] = value.uses.get(op, 0) + 1
                operands.append(value)
            op.operands = tuple(operands)
        return self.region

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        self.replaced.update(zip(op.results, values, strict=True))

    def branch(self, target: Block, arguments: Sequence[Value]) -> None:
        self.b.create(vm.Branch, arguments, successors=[target])

    def branch_if(self, condition: Value, yes: Block, no: Block, *arguments: Sequence[Value]) -> None:
        self.b.create(vm.CondBranch, condition, *arguments, successors=[yes, no])

    def emit_region(self, region: Region) -> tuple[Value, ...]:
        """Emit a region of an `scf` op, and return the operands of its terminator."""
        *ops, terminator = self.reopen(region.entry)
        self.emit_all(ops)
        return terminator.operands

    def join_of(self, op: Op) -> Block:
        """The block that follows an `scf` op, whose arguments are its results."""
        join = Block([held_as(result.type, op.loc) for result in op.results])
        self.replace(op, join.args)
        return join

    def lower_if(self, op: scf.If) -> None:
        join = self.join_of(op)
        self.branch_if(op.condition, op.then_region.entry, op.else_region.entry if op.else_region.blocks else join)
        for region in op.regions:
            if region.blocks:
                self.branch(join, self.emit_region(region))
        self.open(join)

    def lower_switch(self, op: scf.IndexSwitch) -> None:
        join = self.join_of(op)
        for case, region in zip(op.cases, op.case_regions, strict=True):
            chosen = integers.binary(self.b, "cmp.eq", op.selector, integers.constant(self.b, case, op.selector.type))
            otherwise = Block()
            self.branch_if(chosen, region.entry, otherwise)
            self.branch(join, self.emit_region(region))
            self.open(otherwise)
        self.branch(op.default.entry, ())
        self.branch(join, self.emit_region(op.default))
        self.open(join)

    def lower_while(self, op: scf.While) -> None:
        join = self.join_of(op)
        self.branch(op.before.entry, op.inits)
        condition, *values = self.emit_region(op.before)
        self.branch_if(condition, op.after.entry, join, values, values)
        self.branch(op.before.entry, self.emit_region(op.after))
        self.open(join)

    def lower_for(self, op: scf.For) -> None:
        join, body, b = self.join_of(op), op.body.entry, self.b
        enter = integers.binary(b, "cmp.lt.s", op.lower, op.upper)
        self.branch_if(enter, body, join, [op.lower, *op.inits], op.inits)
        values = self.emit_region(op.body)
        # Comparing the distance that is left, not the next counter, which could wrap.
        again = integers.binary(b, "cmp.lt.u", op.step, integers.binary(b, "sub", op.upper, op.counter))
        self.branch_if(again, body, join, [integers.binary(b, "add", op.counter, op.step), *values], values)
        self.open(join)

    def lower_call(self, op: func.Call) -> None:
        callee: Any = self.symbols[op.callee]
        types = [result.type for result in op.results]
        if CUSTOM_CALL in callee.attrs:
            self.replace(
                op, self.b.create(vm.CustomCall, op.operands, types=types, call=callee.attrs[CUSTOM_CALL]).results
            )
        elif callee.is_declaration:
            raise op.error(f"needs @{op.callee}, which has no body", note=(callee.loc, "it is declared here"))
        else:
            self.replace(op, self.b.create(vm.Call, op.operands, types=types, callee=op.callee).results)

    def lower_cast(self, op: UnrealizedCast) -> None:
        if [held_as(v.type, op.loc) for v in op.operands] != [held_as(v.type, op.loc) for v in op.results]:
            raise op.error("is left between types that the VM holds differently")
        self.replace(op, op.operands)

    def lower_load(self, op: vm.Load) -> None:
        type = op.result.type
        if op.bits is not None:
            self.b.block.insert(op)
            return
        loaded = self.b.emit(vm.Load, *op.operands, bits=max(8, type.width), type=type)
        self.replace(op, [integers.narrow(self.b, loaded, type) if type.width < 8 else loaded])

    def lower_store(self, op: vm.Store) -> None:
        value, width = op.value, op.value.type.width
        if 1 < width < 8:  # NumPy keeps the rest of the byte zero.
            value = self.b.emit(vm.ExtU, value, bits=width, type=value.type)
        self.b.create(vm.Store, value, op.ref, op.offset, bits=op.bits or max(8, width))

    def lower_rodata(self, op: vm.Rodata) -> None:
        if op.result.uses:
            self.b.block.insert(op)


_RULES: dict[type[Op], Callable[[BodyConverter, Any], object]] = {
    func.Return: lambda self, op: self.b.create(vm.Return, op.operands),
    func.Call: BodyConverter.lower_call,
    cf.Branch: lambda self, op: self.branch(op.target, op.operands),
    cf.CondBranch: lambda self, op: self.branch_if(op.condition, *op.successors, op.true_arguments, op.false_arguments),
    cf.Assert: lambda self, op: self.b.create(vm.Assert, op.condition, op.values, message=op.message),
    scf.If: BodyConverter.lower_if,
    scf.IndexSwitch: BodyConverter.lower_switch,
    scf.While: BodyConverter.lower_while,
    scf.For: BodyConverter.lower_for,
    UnrealizedCast: BodyConverter.lower_cast,
    vm.Load: BodyConverter.lower_load,
    vm.Store: BodyConverter.lower_store,
    vm.Rodata: BodyConverter.lower_rodata,
}
