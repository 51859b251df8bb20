"""Delays an in-place update until the other readers of its buffer have run, so that it needs no copy."""

from __future__ import annotations

from collections import defaultdict

from comp.context import Context
from comp.ir import Block, Op, Value
from comp_hal.host import host_functions
from comp_hal.ops import Dispatch
from comp_hal.storage import Storages


def run(module: Op, context: Context) -> None:
    for function in host_functions(module):
        ops = function.walk()
        blocks = dict.fromkeys(op.block for op in ops if isinstance(op, Dispatch) and op.tied and op.ties)
        storages = Storages(ops if blocks else ())
        for block in blocks:
            _reorder(block, storages)


def _reorder(block: Block, storages: Storages) -> None:
    """Emit the ops in their order, but hold an update back, with all that depends on it, while its buffer is read."""
    ops = block.ops[:-1]
    last_reader = {storage: op for op in ops for storage in storages.read_by(op)}
    waiting_for: defaultdict[Op, list[Op]] = defaultdict(list)
    blockers: dict[Op, set[Op]] = {}  # the held ops, in order
    done: set[Op] = set()

    def emit(first: Op) -> None:
        ready = [first]
        for op in ready:
            op.move_before(block.terminator)
            done.add(op)
            blockers.pop(op, None)
            for waiter in waiting_for.pop(op, ()):
                if waiter in blockers:
                    blockers[waiter].discard(op)
                    if not blockers[waiter]:
                        ready.append(waiter)

    last_effect: list[Op] = []
    for op in ops:
        values: tuple[Value, ...] = (*op.operands, *op.captures()) if op.regions else op.operands
        earlier = {value.owner for value in values if isinstance(value.owner, Op)}
        if not op.is_effect_free:
            earlier.update(last_effect)
            last_effect = [op]
        needs = {other for other in earlier if other in blockers}
        if isinstance(op, Dispatch):
            needs.update(last_reader[storages[tied]] for _, tied in op.ties)
            needs.discard(op)
        for other in needs:
            waiting_for[other].append(op)
        if needs:
            blockers[op] = needs
        else:
            emit(op)
    for op in ops:  # What is left waits in a cycle: a reader needs the update too, so the copy stays.
        if op not in done:
            emit(op)
