"""The pass `codegen-join`: launches that no second thread would help with become calls inside one kernel.

That kernel takes in whole loops and branches, and keeps their tensors in its scratch. So nothing is interpreted,
allocated or handed to the pool between two ops. A loop over independent tiles becomes the kernel's tasks.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from comp import Context
from comp.ir import Block, Builder, FloatType, Location, Op, TensorType, Value, i8
from comp_codegen.executable import Library
from comp_codegen.kernel import Kernel, flat
from comp_codegen.loops.caller import Caller, Unjoinable
from comp_codegen.loops.slots import Slot, is_tensor, predecessor
from comp_hal.host import DIVISIONS, executable_of, host_functions
from comp_hal.ops import UNTIED, Dispatch
from comp_hal.storage import ALIASES, Storages, static_bytes
from comp_linalg.costs import CostModel
from comp_std import arith, func, scf, tensor
from comp_std.regions import forwards_arguments

INDEPENDENT = "codegen.independent"
"""Marks an `scf.for` from 0 in steps of 1, whose rounds only write to parts of its state that no other round does."""

_MOVES = ALIASES | {tensor.FromElements, tensor.Empty, arith.Constant, scf.Yield, scf.Condition}


def run(module: Op, context: Context) -> None:
    functions = [f for f in host_functions(module) if any(isinstance(op, (scf.While, scf.For)) for op in f.walk())]
    if functions:
        joiner = _Joiner(module, Library(module, context))
        for function in functions:
            for block in function.body.blocks:
                joiner.visit(block, is_repeated=False)


def is_host_work(op: Op) -> bool:
    """Whether it is one of the host's own ops, and a kernel can do it as well."""
    match op:
        case scf.While():
            return forwards_arguments(op)
        case scf.If() | scf.IndexSwitch():
            return all(region.blocks for region in op.regions)
        case tensor.Extract():
            positions = zip(op.indices, op.source.type.shape, strict=True)
            return all(arith.integer_of(position) in range(extent) for position, extent in positions)
        case _ if isinstance(op, DIVISIONS) and arith.integer_of(op.operands[1]) in (None, 0, -1):
            return False  # The host reports a division by zero.
    return type(op) in _MOVES or (op.dialect is arith.arith and not is_tensor(op.results[0]))


class _Joiner:
    def __init__(self, module: Op, library: Library) -> None:
        self.library = library
        functions = executable_of(module).body.entry.ops
        self.kernels = {op.sym_name: op for op in functions if isinstance(op, func.Func) and not op.is_declaration}

    def visit(self, block: Block, is_repeated: bool) -> None:
        """In a loop, join every row of small ops. Elsewhere only loops are worth the time that it takes to compile."""
        for is_small, group in itertools.groupby(block.ops[:-1], lambda op: self._fits(op, is_serial=True)):
            ops = list(group)
            if is_small and is_repeated and len(_launches(ops)) >= CostModel.least_joined_launches and self._join(ops):
                continue
            for op in ops:
                if op.regions and not op.isolated and not (self._is_whole(op, is_small) and self._join([op])):
                    for inner in (inner for region in op.regions for inner in region.blocks):
                        self.visit(inner, is_repeated or isinstance(op, (scf.While, scf.For)))

    def _is_whole(self, op: Op, is_small: bool) -> bool:
        if INDEPENDENT in op.attrs:
            return all(self._fits(inner, is_serial=False) for inner in op.regions[0].entry.ops)
        return is_small and isinstance(op, scf.While)

    def _fits(self, outer: Op, is_serial: bool) -> bool:
        """Whether a kernel can do what an op does. With `is_serial`, it must also lose no threads by that."""
        for op in outer.walk():
            for value in (*op.operands, *op.results):
                if not value.type.is_static if is_tensor(value) else isinstance(value.type, FloatType):
                    return False
            if not (self._is_callable(op, is_serial) if isinstance(op, Dispatch) else is_host_work(op)):
                return False
        return True

    def _is_callable(self, op: Dispatch, is_serial: bool) -> bool:
        tasks = arith.integer_of(op.tasks)
        is_fixed = tasks is not None and arith.integer_of(op.scratch) is not None
        return op.kernel in self.kernels and is_fixed and (tasks == 1 or (bool(tasks) and not is_serial))

    def _join(self, ops: list[Op]) -> bool:
        if len(_launches(ops)) > CostModel.most_joined_launches:
            return False
        try:
            _Joined(ops, self.library, self.kernels).replace()
        except Unjoinable:
            return False
        return True


def _launches(ops: Sequence[Op]) -> list[Dispatch]:
    return [inner for op in ops for inner in op.walk() if isinstance(inner, Dispatch)]


class _Joined:
    """The kernel for a row of ops. Its results are the values that something else reads."""

    def __init__(self, ops: list[Op], library: Library, kernels: dict[str, Any]) -> None:
        self.library, self.end = library, ops[-1].next
        self.storages = Storages(inner for op in ops for inner in op.walk())
        self.aliases = [op for op in ops if type(op) in ALIASES]  # They stay with the host, where they cost nothing.
        self.ops = [op for op in ops if not op.constant and type(op) not in ALIASES]
        self.inside = {inner for op in self.ops for inner in op.walk()}
        row = self.inside.union(self.aliases)
        read = {self.storages[value] for op in ops for value in op.results if not row.issuperset(value.uses)}
        self.results = [value for op in self.ops for value in op.results if value in read]
        self.f = Kernel(library.machine, Location.fuse(op.loc for op in self.ops))
        self.caller = Caller(self.f, kernels, self.storages)
        self.tied: dict[Value, Value] = {}  # each result that starts out as a tensor from outside
        if INDEPENDENT in ops[0].attrs:
            self._emit_tiles(ops[0])
        else:
            self._emit_row()
        if not self.results or self.caller.arena.size > CostModel.most_joined_scratch_bytes:
            raise Unjoinable

    def _output(self, value: Value) -> Slot:
        return Slot(self.f.output(i8), 0, static_bytes(_as_tensor(value)))

    def _emit_row(self) -> None:
        slots = {value: self._output(value) for value in self.results}
        given: dict[Value, Slot] = {}
        for value in filter(is_tensor, self.results):
            earlier: Value | None = value
            while earlier is not None and earlier.owner in self.inside:
                earlier = predecessor(earlier, self.storages)
            if earlier is not None and earlier not in given and slots[value].size >= CostModel.least_tied_bytes:
                given[earlier], self.tied[value] = slots[value], earlier
        places = [slot for value, slot in slots.items() if is_tensor(value)]
        scalars = self.caller.run(self.ops, given, self.results, places)
        for scalar, value in zip(scalars, itertools.filterfalse(is_tensor, self.results), strict=True):
            self.caller.store([scalar], slots[value])

    def _emit_tiles(self, loop: Any) -> None:
        body, count = loop.body.entry, arith.integer_of(loop.upper)
        if count is None or not all(map(is_tensor, loop.results)):
            raise Unjoinable
        self.results = list(loop.results)
        self.tied = dict(zip(loop.results, loop.inits, strict=True))
        slots = [self._output(value) for value in self.results]

        def tile(number: Any) -> None:
            self.caller.scalars[loop.counter] = self.f.index(number)
            self.caller.run(body.ops[:-1], dict(zip(loop.carried, slots, strict=True)), body.terminator.operands, slots)

        self.f.tasks([count], tile)
        if not self.caller.overwritten.isdisjoint(slots):  # It would undo the work of other threads.
            raise Unjoinable

    def replace(self) -> None:
        for result in self.tied:
            self.f.input(result, flat(i8), keep=True)
        launch = self.f.launch(self.library.name("joined"))
        self.library.add(launch.function)
        b, launches = Builder(self.ops[0].block, self.end, self.f.loc), _launches(self.ops)
        dispatch = b.create(
            Dispatch,
            arith.constant(b, launch.tasks.offset),
            arith.constant(b, self.caller.arena.size),
            [self._outside(b, self.tied.get(key, key)) for key in launch.inputs],
            (),
            types=[_as_tensor(value) for value in self.results],
            kernel=launch.function.sym_name,
            tied=tuple([launch.inputs.index(value) if value in self.tied else UNTIED for value in self.results]),
            unbounded=any(isinstance(op, scf.While) for op in self.inside) or any(op.unbounded for op in launches),
        )
        for old, new in zip(self.results, dispatch.results, strict=True):
            old.replace_uses(new if is_tensor(old) else b.emit(tensor.Extract, new, ()))
        for op in self.aliases:
            b.insert(op.detach())
        for op in reversed(self.ops):
            op.erase()

    def _outside(self, b: Builder, value: Value) -> Value:
        """An input of the kernel. A constant may stand inside a loop, which is about to go."""
        owner: Any = value.owner
        return b.insert(owner.clone({})).results[0] if owner in self.inside else value


def _as_tensor(value: Value) -> TensorType:
    return value.type if is_tensor(value) else TensorType((), value.type)  # type: ignore[no-any-return]
