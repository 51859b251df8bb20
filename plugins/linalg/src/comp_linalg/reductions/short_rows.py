"""Transposes a tensor of very short rows, such as points in space, if arithmetic reads it many times over."""

from __future__ import annotations

from comp.ir import Builder, Op, Value
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.indexing import Indexer, is_elementwise, is_plain
from comp_linalg.ops import Barrier, View


def transpose_short_rows(ops: list[Op], indexer: Indexer, costs: CostModel) -> None:
    """Vectors cannot run along rows of three, and would have to gather to run across them."""
    copies: dict[Value, Value] = {}
    for op in ops:
        if type(op) is not View or op.block is None or op.symbols or op.map.guards or not op.result.type.is_static:
            continue
        result = op.result
        if result.type.size < costs.many_reads * indexer.size(op.source) or not _feeds_arithmetic(result):
            continue
        domain = build.Domain(result.type.shape)
        source, at = indexer.origin(result, tuple(domain.indices))
        shape = source.type.shape
        if len(shape) < 2 or not source.type.is_static:
            continue
        if not 1 < shape[-1] <= costs.short_row_elements or shape[-2] < costs.many_rows:
            continue
        if not is_plain(at, domain.variables) or result.type.size < costs.many_reads * source.type.size:
            continue
        b = Builder.before(op)
        if source not in copies:
            copies[source] = b.emit(Barrier, build.transpose(b, source, [len(shape) - 1, *range(len(shape) - 1)]))
        op.replace_with([build.view(b, copies[source], domain, [at[-1], *at[:-1]])])


def _feeds_arithmetic(value: Value) -> bool:
    return bool(value.uses) and all(map(is_elementwise, value.uses))
