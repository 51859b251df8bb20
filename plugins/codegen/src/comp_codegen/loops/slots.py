"""Where the tensors of a joined kernel live. Every address is fixed, so a loop allocates nothing.

A block is told the slots in which its results are wanted. It computes each there if the old contents are dead by
then, and else copies it there at its end.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from comp.ir import Op, TensorType, Value
from comp_hal.arena import Arena
from comp_hal.ops import Dispatch
from comp_hal.storage import Storages
from comp_std import scf


@dataclass(eq=False)
class Slot:
    """A range of a buffer of bytes, or of the scratch if there is no `buffer`. `holder` is the tensor now in it."""

    buffer: Value | None
    offset: int
    size: int
    holder: Value | None = None


def is_tensor(value: Value) -> bool:
    return type(value.type) is TensorType


def predecessor(value: Value, storages: Storages) -> Value | None:
    """The tensor from before its op whose memory a value would like to take over."""
    op: Any = value.owner
    if isinstance(op, Dispatch):
        return next((storages[tied] for result, tied in op.ties if result is value), None)
    if isinstance(op, (scf.While, scf.For)):
        return storages[op.inits[value.index]]
    if isinstance(op, (scf.If, scf.IndexSwitch)):
        for region in op.regions:
            earlier: Value | None = storages[region.entry.terminator.operands[value.index]]
            while earlier is not None and earlier.block is region.entry:
                earlier = predecessor(earlier, storages)
            if earlier is not None:
                return earlier
    return None


class Lifetimes:
    """The tensors of a list of ops. It may overwrite those that it `owns`, once nothing more reads them."""

    def __init__(
        self, ops: Sequence[Op], wanted: Iterable[tuple[Value, Slot]], storages: Storages, arena: Arena
    ) -> None:
        self.arena = arena
        self.reads = {op: storages.read_by(op) for op in ops}
        self.last_reader: dict[Value, Op | None] = {value: op for op in ops for value in self.reads[op]}
        self.owns: dict[Value, Slot] = {}
        self.wishes: dict[Value, Slot] = {}
        self.temporaries: dict[Slot, None] = {}
        for value, slot in wanted:
            self.last_reader[value] = None
            earlier: Value | None = value
            while earlier is not None and earlier not in self.wishes and earlier.owner in self.reads:
                self.wishes[earlier] = slot
                earlier = predecessor(earlier, storages)

    def dying(self, op: Op) -> list[Value]:
        """The tensors of its own that `op` is the last to read."""
        return [value for value in self.reads[op] if value in self.owns and self.last_reader[value] is op]

    def fresh(self, value: Value | None, size: int, expiring: Collection[Value] = ()) -> Slot:
        """A slot for a new tensor. It may be one that still holds one of the `expiring`."""
        slot = self.wishes.get(value)  # type: ignore[arg-type]
        if slot is None or not (slot.holder is None or slot.holder in expiring):
            slot = Slot(None, self.arena.allocate(size), size)
            self.temporaries[slot] = None
        return slot

    def hold(self, value: Value, slot: Slot) -> None:
        self.owns[value], slot.holder = slot, value

    def release(self, values: Iterable[Value]) -> None:
        for value in values:
            slot = self.owns.pop(value, None)
            if slot is not None and slot.holder is value:
                self.vacate(slot)

    def release_unread(self, values: Iterable[Value]) -> None:
        self.release([value for value in values if value not in self.last_reader])

    def vacate(self, slot: Slot) -> None:
        slot.holder = None
        if slot in self.temporaries:
            del self.temporaries[slot]
            self.arena.free(slot.offset, slot.size)

    def close(self) -> None:
        for slot in list(self.temporaries):
            self.vacate(slot)
