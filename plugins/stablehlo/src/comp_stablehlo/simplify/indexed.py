"""Gathers and scatters of whole rows at constant indices. As plain movement they fuse, and read no indices."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from comp.ir import Builder, Value, i1, i32, i64
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import Term, where
from comp_stablehlo.prepare import building
from comp_stablehlo.simplify.known import Array, array_of, is_static, positions
from comp_stablehlo.to_linalg.commuting import combiners_of

patterns = PatternSet()

_MOST_INDICES = 1 << 16  # More are not looked at, so that weights are never read.
_SPARSEST = 4  # rows of a target for each row of updates, up to which visiting them all beats a copy and a scatter
_SMALL_TARGET = 4096  # elements: visiting them all takes no longer than launching a scatter


class _Rows(NamedTuple):
    """Row `picks[i]` along `dim` of the operand belongs to row `i` along `listed` of the result or the updates."""

    dim: int
    picks: Array
    listed: int
    shape: list[int]  # of the result or the updates, with that dimension even where it is left out

    @property
    def step(self) -> int | None:
        """The distance from each row to the next, if it is always the same."""
        steps = np.diff(self.picks)
        return 1 if not steps.size else int(steps[0]) if (steps == steps[0]).all() else None


def _rows(numbers: Any, operand: Value, indices: Value, windows: Value) -> _Rows | None:
    window_dims, dropped, batching, _, index_map, _ = vars(numbers).values()
    if len(index_map) != 1 or dropped != index_map or batching or (picks := array_of(indices, _MOST_INDICES)) is None:
        return None
    (dim,), shape = index_map, windows.type.shape
    batch = [d for d in range(len(shape)) if d not in window_dims]
    window = [shape[d] for d in window_dims]
    if len(batch) > 1 or window != [n for d, n in enumerate(operand.type.shape) if d != dim]:
        return None
    listed = batch[0] if batch else dim
    return _Rows(dim, positions(picks).ravel(), listed, [*window[:listed], picks.size, *window[listed:]])


def _moved(x: Term, source: int, destination: int) -> Term:
    order = [d for d in range(len(x.shape)) if d != source]
    return x.transpose([*order[:destination], source, *order[destination:]])


def _every(x: Term, dim: int, first: int, step: int, count: int) -> Term:
    """Rows `first`, `first + step`, and so on."""
    rank, last = len(x.shape), first + step * (count - 1)
    shape: list[Any] = [*x.shape[:dim], count, *x.shape[dim + 1 :]]
    if not step:
        return x.slice(dim, first, 1).broadcast(shape, range(rank))
    starts, limits, strides = [0] * rank, list(shape), [1] * rank
    starts[dim], limits[dim], strides[dim] = min(first, last), max(first, last) + 1, abs(step)
    x = x.apply(
        hlo.Slice, shape=shape, start_indices=tuple(starts), limit_indices=tuple(limits), strides=tuple(strides)
    )
    return x if step > 0 else x.apply(hlo.Reverse, dims=(dim,))


def _take(x: Term, dim: int, picks: Array) -> Term:
    shape = [*x.shape[:dim], len(picks), *x.shape[dim + 1 :]]
    numbers = hlo.GatherNumbers(tuple(d for d in range(len(shape)) if d != dim), (dim,), (), (), (dim,), 1)
    sizes = tuple(1 if d == dim else n for d, n in enumerate(shape))
    indices = building.constant(x.b, picks, i32, picks.shape)
    return x.apply(hlo.Gather, indices, shape=shape, numbers=numbers, slice_sizes=sizes)


@patterns.pattern
def evenly_spaced_rows(op: hlo.Gather, b: Builder) -> Value | None:
    """x[[2, 4, 6]] -> x[2:7:2]"""
    rows = _rows(op.numbers, op.operand, op.start_indices, op.result) if is_static(op) else None
    if rows is None or 0 in op.slice_sizes:
        return None
    rows = rows._replace(picks=np.clip(rows.picks, 0, op.operand.type.shape[rows.dim] - 1))
    if (step := rows.step) is None:
        return None
    taken = _every(Term(b, op.operand), rows.dim, int(rows.picks[0]), step, len(rows.picks))
    return _moved(taken, rows.dim, rows.listed).reshape(op.result.type.shape).value


@patterns.pattern
def distinct_rows(op: hlo.Scatter, b: Builder) -> Value | None:
    """A scatter to neighbouring rows updates a slice. In one to most rows, each row can fetch its own update."""
    if len(op.results) != 1 or not is_static(op):
        return None
    (target,), (update,), body = op.inputs, op.updates, op.body.entry
    rows, combiners = _rows(op.numbers, target, op.scatter_indices, update), combiners_of(op.body)
    overwrites = body.terminator.operands[0] is body.args[1]
    if rows is None or not (overwrites or combiners) or target.type is not op.results[0].type:
        return None
    dim, picks = rows.dim, rows.picks
    extent, count = target.type.shape[dim], len(picks)
    if picks.min() < 0 or picks.max() >= extent or len(np.unique(picks)) < count:
        return None
    if rows.step != 1 and extent > _SPARSEST * count and target.type.size > _SMALL_TARGET:
        return None
    old, new = Term(b, target), _moved(Term(b, update).reshape(rows.shape), rows.listed, dim)

    def combined(x: Term, y: Term) -> Term:
        return x.apply(combiners[0], y) if combiners else y

    if rows.step == 1:
        first = int(picks[0])
        starts = [building.constant(b, first * (d == dim), i64) for d in range(target.type.rank)]
        return old.apply(hlo.DynamicUpdateSlice, combined(old.slice(dim, first, count), new), starts).value
    sources = np.full(extent, -1)
    sources[picks] = range(count)
    is_updated = Term(b, building.constant(b, sources >= 0, i1, [extent])).broadcast(old.shape, [dim])
    return where(is_updated, combined(old, _take(new, dim, np.maximum(sources, 0))), old).value
