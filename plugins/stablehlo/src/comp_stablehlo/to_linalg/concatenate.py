"""Concatenation. A few pieces are guarded views, which fuse; many are each copied to their place,
or all at once if they lie in memory already.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from comp.ir import DenseAttr, Op, TensorType, Value, i64, index
from comp_affine.index import expr
from comp_linalg import build
from comp_linalg.build import Domain
from comp_linalg.ext import Concatenate
from comp_linalg.ops import Barrier
from comp_linalg.ties import is_fusible
from comp_shape.extents import Extent, as_value, static_shape, tie
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import add_extents
from comp_stablehlo.to_linalg.movement import read
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith, tensor

# Each element of a chain of views tests the guards of every piece, so only so many pieces are worth one.
_FEW_PIECES = 8
_FEW_SMALL_PIECES = 64
_SMALL_RESULT = 1024  # elements: testing every guard for these takes no longer than launching the copies
_CACHE_LINE = 16  # elements: narrower pieces are joined before they are copied
_BIG_RESULT = 1 << 16  # elements: worth several threads
_MOST_COMPUTED_SHARE = 1 / 4  # of the elements; to copy all pieces at once, these must be stored first


class _Piece(NamedTuple):
    value: Value
    length: Extent


@rules.pattern
def concatenate(op: hlo.Concatenate, t: Translation) -> list[Value]:
    shape, whole, dim = t.shape(op.result), op.result.type, op.dim
    if _is_part_of_next(op):
        return [t.b.emit(tensor.Empty, (), type=type) for type in t.types(op.results)]
    inputs = list(_flattened(op))
    lengths = [t.shape(value)[dim] for value in inputs]
    most = _FEW_SMALL_PIECES if whole.is_static and whole.size <= _SMALL_RESULT else _FEW_PIECES
    results = []
    for parts in zip(*map(t.parts, inputs), strict=True):
        pieces = [_Piece(*pair) for pair in zip(parts, lengths, strict=True) if pair[1] != 0]
        if not pieces:
            results.append(build.splat(t.b, 0, shape, parts[0].type.element))
        elif len(pieces) <= most:
            results.append(_viewed(t, pieces, shape, dim))
        else:
            pieces = _widened(t, pieces, shape, dim)
            results.append((_at_once if _lie_in_memory(pieces, whole) else _copied)(t, pieces, shape, dim))
    return results


def _is_part_of_next(op: Any) -> bool:
    """JAX joins many pieces in a tree, each level of which would copy them all."""
    if not isinstance(op, hlo.Concatenate) or len(op.result.uses) != 1:
        return False
    (user,) = op.result.uses
    if not isinstance(user, hlo.Concatenate) or user.dim != op.dim or user.block is not op.block:
        return False
    return user.result.type.is_static and op.result.type.is_static and user.result.type.size >= _BIG_RESULT


def _flattened(op: hlo.Concatenate) -> Iterator[Value]:
    pending = list(reversed(op.inputs))
    while pending:
        value = pending.pop()
        if _is_part_of_next(value.owner):
            pending += reversed(value.owner.operands)  # type: ignore[union-attr]
        else:
            yield value


def _lie_in_memory(pieces: Sequence[_Piece], whole: TensorType) -> bool:
    if not whole.is_static or whole.size < _BIG_RESULT or not all(piece.type.is_static for piece, _ in pieces):
        return False
    computed = [piece for piece, _ in pieces if isinstance(piece.owner, Op) and is_fusible(piece.owner)]
    return sum(piece.type.size for piece in computed) <= _MOST_COMPUTED_SHARE * whole.size


def _at_once(t: Translation, pieces: Sequence[_Piece], shape: list[Extent], dim: int) -> Value:
    type = TensorType(static_shape(shape), pieces[0].value.type.element)
    return t.b.emit(Concatenate, [piece for piece, _ in pieces], dimension=dim, type=type)


def _viewed(t: Translation, pieces: Sequence[_Piece], shape: list[Extent], dim: int) -> Value:
    """Each piece is a guarded view that falls back on those before it."""
    domain, joined, start = Domain(shape), build.splat(t.b, 0, (), pieces[0].value.type.element), expr(0)
    for piece, length in pieces:
        indices = list(domain.indices)
        indices[dim] -= start
        start += domain.extent(length)
        joined = read(t, piece, domain, indices, [indices[dim], start - 1 - domain.indices[dim]], joined)
    return joined


def _widened(t: Translation, pieces: Sequence[_Piece], shape: list[Extent], dim: int) -> list[_Piece]:
    """Joins narrow neighbours until they fill a cache line."""
    inner = math.prod(extent if isinstance(extent, int) else _CACHE_LINE for extent in shape[dim + 1 :])
    runs: list[list[_Piece]] = []
    room = 0
    for piece in pieces:
        width = piece.length * inner if isinstance(piece.length, int) else _CACHE_LINE
        if width > room:
            runs.append([])
            room = _CACHE_LINE
        runs[-1].append(piece)
        room -= width
    joined = []
    for run in runs:
        length = sum(piece.length for piece in run if isinstance(piece.length, int))
        own = [*shape[:dim], length, *shape[dim + 1 :]]
        joined.append(run[0] if len(run) == 1 else _Piece(_viewed(t, run, own, dim), length))
    return joined


def _copied(t: Translation, pieces: Sequence[_Piece], shape: list[Extent], dim: int) -> Value:
    b, type = t.b, TensorType(static_shape(shape), pieces[0].value.type.element)
    joined = tie(b, b.emit(tensor.Empty, Domain(shape).dynamic, type=type), shape)
    for (piece, length), start in zip(pieces, _starts(t, pieces), strict=True):
        domain = Domain([*shape[:dim], length, *shape[dim + 1 :]])
        indices = list(domain.indices)
        indices[dim] += domain.symbol(start, 0)
        (joined,) = build.scatter(b, [joined], [piece], domain, indices, unique=True)
    return joined


def _starts(t: Translation, pieces: Sequence[_Piece]) -> list[Value]:
    """Where each piece starts. Constants are read from behind a barrier, so that equal pieces share one kernel."""
    b = t.b
    starts: list[Any] = [0]
    for piece in pieces[:-1]:
        starts.append(add_extents(b, starts[-1], piece.length))
    if not all(isinstance(start, int) for start in starts):
        return [as_value(b, start) for start in starts]
    table = b.emit(Barrier, arith.constant(b, DenseAttr(TensorType([len(starts)], i64), starts)))
    entries = [b.emit(tensor.Extract, table, [arith.constant(b, i)]) for i in range(len(starts))]
    return [b.emit(arith.IndexCast, entry, type=index) for entry in entries]
