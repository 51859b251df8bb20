"""Gives each part of a scatter's colliding updates its own copy of the bins, so that threads can share the parts."""

from __future__ import annotations

import math

from comp.ir import Builder, Value
from comp_affine.machine import CACHE_LINE
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scatter
from comp_linalg.indexing import item_bytes
from comp_linalg.ops import IDENTITIES, operators


def privatise(op: Scatter, costs: CostModel) -> None:
    """scatter(x into t) -> t + reduce(scatter(each part of x into its own copy of the bins))"""
    if op.unique or len(op.targets) > 1 or not op.body.blocks or not (operator := operators(op)[0]):
        return
    target, shape = op.targets[0], op.updates[0].type.shape
    if not target.type.is_static or not op.updates[0].type.is_static or not target.type.rank:
        return
    dim, parts = _parts(op, costs)
    if parts < 2:
        return
    b, element, length = Builder.before(op), target.type.element, -(-shape[dim] // parts)
    domain = build.Domain([parts, *shape[:dim], length, *shape[dim + 1 :]])
    part, *at = domain.indices
    at[dim] += part * length
    inside = shape[dim] - 1 - at[dim]

    def cut(value: Value) -> Value:
        if not getattr(value.type, "shape", ()):
            return value
        return build.view(b, value, domain, at, [inside], build.splat(b, 0, (), value.type.element))

    updates, *numbers = map(cut, (*op.updates, *op.symbols))
    ranges = op.map.variables[len(shape) :]
    symbols = [domain.symbol(value, var.low, var.high) for value, var in zip(numbers, ranges, strict=True)]
    moves = dict(zip(op.map.variables, [*at, *symbols], strict=True))
    places, guards = ([each.substitute(moves) for each in some] for some in (op.map.results, op.map.guards))
    identity = IDENTITIES[operator](element.width)
    bins = build.splat(b, identity, [parts, *_padded(target)], element)
    (bins,) = build.scatter(b, [bins], [updates], domain, [part, *places], [*guards, inside], op.body.clone({}))
    gathered = build.Domain([*target.type.shape, parts])
    bins = build.view(b, bins, gathered, [gathered.indices[-1], *gathered.indices[:-1]])
    (totals,) = build.reduce(b, [bins], [build.splat(b, identity, (), element)], 1, op.body.take())
    op.replace_with([b.emit(operator, target, totals)])


def _parts(op: Scatter, costs: CostModel) -> tuple[int, int]:
    """The dimension to cut, and into how many parts. That follows from the shapes, and so do the bits."""
    shape, target = op.updates[0].type.shape, op.targets[0]
    placed = {var for place in op.map.results for var in place.variables}
    colliding = [dim for dim, extent in enumerate(shape) if op.map.variables[dim] not in placed and extent > 1]
    if not colliding or target.type.size * item_bytes(target) > costs.most_private_bytes:
        return 0, 0
    dim, lanes = colliding[0], costs.lanes(item_bytes(target))
    row = math.prod(shape[colliding[-1] + 1 :])
    cycles = math.prod(shape) / row * (costs.update_cycles + row / lanes)
    by_work = min(cycles / costs.thread_cycles, costs.most_private_copies, shape[dim]) / math.prod(shape[:dim])
    by_copies = costs.most_copying_share * cycles / (costs.spill_cycles * target.type.size / lanes)
    return dim, 1 << int(min(by_work, by_copies)).bit_length() >> 1


def _padded(target: Value) -> list[int]:
    """The shape of one copy. Threads would fight over a cache line that two copies shared."""
    rows, *rest = target.type.shape
    row_bytes = math.prod(rest) * item_bytes(target)
    multiple = CACHE_LINE // math.gcd(CACHE_LINE, row_bytes)
    return [-(-rows // multiple) * multiple, *rest]
