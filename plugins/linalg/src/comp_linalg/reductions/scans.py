"""Cuts a long scan with few lines into parts. Their number is fixed, so the bits never depend on the threads."""

from __future__ import annotations

from comp.ir import Builder
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan
from comp_linalg.ops import IDENTITIES, Barrier, operators


def split_scan(op: Scan, costs: CostModel) -> None:
    """scan(x) -> scan(each part of x, starting from the scan of the earlier parts' totals)"""
    source, operator, dim = op.inputs[0], operators(op)[0], op.dimension
    if len(op.inputs) > 1 or not operator or not source.type.is_static or op.inits[0].type.rank:
        return
    shape, size = source.type.shape, source.type.size
    if size < costs.least_split_scan or size > costs.most_split_lines * shape[dim]:
        return
    wanted = min(size // costs.split_part_elements, costs.most_parts)
    parts = next((n for n in range(wanted, costs.least_parts // 4, -1) if shape[dim] % n == 0), 0)
    if not parts:
        return
    b, element = Builder.before(op), source.type.element
    cut = [*shape[:dim], parts, shape[dim] // parts, *shape[dim + 1 :]]
    items, others = build.reshape(b, source, cut), [d for d in range(len(cut)) if d != dim + 1]
    identity = build.splat(b, IDENTITIES[operator](element.width), (), element)
    (totals,) = build.reduce(b, [build.transpose(b, items, [*others, dim + 1])], [identity], 1, op.body.clone({}))
    (ends,) = build.scan(b, [b.emit(Barrier, totals)], op.inits, op.body.clone({}), dim, op.reverse)
    domain = build.Domain(ends.type.shape)
    at = list(domain.indices)
    at[dim] += 1 if op.reverse else -1
    starts = b.emit(Barrier, build.view(b, ends, domain, at, [at[dim], parts - 1 - at[dim]], op.inits[0]))
    (result,) = build.scan(b, [items], [build.broadcast(b, starts, cut, others)], op.body.take(), dim + 1, op.reverse)
    op.replace_with([build.reshape(b, result, shape)])
