"""Ranges, and tensors made by joining, padding and repeating others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import i64
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors.control import as_extent
from comp_stablehlo.tensors.extents import Extent, assume_not_negative, is_static, larger
from comp_stablehlo.tensors.scope import refuse
from comp_stablehlo.tensors.tensor import Operand, Tensor, constant, emit, scalar, shape_operand


def iota(shape: Sequence[Extent], axis: int = 0, element: Any = i64) -> Tensor:
    """Each element is its own index along `axis`."""
    if is_static(shape):
        return emit(hlo.Iota, shape=shape, element=element, dim=axis % len(shape))
    return emit(hlo.DynamicIota, shape_operand(shape), shape=shape, element=element, dim=axis % len(shape))


def arange(count: Extent, element: Any = i64) -> Tensor:
    return iota([count], 0, element)


def vector(extents: Sequence[Extent], element: Any = i64) -> Tensor:
    return constant(extents, element) if is_static(extents) else stack([scalar(n, element) for n in extents])


def concatenate(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    first, axis = parts[0], parts[0].axis(axis)
    for part in parts:
        pairs = zip(first.shape_with(axis), part.shape[:axis] + part.shape[axis + 1 :], strict=False)
        if part.rank != first.rank or any(m != n and is_static([m, n]) for m, n in pairs):
            raise refuse(f"cannot join {list(first.shape)} and {list(part.shape)} along dimension {axis}")
    filled = [part for part in parts if part.shape[axis] != 0] or [first]
    if len(filled) == 1:
        return filled[0]
    columns = zip(*(part.shape for part in filled), strict=True)
    shape = [
        sum(ns) if d == axis else next((n for n in ns if isinstance(n, int)), ns[0]) for d, ns in enumerate(columns)
    ]
    return emit(hlo.Concatenate, filled, shape=shape, dim=axis)


def stack(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return concatenate([part.unsqueeze(axis) for part in parts], axis)


def split(x: Tensor, lengths: Sequence[Extent], axis: int = 0) -> list[Tensor]:
    parts: list[Tensor] = []
    start: Extent = 0
    for length in lengths:
        parts.append(x.narrow(axis, start, length))
        start = start + length
    return parts


def pad(
    x: Tensor, low: Sequence[Extent], high: Sequence[Extent], value: Operand = 0, interior: Sequence[Extent] = ()
) -> Tensor:
    """An amount for each dimension. A negative one cuts."""
    low, high, interior = tuple(low), tuple(high), tuple(interior) or (0,) * x.rank
    if all(amount == 0 for amount in low + high + interior):
        return x
    amounts = zip(x.shape, low, high, interior, strict=True)
    shape = [before + n + after + (0 if gap == 0 else larger(n - 1, 0) * gap) for n, before, after, gap in amounts]
    for extent in shape:
        assume_not_negative(extent)
    filler = scalar(value, x.element)
    if is_static(low + high + interior):
        return emit(hlo.Pad, x, filler, shape=shape, low=low, high=high, interior=interior)
    return emit(hlo.DynamicPad, x, filler, *map(shape_operand, (low, high, interior)), shape=shape)


def pad_along(x: Tensor, axis: int, low: Extent, high: Extent, value: Operand = 0, interior: Extent = 0) -> Tensor:
    lows, highs, gaps = ([n if d == x.axis(axis) else 0 for d in range(x.rank)] for n in (low, high, interior))
    return pad(x, lows, highs, value, gaps)


def tile(x: Tensor, repeats: Sequence[Extent]) -> Tensor:
    """A count for each dimension."""
    pairs = list(zip(repeats, x.shape, strict=True))
    spread = x.broadcast_to([n for pair in pairs for n in pair], range(1, 2 * x.rank, 2))
    return spread.reshape([count * extent for count, extent in pairs])


def repeat(x: Tensor, count: Extent, axis: int) -> Tensor:
    """Each element along an axis, `count` times in a row."""
    axis = x.axis(axis)
    spread = x.broadcast_to(x.shape_with(axis, x.shape[axis], count), [d + (d > axis) for d in range(x.rank)])
    return spread.reshape(x.shape_with(axis, x.shape[axis] * count))


def row_at(x: Tensor, position: Tensor) -> Tensor:
    """`x[position]`, for a position that a loop computes. It is moved inside `x`."""
    shape = (1, *x.shape[1:])
    if not is_static(shape):
        return x.narrow(0, as_extent(position), 1).reshape(shape[1:])
    starts = [position.to(i64), *[scalar(0)] * (x.rank - 1)]
    return emit(hlo.DynamicSlice, x, starts, shape=shape, sizes=shape).reshape(shape[1:])


def overwrite(x: Tensor, part: Tensor, starts: Sequence[Operand]) -> Tensor:
    """`x` with `part` at these positions, moved as little as it takes to fit."""
    return emit(hlo.DynamicUpdateSlice, x, part, [scalar(start, i64) for start in starts], shape=x.shape)
