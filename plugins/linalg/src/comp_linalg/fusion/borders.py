"""Rewrites the values that leave a block's fusible ops, which must lie in memory in row-major order."""

from __future__ import annotations

import math
from typing import Any

from comp.ir import Block, Builder, Op
from comp_affine.index import ONE, linearize
from comp_linalg.ext import Scatter
from comp_linalg.indexing import Indexer, indices, is_immediate
from comp_linalg.ops import Barrier, Contract, View
from comp_linalg.ties import as_extents, is_fusible
from comp_linalg.variance import Variance
from comp_shape.extents import tie
from comp_std import tensor


def settle_borders(block: Block, indexer: Indexer, variance: Variance) -> None:
    for op in reversed(block.ops):
        if type(op) is View:
            if outside := [user for user in op.result.uses if _is_outside(user, block)]:
                _alias(op, outside, indexer)
        elif isinstance(op, Contract) and escapes(op):
            _copy_if_turned(op, indexer, variance)


def _is_outside(user: Op, block: Block | None) -> bool:
    return user.block is not block or not is_fusible(user)


def escapes(op: Op) -> bool:
    """Whether a result is needed whole and in its own order: by an op that is not fused, or to be updated in place."""
    return any(
        _is_outside(user, op.block) or (type(user) is Scatter and value in user.targets)
        for value in op.results
        for user in value.uses
    )


def _alias(op: View, users: list[Op], indexer: Indexer) -> None:
    """Give `users` a `tensor.reshape` if the view leaves every element where it is."""
    result = op.result
    at = indices(indexer.axes(result))
    source, below = indexer.origin(result, at)
    old, new = indexer.shape(source), indexer.shape(result)
    if source is result or is_immediate(source) or math.prod(old, start=ONE) is not math.prod(new, start=ONE):
        return
    if linearize(below, old) is linearize(at, new):
        b = Builder.after(op)
        alias = b.emit(tensor.Reshape, tie(b, source, as_extents(indexer, old)), op.extents, type=result.type)
        result.replace_uses(alias, users)


def _copy_if_turned(op: Contract, indexer: Indexer, variance: Variance) -> None:
    """Where a contraction must end up with its columns not last, it is stored as suits it and then copied."""
    axes = indexer.axes(op.result)
    long = [axis.var for axis in axes if axis.extent is not ONE]
    if long and long[-1] not in indexer.sides(op, indices(axes))[1]:
        users = list(op.result.uses)
        copy: Any = Builder.after(op).create(Barrier, op.result)
        op.result.replace_uses(copy.result, users)
        indexer.learn(copy)
        variance.levels[copy.result] = variance.levels[op.result]
