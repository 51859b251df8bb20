"""The pass `linalg-sink-views`: a view that stretches its source is repeated in each block that reads it.

Fusion works a block at a time, and stores whatever crosses into a loop or a branch. After this, only the source does.
"""

from __future__ import annotations

from typing import Any

from comp import Context
from comp.ir import Block, Op, TensorType, Value
from comp_linalg.indexing import Indexer
from comp_linalg.ops import View
from comp_shape.extents import untied


def run(function: Op, context: Context | None = None) -> None:
    indexer, ops = Indexer(), function.walk()
    if len(function.regions[0].blocks) == 1 and all(op.isolated for op in ops if op.regions):
        return
    footprints: dict[Value, int] = {}  # the elements of the largest stored tensor under each view
    for op in ops:
        if type(op) is View:
            read = [value for value in op.operands if type(value.type) is TensorType]
            sizes = [footprints.get(untied(value)) or indexer.size(value) for value in read]
            footprints[op.result] = min(max(sizes), indexer.size(op.result))
    stretched = {view for view, footprint in footprints.items() if footprint < indexer.size(view)}
    copies: dict[tuple[Value, Block], Value] = {}

    def localize(user: Any) -> None:
        for position, value in enumerate(user.operands):
            if value.block is not user.block and untied(value) in stretched:
                if (value, user.block) not in copies:
                    copy = value.owner.clone({})
                    user.block.insert(copy, user)
                    localize(copy)
                    copies[value, user.block] = copy.results[0]
                user.set_operand(position, copies[value, user.block])

    for op in ops if stretched else ():
        localize(op)
    for op in reversed(ops) if copies else ():
        if len(op.results) == 1 and not op.results[0].uses and untied(op.results[0]) in stretched:
            op.erase()
