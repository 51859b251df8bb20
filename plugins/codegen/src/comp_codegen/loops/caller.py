"""Emits host code as one kernel: its scalars, loops and branches as they are, and its launches as calls."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from comp.ir import Block, MemRefType, Op, Region, Type, Value, i8, index
from comp_affine import ops as affine
from comp_affine.index import expr
from comp_affine.index_map import IndexMap
from comp_affine.machine import CACHE_LINE
from comp_codegen import memory
from comp_codegen.kernel import Kernel, Values, flat
from comp_codegen.loops.slots import Lifetimes, Slot, is_tensor, predecessor
from comp_hal.arena import Arena
from comp_hal.ops import UNTIED, Dispatch
from comp_hal.storage import ALIASES, Storages, element_bytes, static_bytes
from comp_linalg.costs import CostModel
from comp_std import arith, func, memref, scf, tensor


class Unjoinable(Exception):
    """The ops are better left to the host."""


class Caller:
    """A value that it has not seen defined comes from outside, and becomes an input of the kernel."""

    def __init__(self, f: Kernel, kernels: Mapping[str, Any], storages: Storages) -> None:
        self.f, self.kernels, self.storages = f, kernels, storages
        self.arena = Arena()
        self.slots: dict[Value, Slot] = {}
        self.scalars: dict[Value, Value] = {}
        self.overwritten: set[Slot] = set()  # the slots that were copied to
        self._scratch = f.entry.args[2]

    def run(
        self, ops: Sequence[Op], given: Mapping[Value, Slot], results: Values, slots: Sequence[Slot]
    ) -> list[Value]:
        """Emit ops that may overwrite the `given` tensors. Their tensor results end up in `slots`; return the rest."""
        wanted = list(zip([self.storages[value] for value in results if is_tensor(value)], slots, strict=True))
        lives = Lifetimes(ops, wanted, self.storages, self.arena)
        for slot in slots:
            slot.holder = None
        for value, slot in given.items():
            self._define(lives, value, slot)
        lives.release_unread(given)
        for op in ops:
            dying = lives.dying(op)
            self._emit(op, lives, dying)
            lives.release(dying)
            lives.release_unread(op.results)
        self._deliver(lives, [(self.slot(value), slot) for value, slot in wanted])
        lives.close()
        return [self.scalar(value) for value in results if not is_tensor(value)]

    def scalar(self, value: Value) -> Value:
        if value in self.scalars:
            return self.scalars[value]
        owner = value.owner
        return self.f.constant(owner.value, value.type) if isinstance(owner, arith.Constant) else self._input(value)

    def _input(self, value: Value) -> Value:
        return self.f.input(value, flat(i8) if is_tensor(value) else value.type)

    def slot(self, value: Value) -> Slot:
        storage = self.storages[value]
        if storage not in self.slots:
            self.slots[storage] = Slot(self._input(storage), 0, static_bytes(value.type), storage)
        return self.slots[storage]

    def store(self, scalars: Values, slot: Slot) -> None:
        for number, scalar in enumerate(scalars):
            buffer = self._pointer(slot, flat(scalar.type))
            self.f.effect(affine.Store, scalar, buffer, map=IndexMap((), (expr(number),)))

    def _define(self, lives: Lifetimes, value: Value, slot: Slot) -> None:
        self.slots[value] = slot
        lives.hold(value, slot)

    def _emit(self, op: Op, lives: Lifetimes, dying: list[Value]) -> None:
        match op:
            case Dispatch():
                self._call(op, lives, dying)
            case scf.While():
                self._loop(op, lives, dying)
            case scf.If() | scf.IndexSwitch():
                self._branch(op, lives, dying)
            case tensor.Extract():
                self.scalars[op.result] = self._extract(op)
            case tensor.FromElements() | tensor.Empty():
                slot = lives.fresh(op.result, static_bytes(op.result.type))
                self._define(lives, op.result, slot)
                self.store([self.scalar(value) for value in op.operands], slot)
            case _ if not op.constant and type(op) not in ALIASES:
                operands, (result,) = map(self.scalar, op.operands), op.results
                self.scalars[result] = self.f.pure(type(op), *operands, type=result.type, **op.attrs)

    def _extract(self, op: tensor.Extract) -> Value:
        offset = 0
        for position, extent in zip(op.indices, op.source.type.shape, strict=True):
            offset = offset * extent + (arith.integer_of(position) or 0)
        buffer, at = self._pointer(self.slot(op.source), flat(op.result.type)), IndexMap((), (expr(offset),))
        return self.f.read(affine.Load, buffer, type=op.result.type, written=None, map=at)

    def _take_over(self, op: Op, result: Value, source: Value, lives: Lifetimes, dying: list[Value]) -> Slot:
        """The slot of a result that starts out with the contents of `source`."""
        slot = self.slot(source)
        if dying.count(self.storages[source]) != 1:
            old, slot = slot, lives.fresh(result, slot.size)
            if not isinstance(self.storages[source].owner, tensor.Empty):
                self._copy(old, slot)
        self._define(lives, result, slot)
        return slot

    def _call(self, op: Dispatch, lives: Lifetimes, dying: list[Value]) -> None:
        f, arguments = self.f, list(op.arguments)
        for result, position in zip(op.results, op.tied or [UNTIED] * len(op.results), strict=True):
            if position == UNTIED:
                self._define(lives, result, lives.fresh(result, static_bytes(result.type)))
            else:
                self._take_over(op, result, arguments[position], lives, dying)
                arguments[position] = result
        size = arith.integer_of(op.scratch) or 0
        scratch = lives.fresh(None, size) if size else Slot(None, 0, 0)
        if size:
            width = CACHE_LINE // 8
            zeros = f.broadcast(f.constant(0), width)
            memory.store_vector(f, zeros, self._pointer(scratch, flat(index)), expr(0))
        types = self.kernels[op.kernel].function_type.inputs[3:]
        operands = [
            self._pointer(self.slot(value), type) if is_tensor(value) else self.scalar(value)
            for value, type in zip((*arguments, *op.results), types, strict=True)
        ]
        head = f.constant(0), self.scalar(op.tasks), self._pointer(scratch, flat(i8))
        f.effect(func.Call, *head, *operands, callee=op.kernel)
        lives.vacate(scratch)

    def _loop(self, op: scf.While, lives: Lifetimes, dying: list[Value]) -> None:
        f, states = self.f, list(zip(op.results, op.inits, strict=True))
        slots = [self._take_over(op, result, init, lives, dying) for result, init in states if is_tensor(init)]
        inits = [self.scalar(init) for init in op.inits if not is_tensor(init)]
        regions = []
        for region, end in ((op.before, scf.Condition), (op.after, scf.Yield)):
            old, new = region.entry, Block([init.type for init in inits])
            given = self._bind(old.args, slots, new.args)
            passed = f.inside(new, False, partial(self.run, old.ops[:-1], given, old.terminator.operands, slots))
            new.insert(end(passed, loc=op.loc))
            regions.append(Region([new]))
        loop = f.effect(scf.While, *inits, types=[init.type for init in inits], regions=regions)
        self._finish(op, lives, slots, loop.results)

    def _branch(self, op: Op, lives: Lifetimes, dying: list[Value]) -> None:
        f, given = self.f, {value: self.slots[value] for value in dying}
        slots: list[Slot] = []
        for result in filter(is_tensor, op.results):
            slot = given.get(predecessor(result, self.storages))  # type: ignore[arg-type]
            if slot is None or slot.holder not in given:
                slot = lives.fresh(result, static_bytes(result.type), given)
            slots.append(slot)
            slot.holder = result
        regions = []
        for region in op.regions:
            old, new = region.entry, Block()
            passed = f.inside(new, False, partial(self.run, old.ops[:-1], given, old.terminator.operands, slots))
            new.insert(scf.Yield(passed, loc=op.loc))
            regions.append(Region([new]))
        for value, slot in given.items():
            slot.holder = value
        types = [result.type for result in op.results if not is_tensor(result)]
        branch = f.effect(type(op), self.scalar(op.operands[0]), types=types, regions=regions, **op.attrs)
        self._finish(op, lives, slots, branch.results)

    def _bind(self, values: Values, slots: Sequence[Slot], scalars: Values) -> dict[Value, Slot]:
        self.scalars.update(zip([value for value in values if not is_tensor(value)], scalars, strict=True))
        return dict(zip(filter(is_tensor, values), slots, strict=True))

    def _finish(self, op: Op, lives: Lifetimes, slots: Sequence[Slot], scalars: Values) -> None:
        for value, slot in self._bind(op.results, slots, scalars).items():
            self._define(lives, value, slot)

    def _deliver(self, lives: Lifetimes, moves: list[tuple[Slot, Slot]]) -> None:
        """Make the copies as if all at once."""
        moves = [(source, target) for source, target in moves if source is not target]
        passed_on = [source for source, _ in moves if source not in lives.temporaries]
        if self.f.depth and any(source.size > CostModel.most_moved_bytes for source in passed_on):
            raise Unjoinable
        targets = {target for _, target in moves}
        saved = {source: lives.fresh(None, source.size) for source, _ in moves if source in targets}
        for source, target in [*saved.items(), *((saved.get(source, source), target) for source, target in moves)]:
            self._copy(source, target)

    def _copy(self, source: Slot, target: Slot) -> None:
        type = MemRefType((target.size,), i8)
        self.f.effect(memref.Copy, self._pointer(source, type), self._pointer(target, type))
        self.overwritten.add(target)

    def _pointer(self, slot: Slot, type: Type) -> Value:
        f = self.f
        extents = [] if type.is_static else [f.constant(slot.size // element_bytes(type))]  # type: ignore[attr-defined,arg-type]
        return f.pure(memref.View, slot.buffer or self._scratch, f.constant(slot.offset), *extents, type=type)
