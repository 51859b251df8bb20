"""Distinct values, and histograms."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from comp.ir import f64, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Operand, Tensor
from comp_torch.rules.table import Out, check, rule


def _tally(positions: Tensor, count: Extent, weights: Operand = 1) -> Tensor:
    element = weights.element if isinstance(weights, Tensor) else i64
    return t.scatter(t.full([count], 0, element), [positions], weights, operator.add)


def _runs(rows: Tensor) -> list[Tensor]:
    """The first of each run of equal rows, the run of each row, and the runs' lengths."""
    places = t.arange(rows.shape[0])
    starts = t.reduce_any(rows.differs(t.take(rows, places - 1)), range(1, rows.rank)) | places.equals(0)
    firsts, run = t.true_positions(starts), t.cumsum(starts.to(i64), 0) - 1
    return [t.take(rows, firsts), run, _tally(run, firsts.shape[0])]


def _as_asked(results: Sequence[Tensor], outs: Sequence[Out]) -> list[Tensor]:
    return [t.full([0], 0, i64) if out.shape == (0,) else x for x, out in zip(results, outs, strict=True)]


def _unsorted(run: Tensor, order: Tensor) -> Tensor:
    return t.scatter(run.like(0), [order], run, unique=True)


@rule("_unique _unique2")
def unique(x: Tensor, *_: Any, outs: list[Out]) -> list[Tensor]:
    ordered, order = t.sort(x.reshape([x.size]))
    values, run, counts = _runs(ordered)
    return _as_asked([values, _unsorted(run, order).reshape(x.shape), counts][: len(outs)], outs)


@rule("unique_dim")
def unique_along(x: Tensor, dim: int, *_: Any, outs: list[Out]) -> list[Tensor]:
    rows = x.move_axis(dim, 0)
    columns = rows.reshape([rows.shape[0], t.product(rows.shape[1:])]).mT

    def sort_by_column(turn: Tensor, order: Tensor) -> Tensor:
        return t.sort_by(t.gather(columns, [columns.shape[0] - 1 - turn, order]), [order])[1]

    (order,) = t.for_loop(columns.shape[0], sort_by_column, [t.arange(rows.shape[0])])
    values, run, counts = _runs(t.take(rows, order))
    return _as_asked([values.move_axis(0, dim), _unsorted(run, order), counts], outs)


@rule("unique_consecutive")
def unique_consecutive(x: Tensor, inverse: bool, counted: bool, dim: int | None, *, outs: list[Out]) -> list[Tensor]:
    values, run, counts = _runs(x.reshape([x.size]) if dim is None else x.move_axis(dim, 0))
    return _as_asked(
        [values, run.reshape(x.shape), counts] if dim is None else [values.move_axis(0, dim), run, counts], outs
    )


@rule("bincount")
def bincount(x: Tensor, weights: Tensor | None = None, least: Extent = 0, *, out: Out) -> Tensor:
    check(x >= 0, "needs numbers that are not negative")
    count = t.as_extent(t.maximum(t.reduce_max(x.to(i64)), least - 1) + 1)
    return _tally(x, count, 1 if weights is None else weights.to(out.element))


def _limits(x: Tensor, given: Sequence[float] | None, margin: float) -> list[Tensor]:
    """The range of a histogram, which is never empty."""
    if given is None and x.size != 0:
        low, high = t.reduce_min(x), t.reduce_max(x)
    else:
        low, high = (t.scalar(limit, x.element) for limit in given or (0, 1))
    spread = low.equals(high).to(x.element) * margin
    return [low - spread, high + spread]


@rule("histc")
def histc(x: Tensor, bins: int = 100, low: float = 0, high: float = 0) -> Tensor:
    flat = x.reshape([x.size]) if x.is_a(t.FLOAT) and x.element.width >= 32 else x.reshape([x.size]).to(f64)
    first, last = _limits(flat, None if low == high else (low, high), 1)
    place = t.minimum(((flat - first) * bins / (last - first)).to(i64), bins - 1)
    return _tally(t.where((flat >= first) & (flat <= last), place, -1), bins)


def _columns(points: Tensor) -> list[Tensor]:
    rows = points.reshape([-1, points.shape[-1]])
    return [rows[:, d] for d in range(t.declared(rows.shape)[1])]


@rule("_histogramdd_bin_edges")
def bin_edges(points: Tensor, bins: Sequence[int], *, range: Sequence[float] | None = None) -> list[Tensor]:
    edges = []
    for d, (column, count) in enumerate(zip(_columns(points), bins, strict=True)):
        low, high = (limit.to(f64) for limit in _limits(column, range and range[2 * d : 2 * d + 2], 0.5))
        share = t.arange(count + 1, f64) / count
        edges.append((low * (1 - share) + high * share).to(points.element))
    return edges


@rule("_histogramdd_from_bin_tensors")
def histogram(points: Tensor, edges: list[Tensor], *, weight: Tensor | None = None, density: bool = False) -> Tensor:
    """The last bin holds its upper edge too."""
    shape, columns = [each.shape[0] - 1 for each in edges], _columns(points)
    bins = [
        t.where(x.equals(each[-1]), count - 1, t.search_sorted(each, x, right=True) - 1)
        for x, each, count in zip(columns, edges, shape, strict=True)
    ]
    weights = 1 if weight is None else weight.reshape(columns[0].shape)
    counts = t.scatter(t.full(shape, 0, points.element), bins, weights, operator.add)
    if density:
        counts = counts / t.reduce_sum(counts)
        for d, each in enumerate(edges):
            counts = counts / (each[1:] - each[:-1]).broadcast_to(shape, [d])
    return counts


@rule("_histogramdd_from_bin_cts")
def even_histogram(
    points: Tensor, bins: Any, *, range: Any = None, weight: Any = None, density: bool = False
) -> Tensor:
    return histogram(points, bin_edges(points, bins, range=range), weight=weight, density=density)


@rule("histogram")
def histogram_1d(x: Tensor, bins: Any = 100, *, range: Any = None, weight: Any = None, density: bool = False) -> Any:
    points = x.reshape([x.size, 1])
    edges = [bins] if isinstance(bins, Tensor) else bin_edges(points, [bins], range=range)
    return histogram(points, edges, weight=weight, density=density), edges
