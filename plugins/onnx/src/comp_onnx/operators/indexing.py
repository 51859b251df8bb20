"""Reading and writing at positions that are data. A position outside the tensor fails the call."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from comp.ir import i64
from comp_onnx.convert.known import Known, all_small
from comp_onnx.convert.positions import Stacked, checked, columns_of, within
from comp_onnx.convert.table import choice, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn

_COMBINE = {
    "none": None,
    "add": operator.add,
    "mul": operator.mul,
    "max": t.maximum,
    "min": t.minimum,
    "mean": operator.add,
}


@lowering.op("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    axis = x.axis(axis)
    at = checked(indices, x.shape[axis], "Gather")
    if isinstance(x, Known) and all_small(x, at) and at.known is not None:
        return x.moved(lambda array: np.take(array, at.known, axis))  # type: ignore[arg-type]
    if isinstance(at, Known) and at.array.size == 1:
        return x.narrow(axis, at.array.item(), 1).reshape(x.shape_with(axis, *at.shape))
    return t.take(x, at, axis)


@lowering.op("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return t.take_along(x, checked(indices, x.shape[x.axis(axis)], "GatherElements"), axis)


def _tuples(indices: Tensor, extents: t.Shape, user: str) -> list[Tensor]:
    columns = columns_of(indices)
    return [checked(column, extent, user) for column, extent in zip(columns, extents[: len(columns)], strict=True)]


@lowering.op("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    batches = [t.iota(indices.shape[:-1], d) for d in range(batch_dims)]
    return t.gather(x, [*batches, *_tuples(indices, x.shape[batch_dims:], "GatherND")])


def _reduced(scatter: Callable[..., Tensor], x: Tensor, updates: Tensor, reduction: str) -> Tensor:
    combine = choice("reduction", reduction, _COMBINE)
    if reduction != "mean":
        return scatter(x, updates=updates, combine=combine)
    wide: Any = nn.widened(x).element if x.is_a(t.FLOAT) else i64
    total = scatter(x.to(wide), updates=updates.to(wide), combine=combine)
    count = scatter(total.like(1), updates=1, combine=combine)
    return (total / count if x.is_a(t.FLOAT) else t.floor_divide(total, count)).to(x.element)


@lowering.op("ScatterElements", "Scatter")
def scatter_elements(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none") -> Tensor:
    positions = checked(indices, x.shape[x.axis(axis)], "ScatterElements")
    return _reduced(partial(t.scatter_along, positions=positions, axis=axis), x, updates, reduction)


@lowering.op("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    if indices.shape[-1] == 0:
        return scatter_nd(x[None], t.full(indices.shape_with(-1, 1), 0, i64), updates, reduction=reduction)[0]
    return _reduced(partial(t.scatter, indices=_tuples(indices, x.shape, "ScatterND")), x, updates, reduction)


@lowering.op("OneHot")
def one_hot(indices: Tensor, depth: Extent, values: Tensor, *, axis: int = -1) -> Tensor:
    hot = t.wrap_negative(indices, depth).unsqueeze(axis)
    return t.where(hot.equals(t.iota(hot.shape_with(axis, depth), axis)), values[1], values[0])


@lowering.op("NonZero")
def non_zero(x: Tensor) -> Tensor:
    if isinstance(x, Known) and x.is_small and x.known is not None:
        return Known(np.argwhere(np.atleast_1d(x.known)).T, i64)
    x = x if x.rank else x[None]
    return Stacked([within(row, extent) for row, extent in zip(t.nonzero(x), x.shape, strict=True)], 0)


@lowering.op("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    x, axis = (x.reshape([x.size]), 0) if axis is None else (x, axis)
    return t.take(x, t.true_positions(condition[: x.shape[x.axis(axis)]]), axis)
