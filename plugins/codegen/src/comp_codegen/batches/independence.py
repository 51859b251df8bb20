"""Proves that the problems of a batch do not affect each other, so that any part of them may run alone.

The hard case is a loop that goes on while any problem is active. A part may leave it early if further rounds would
change nothing of its problems that is read afterwards.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from comp.ir import Block, Op, Value, attributes_key, element_type, i1
from comp_codegen.batches.axes import Batch, host_ops, needs
from comp_linalg.ops import Reduce, View
from comp_std import arith, scf, tensor

Reads = list[tuple[Value, int | None]]
_FALSE = -1


def outer_reads(outer: Op, batch: Batch) -> Reads | None:
    """What an op reads from outside itself, each with the dimension that is sliced; None if its problems meet."""
    if outer.dialect is not scf.scf:
        dims = needs(outer, batch)
        return None if dims is None else list(zip(outer.operands, dims, strict=True))
    ops = list(host_ops(outer))
    blocks = {region.entry for op in ops if not op.isolated for region in op.regions}
    votes = {vote for op in ops if isinstance(op, scf.While) and (vote := early_exit(op, batch))}
    reads: Reads = []
    for op in ops:
        dims = [0, None] if op in votes else needs(op, batch)
        if dims is None:
            return None
        for value, dim in zip(op.operands, dims, strict=True):
            if value.block not in blocks:
                reads.append((value, dim))
            elif batch.dims.get(value, dim) != dim:
                return None
    return reads


def early_exit(loop: scf.While, batch: Batch) -> Reduce | None:
    """The `any` over the batch that keeps a loop going, if each part may take it over its own problems alone."""
    test = loop.before.entry
    vote = _vote(test.terminator.operands[0], test, batch)
    if vote is None:
        return None
    numbers = _Numbers()
    numbers.learn(test)
    numbers.idle = numbers.of(vote.inputs[0])
    body = loop.after.entry
    numbers.learn(body)
    frozen = {
        argument.index
        for argument, passed in zip(body.args, body.terminator.operands, strict=True)
        if numbers.of(argument) == numbers.of(passed)
    }
    needed = {result.index for result in loop.results if result.uses} | _arguments_behind(vote.inputs[0], test)
    return vote if needed <= frozen else None


def _vote(value: Value, test: Block, batch: Batch) -> Reduce | None:
    """An `any` without which the condition is false, and that nothing else reads."""
    op: Any = value.owner
    if not isinstance(op, Op) or op.block is not test or sum(value.uses.values()) != 1:
        return None
    if isinstance(op, (arith.AndI, tensor.Extract)):
        return next(filter(None, (_vote(operand, test, batch) for operand in op.operands)), None)
    if not isinstance(op, Reduce) or op.operator is not arith.OrI or arith.integer_of(op.inits[0]) != 0:
        return None
    is_plain = op.inputs[0].type.shape == (batch.extent,) and op.count == 1 and not op.captured
    return op if is_plain and element_type(value.type) is i1 and op.inputs[0] in batch.dims else None


def _arguments_behind(value: Value, block: Block) -> set[int]:
    needed = {value}
    for op in reversed(block.ops):
        if not needed.isdisjoint(op.results):
            needed.update(op.operands, op.captures() if op.regions else ())
    return {argument.index for argument in block.args if argument in needed}


class _Numbers:
    """Values with one number are equal in a round of a loop, given that the one numbered `idle` is all false."""

    def __init__(self) -> None:
        self.idle: int | None = None
        self._numbers: dict[Value, int] = {}
        self._keys: dict[Hashable, int] = {}

    def of(self, value: Value) -> int:
        number = self._numbers.get(value)
        if number is None:
            owner: Any = value.owner
            number = self._numbers[value] = self._number(owner) if type(owner) is arith.Constant else self._key(value)
        return _FALSE if number == self.idle else number

    def learn(self, block: Block) -> None:
        self._numbers.update({argument: self._key(argument.index) for argument in block.args})
        for op in block.ops:
            if len(op.results) == 1 and (not op.regions or getattr(op, "operator", None)):
                self._numbers[op.results[0]] = self._number(op)

    def _key(self, key: Any) -> int:
        return self._keys.setdefault(key, len(self._keys))

    def _number(self, op: Op) -> int:
        operands = [self.of(operand) for operand in op.operands]
        if isinstance(op, arith.Select) and operands[0] == _FALSE:
            return operands[2]
        if isinstance(op, arith.AndI) and _FALSE in operands:
            return _FALSE
        if isinstance(op, View) and operands[0] == _FALSE and not op.map.guards:
            return _FALSE
        operator = op.operator if isinstance(op, Reduce) else None
        return self._key((type(op), attributes_key(op.attrs), operator, op.results[0].type, *operands))
