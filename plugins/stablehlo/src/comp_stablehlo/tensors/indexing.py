"""Reading and writing at positions that are data. A read outside a tensor is clamped, and such a write is dropped."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import i1, i64
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors.arranging import arange, iota, stack
from comp_stablehlo.tensors.control import Body, as_extent, scalar_region
from comp_stablehlo.tensors.extents import Extent, assume_not_negative, is_static
from comp_stablehlo.tensors.functions import where
from comp_stablehlo.tensors.reductions import cumsum, reduce_sum
from comp_stablehlo.tensors.tensor import Operand, Tensor, broadcast, emit, full, shape_operand

Indices = Sequence[Tensor | None]
"""NumPy's advanced indexing: positions for the leading dimensions, which broadcast together. None is `:`."""


def wrap_negative(positions: Tensor, extent: Extent) -> Tensor:
    """Positions that count from the end if they are negative, counted from the start."""
    positions = positions.to(i64)
    return where(positions < 0, positions + extent, positions)


class _Selection:
    """The shape of `x[indices]`, and the dimensions of it that are not indexed."""

    def __init__(self, x: Tensor, indices: Indices) -> None:
        self.dims = tuple([d for d, index in enumerate(indices) if index is not None])
        given = [index for index in indices if index is not None]
        columns = broadcast(*(index.to(i64) for index in given)) if len(given) > 1 else given
        self.vectors = stack(columns, -1) if len(columns) > 1 else columns[0]
        batch, kept = columns[0].shape, [n for d, n in enumerate(x.shape) if d not in self.dims]
        at = self.dims[0] if self.dims[-1] - self.dims[0] < len(self.dims) else 0
        self.shape = (*kept[:at], *batch, *kept[at:])
        self.whole = tuple([d for d in range(len(self.shape)) if not at <= d < at + len(batch)])
        self.vector_dim = len(batch)


def _gather(
    x: Tensor, vectors: Tensor, numbers: hlo.GatherNumbers, shape: Sequence[Extent], window: Sequence[Extent] = ()
) -> Tensor:
    if 0 in shape or 0 in x.shape:
        return full(shape, 0, x.element)
    dropped = numbers.collapsed_slice_dims + numbers.operand_batching_dims
    sizes = tuple([1 if d in dropped else n for d, n in enumerate(window or x.shape)])
    if is_static(sizes):
        return emit(hlo.Gather, x, vectors, shape=shape, numbers=numbers, slice_sizes=sizes)
    return emit(hlo.DynamicGather, x, vectors, shape_operand(sizes), shape=shape, numbers=numbers)


def gather(x: Tensor, indices: Indices) -> Tensor:
    """`x[indices]`"""
    s = _Selection(x, indices)
    return _gather(x, s.vectors, hlo.GatherNumbers(s.whole, s.dims, (), (), s.dims, s.vector_dim), s.shape)


def take(x: Tensor, positions: Tensor, axis: int = 0) -> Tensor:
    return gather(x, [*[None] * x.axis(axis), positions])


def take_runs(x: Tensor, starts: Tensor, length: Extent) -> Tensor:
    """`x[start : start + length]` of a vector for each of `starts`, along a new last dimension."""
    shape, numbers = [*starts.shape, length], hlo.GatherNumbers((starts.rank,), (), (), (), (0,), starts.rank)
    return _gather(x, starts, numbers, shape, [length])


def _along(x: Tensor, positions: Tensor, axis: int) -> list[Tensor]:
    return [positions if d == x.axis(axis) else iota(positions.shape, d) for d in range(x.rank)]


def take_along(x: Tensor, positions: Tensor, axis: int) -> Tensor:
    """`x[i, positions[i, j, k], k]`, for axis 1. Along the other axes, `positions` may be shorter than `x`."""
    axis = x.axis(axis)
    x = x.window([0] * x.rank, positions.shape_with(axis, x.shape[axis]))
    others = tuple([d for d in range(x.rank) if d != axis])
    return _gather(x, positions, hlo.GatherNumbers((), (axis,), others, others, (axis,), x.rank), positions.shape)


def _scatter(
    x: Tensor, vectors: Tensor, updates: Tensor, numbers: hlo.ScatterNumbers, combine: Body | None, unique: bool
) -> Tensor:
    if 0 in updates.shape or 0 in x.shape:
        return x
    body = scalar_region(combine or (lambda old, new: new), [x.element] * 2)
    attrs = {"numbers": numbers, "regions": [body], "unique_indices": unique or None}
    return emit(hlo.Scatter, [x], vectors, [updates], shape=x.shape, **attrs)


def scatter(x: Tensor, indices: Indices, updates: Operand, combine: Body | None = None, unique: bool = False) -> Tensor:
    """`x[indices] = updates`, or `combine(old, update)` for each update in turn. `unique` promises no repeats."""
    s = _Selection(x, indices)
    numbers = hlo.ScatterNumbers(s.whole, s.dims, (), (), s.dims, s.vector_dim)
    return _scatter(x, s.vectors, full(s.shape, updates, x.element), numbers, combine, unique)


def scatter_along(x: Tensor, positions: Tensor, updates: Operand, axis: int, combine: Body | None = None) -> Tensor:
    """Writes where `take_along` reads."""
    axis = x.axis(axis)
    if x.shape_with(axis) != positions.shape_with(axis):
        return scatter(x, _along(x, positions, axis), updates, combine)
    others = tuple([d for d in range(x.rank) if d != axis])
    numbers = hlo.ScatterNumbers((), (axis,), others, others, (axis,), x.rank)
    return _scatter(x, positions, full(positions.shape, updates, x.element), numbers, combine, False)


def true_positions(mask: Tensor, count: Extent | None = None) -> Tensor:
    """The row-major positions of the elements that are not zero. Their `count` depends on data, unless it is given."""
    flat = (mask if mask.element is i1 else mask.differs(0)).reshape([mask.size])
    ones = flat.to(i64)
    count = as_extent(reduce_sum(ones)) if count is None else count
    assume_not_negative(count)
    return scatter(full([count], 0, i64), [where(flat, cumsum(ones, 0) - 1, -1)], arange(mask.size))


def unravel(positions: Tensor, shape: Sequence[Extent]) -> list[Tensor]:
    """Row-major positions as one index for each dimension."""
    indices = []
    for extent in reversed(shape[1:]):
        indices.append(positions % extent)
        positions = positions / extent
    return [positions, *reversed(indices)][: len(shape)]


def nonzero(x: Tensor) -> list[Tensor]:
    """NumPy's: for each dimension, the indices of the elements that are not zero."""
    return unravel(true_positions(x), x.shape)
