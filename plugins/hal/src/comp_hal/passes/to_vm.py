"""Turns tensors into the VM's refs, and dispatches into calls of the device's runtime module.

That module offers `load(objects, requires)`, `dispatch(tasks, scratch, arguments...)`, `copy(source, target, bytes)`
and `fill(element, target, bytes)`. All but `load` are told the arena `offsets` to add to their arguments;
`dispatch` is also told its `kernel`, and that the last `written` arguments are those that it may write.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from comp.context import Context
from comp.errors import Error
from comp.ir import (
    DYNAMIC,
    UNIT,
    Builder,
    DenseAttr,
    FunctionType,
    Location,
    Op,
    ShapedType,
    Type,
    Value,
    constant_of,
    element_bytes,
    index,
)
from comp_hal import ops as hal
from comp_hal.passes.plan_memory import ARENA_BYTES
from comp_hal.storage import ALIASES, Storages, static_bytes
from comp_shape.shapex import shapex
from comp_std import arith, func, tensor
from comp_std.interface import Interface
from comp_vm import ops as vm

_STORED_SPLAT_BYTES = 1024  # a bigger splat is filled in where it is needed
_MOST_BYTES = 1 << 62


def run(module: Op, context: Context) -> None:
    top = module.regions[0].entry
    binaries = [op for op in top.ops if isinstance(op, hal.ExecutableBinary)]
    if len(binaries) != 1:
        raise Error(f"needs one compiled executable, got {len(binaries)}", module.loc)
    (binary,) = binaries
    for op in top.ops:
        if isinstance(op, func.Func):
            op.function_type = FunctionType(*map(_vm_types, (op.function_type.inputs, op.function_type.results)))
            if not op.is_declaration:
                _Lowering(op, binary.device).run()
    # A program that never uses the device holds no machine code, and so runs on any CPU.
    if any(isinstance(op, vm.Invoke) and op.callee.startswith(f"{binary.device}.") for op in module.walk()):
        _load_first(binary)
    binary.erase()


def _vm_types(types: Sequence[Type]) -> list[Type]:
    return [vm.REF if isinstance(type, ShapedType) else type for type in types]


def _load_first(binary: hal.ExecutableBinary) -> None:
    b = Builder(binary.block, binary.block.first, binary.loc)
    loader = func.Func.build(b, f"{binary.sym_name}.load", (), sym_visibility="private")
    loader.attrs["vm.initializer"] = UNIT
    b = b.at(loader.entry)
    config = {"objects": tuple(code.array.tobytes() for code in binary.objects), "requires": dict(binary.requires)}
    config |= {"machine": binary.machine} if binary.machine else {}
    b.create(vm.Invoke, (), types=(), callee=f"{binary.device}.load", config=config)
    b.create(func.Return, ())


class _Address(NamedTuple):
    """An argument of the device: a ref and the bytes to add to it, or a scalar."""

    value: Value
    offset: int = 0


class _Lowering:
    """Emits vm ops beside one function's ops on tensors, and erases those once nothing needs their types."""

    def __init__(self, function: func.Func, device: str) -> None:
        self.function = function
        self.device = device
        self.ops = function.walk()[1:]
        self.storages = Storages(self.ops)
        self.places: dict[Value, _Address] = {}
        self.numbers: dict[int, Value] = {}
        self.prologue = Builder(function.entry, function.entry.first, function.loc)
        self.arena: Any = None
        if size := function.attrs.pop(ARENA_BYTES, 0):
            self.arena = self.prologue.emit(vm.Alloc, self._number(size), type=vm.REF)

    def run(self) -> None:
        replaced: list[Op] = []
        retyped = [argument for block in self.function.body.blocks for argument in block.args]
        for op in self.ops:
            if self._lower(op, Builder.before(op)):
                replaced.append(op)
                continue
            if any(isinstance(value.type, ShapedType) for value in op.operands):
                b = Builder.before(op)
                op.set_operands([self._ref(b, value) for value in op.operands])
            retyped += op.results
            retyped += [argument for region in op.regions for block in region.blocks for argument in block.args]
        for value in retyped:
            if isinstance(value.type, ShapedType):
                value.type = vm.REF
        for op in replaced:
            op.erase()

    def _lower(self, op: Op, b: Builder) -> bool:
        """Whether the op is dealt with, and can go."""
        match op:
            case hal.Dispatch():
                self._dispatch(op, b)
            case arith.Constant():  # emitted on first use
                return isinstance(op.value, DenseAttr)
            case hal.DispatchBuffers():
                places = [self._place(b, argument) for argument in op.arguments]
                self._invoke(b, "dispatch", op.operands[:2], places, kernel=op.kernel, written=len(places))
            case hal.GlobalStore():
                b.create(vm.GlobalStore, self._ref(b, op.value), name=op.name)
            case hal.GlobalLoad():
                self.places[op.result] = _Address(b.emit(vm.GlobalLoad, name=op.name, type=vm.REF))
            case tensor.Extract():
                op.result.replace_uses(self._extract(op, b))
            case tensor.FromElements() if op.result.uses:
                buffer = b.emit(vm.Alloc, self._number(static_bytes(op.result.type)), type=vm.REF)
                for position, element in enumerate(op.elements):
                    b.create(vm.Store, element, buffer, self._number(position * element_bytes(op.result.type)))
                self.places[op.result] = _Address(buffer)
            case _:
                return (
                    type(op) in ALIASES or op.dialect is shapex or isinstance(op, (tensor.Empty, tensor.FromElements))
                )
        return True

    def _dispatch(self, op: hal.Dispatch, b: Builder) -> None:
        tied = {position: result for result, position in zip(op.results, op.tied) if position != hal.UNTIED}
        sources = {result: op.arguments[position] for position, result in tied.items()}
        for result, offset in zip(op.results, op.offsets or [hal.OWN_BUFFER] * len(op.results)):
            self.places[result] = self._result_place(b, op, result, offset, sources.get(result))
        values = [tied.get(position, argument) for position, argument in enumerate(op.arguments)]
        places = [self._place(b, value) for value in (*values, *op.results)]
        config = {"kernel": op.kernel, "written": len(op.results), "flops": op.flops, "bytes": op.bytes}
        self._invoke(b, "dispatch", op.operands[:2], places, **config)

    def _result_place(self, b: Builder, op: hal.Dispatch, result: Value, offset: int, tied: Value | None) -> _Address:
        if offset != hal.OWN_BUFFER and tied is None:
            return _Address(self.arena, offset)
        size = self._bytes(b, result.type, () if result.type.is_static else op.dynamic_extents(result))
        source = None if tied is None else self.storages[tied]
        if offset == hal.OWN_BUFFER and source is not None and self._may_be_ours(source):
            return _Address(b.emit(vm.Unique, self._ref(b, source), size, type=vm.REF))
        place = (
            _Address(b.emit(vm.Alloc, size, type=vm.REF)) if offset == hal.OWN_BUFFER else _Address(self.arena, offset)
        )
        if source is not None and self.places.get(source) != place:
            self._initialize(b, place, source, size)
        return place

    def _may_be_ours(self, storage: Value) -> bool:
        """Whether a buffer may turn out to be free for an update. One that cannot is copied by all threads."""
        if storage.owner is self.function.entry:
            interface = Interface.of(self.function)
            return not self.function.is_public or bool(interface.donated or interface.updated)
        is_in_arena = storage in self.places and self.places[storage].value is self.arena
        return not is_in_arena and not isinstance(storage.owner, (arith.Constant, hal.GlobalLoad, tensor.Empty))

    def _initialize(self, b: Builder, target: _Address, source: Value, size: Value) -> None:
        constant = constant_of(source)
        if constant is not None and constant.is_splat:
            element = self._rodata(constant.data.reshape(1))
            self._invoke(b, "fill", (), [element, target, _Address(size)], element_bytes=constant.data.itemsize)
        elif not isinstance(source.owner, tensor.Empty):
            self._invoke(b, "copy", (), [self._place(b, source), target, _Address(size)])

    def _extract(self, op: tensor.Extract, b: Builder) -> Value:
        buffer, offset = self._place(b, op.source)
        at = self._number(offset)
        for position in op.indices:  # at most one, once shapes are flattened
            at = b.emit(arith.AddI, at, b.emit(arith.MulI, position, self._number(element_bytes(op.source.type))))
        return b.emit(vm.Load, buffer, at, type=op.result.type)

    def _ref(self, b: Builder, value: Value) -> Value:
        """Memory planning keeps what is passed on whole out of the arena."""
        return self._place(b, value).value

    def _place(self, b: Builder, value: Value) -> _Address:
        storage = self.storages[value]
        if storage in self.places:
            return self.places[storage]
        if not isinstance(storage.type, ShapedType) or not isinstance(storage.owner, (arith.Constant, tensor.Empty)):
            return _Address(storage)
        constant = constant_of(storage)
        if constant is not None and (not constant.is_splat or static_bytes(storage.type) <= _STORED_SPLAT_BYTES):
            self.places[storage] = self._rodata(constant.array)
            return self.places[storage]
        size = self._bytes(b, storage.type, storage.owner.operands)
        fresh = _Address(b.emit(vm.Alloc, size, type=vm.REF))  # one for each user, who may then overwrite it
        self._initialize(b, fresh, storage, size)
        return fresh

    def _rodata(self, array: Any) -> _Address:
        return _Address(self.prologue.emit(vm.Rodata, value=np.require(array, requirements=("C", "A")), type=vm.REF))

    def _bytes(self, b: Builder, type: ShapedType, extents: Sequence[Value]) -> Value:
        static = type.with_shape(extent for extent in type.shape if extent != DYNAMIC) if extents else type
        size = self._number(static_bytes(static))
        for extent in extents:
            size = b.emit(vm.CheckedMul, size, extent, type=index)
        return size

    def _number(self, number: int) -> Value:
        if number not in self.numbers:
            if number > _MOST_BYTES:
                raise Error(f"needs a buffer of {number} bytes, which no machine can address", self.function.loc)
            self.numbers[number] = arith.constant(self.prologue, number)
        return self.numbers[number]

    def _invoke(self, b: Builder, name: str, head: Sequence[Value], places: Sequence[_Address], **config: Any) -> None:
        values, offsets = zip(*places) if places else ((), ())
        config |= {"offsets": offsets, "lines": _lines(b.loc)}
        b.create(vm.Invoke, (*head, *values), types=(), callee=f"{self.device}.{name}", config=config)


def _lines(loc: Location) -> tuple[str, ...]:
    """The author's lines where the exporter kept them, and else the file's."""
    parts = [part for part in loc.parts or (loc,) if part]
    return tuple(
        dict.fromkeys(str(p.origin) if p.origin or not p.source else f"{p.source.name}:{p.line}" for p in parts)
    )
