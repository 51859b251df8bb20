"""Edits to ops with regions: their results, the values that loops carry, and where their bodies stand."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from comp.ir import Block, Op, Type, Value
from comp_std import scf


def add_result(op: Op, type: Type) -> Value:
    op.results += (Value(type, op, len(op.results)),)
    return op.results[-1]


def drop_results(op: Op, positions: Collection[int]) -> None:
    op.results = tuple([result for result in op.results if result.index not in positions])
    for position, result in enumerate(op.results):
        result.index = position


def drop_operands(op: Op, positions: Collection[int], offset: int = 0) -> None:
    op.set_operands([value for i, value in enumerate(op.operands) if i - offset not in positions])


def splice(block: Block, anchor: Op, arguments: Sequence[Value] = ()) -> tuple[Value, ...]:
    """Move a block's ops before `anchor`, and return what its terminator passes on."""
    for argument, value in zip(block.args, arguments, strict=True):
        argument.replace_uses(value)
    for op in block.ops[:-1]:
        op.move_before(anchor)
    return block.terminator.operands


def forwards_arguments(loop: scf.While) -> bool:
    """Whether the condition passes its block's arguments on as they are, so that position i means one thing."""
    before = loop.before.entry
    return list(before.terminator.operands[1:]) == before.args


def drop_carried(loop: scf.While, positions: Collection[int]) -> None:
    """Stop carrying values that nothing else reads, in a loop that forwards its arguments."""
    before, after = loop.before.entry, loop.after.entry
    drop_operands(loop, positions)
    drop_operands(before.terminator, positions, offset=1)
    drop_operands(after.terminator, positions)
    before.erase_arguments(positions)
    after.erase_arguments(positions)
    drop_results(loop, positions)
