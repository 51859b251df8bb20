"""Puts two narrow integers of a contraction in each 32-bit element, since CPUs multiply and add such pairs at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Builder, Value, i32
from comp_affine.index import Expr
from comp_linalg import build
from comp_linalg.indexing import Indexer, is_plain
from comp_linalg.ops import View
from comp_std import arith

_WIDEST = {arith.ExtSI: 16, arith.ExtUI: 8}  # what fits a signed half


def as_pairs(b: Builder, indexer: Indexer, factors: Sequence[Value]) -> list[Value] | None:
    """The factors with their last dimension halved, or None if they are not both widened from narrow integers."""
    type = factors[0].type
    if type.element is not i32 or not type.is_static or type.shape[-1] < 4:
        return None
    whole = build.Domain(type.shape)
    last = whole.variables[-1]
    found = []
    for factor in factors:
        source, at = indexer.origin(factor, tuple(whole.indices))
        dims = [dim for dim, each in enumerate(at) if last in each.variables]
        if not _is_narrow(source) or not source.type.is_static or len(dims) != 1 or at[dims[0]].atom is not last:
            return None
        if source.type.shape[dims[0]] != type.shape[-1] or not is_plain(at, whole.variables):
            return None
        found.append((source, at, dims[0]))
    halved = build.Domain([*type.shape[:-1], (type.shape[-1] + 1) // 2])
    moves: dict[Any, Expr] = {last: halved.indices[-1]}
    return [
        build.view(b, _paired(b, source, dim), halved, [each.substitute(moves) for each in at])
        for source, at, dim in found
    ]


def _is_narrow(value: Value) -> bool:
    op: Any = value.owner
    if isinstance(op, View):
        return op.fallback is not None and arith.integer_of(op.fallback) == 0 and _is_narrow(op.source)
    return type(op) in _WIDEST and op.operands[0].type.element.width <= _WIDEST[type(op)]


def _paired(b: Builder, source: Value, dim: int) -> Value:
    extent = source.type.shape[dim]
    domain = build.Domain([(extent + 1) // 2 if d == dim else n for d, n in enumerate(source.type.shape)])
    halves = []
    for offset in (0, 1):
        at = [2 * each + offset if d == dim else each for d, each in enumerate(domain.indices)]
        halves.append(build.view(b, source, domain, at, [extent - 1 - at[dim]], build.splat(b, 0, (), i32)))
    low = b.emit(arith.AndI, halves[0], build.splat(b, 0xFFFF, domain.shape, i32))
    return b.emit(arith.OrI, low, b.emit(arith.ShLI, halves[1], build.splat(b, 16, domain.shape, i32)))
