"""Common subexpressions: an op without effects gives way to an equal one that comes before it."""

from __future__ import annotations

from typing import Any

from comp.context import Context
from comp.ir import Block, Op, attributes_key


def run(root: Op, context: Context | None = None) -> None:
    _merge_inside(root, {})


def _merge_inside(parent: Op, known: dict[Any, Op]) -> None:
    if parent.isolated:
        known = {}
    for region in parent.regions:
        outside = len(known)
        for block in region.blocks:
            before = len(known)
            _merge_block(block, known)
            if block is not region.entry:  # Only the entry is sure to have run before the others.
                _forget(known, before)
        _forget(known, outside)


def _forget(known: dict[Any, Op], size: int) -> None:
    for _ in range(len(known) - size):
        known.popitem()


def _merge_block(block: Block, known: dict[Any, Op]) -> None:
    following = block.first
    while following is not None:
        op, following = following, following.next
        if op.regions:
            _merge_inside(op, known)
        if not op.pure:
            continue
        operands: Any = op.operands
        if op.commutes and len(operands) == 2:
            operands = frozenset(operands)
        # Most ops are the first of their class on their operands, and then nothing more about them is read.
        first = known.setdefault((type(op), operands), op) if operands else None
        if first is op or not op.results or (op.regions and not op.is_effect_free):
            continue
        try:
            if first is not None and known.setdefault(first, op) is op:  # The first's first rival.
                known[operands, _structure(first, {})] = first
            equal = known.setdefault((operands, _structure(op, {})), op)
        except TypeError:  # An attribute, such as an array, that cannot be compared cheaply.
            continue
        if equal is not op:
            op.replace_with(equal.results)


def _structure(op: Op, numbers: dict[object, int]) -> tuple[Any, ...]:
    """All of an op but its operands, with the values and blocks inside it numbered in order."""
    if not op.regions and len(op.results) == 1:
        return type(op), op.results[0].type, attributes_key(op.attrs)
    parts: list[Any] = [type(op), tuple([result.type for result in op.results]), attributes_key(op.attrs)]
    for region in op.regions:
        parts.append(len(region.blocks))
        for block in region.blocks:
            for defined in (block, *block.args):
                numbers[defined] = len(numbers)
            parts.append(tuple([argument.type for argument in block.args]))
            for inner in block.ops:
                used = tuple([numbers.get(item, item) for item in (*inner.operands, *inner.successors)])
                parts.append((used, _structure(inner, numbers)))
                for result in inner.results:
                    numbers[result] = len(numbers)
    return tuple(parts)
