"""Operators that make a tensor from attributes and extents."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from comp.ir import DenseAttr, f32, f64, i64
from comp_onnx.convert.known import SMALL, Known, extents_in
from comp_onnx.convert.positions import within
from comp_onnx.convert.table import Extents, lowering
from comp_onnx.operators.casts import element_of
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn


@lowering.op("Constant")
def constant(**given: Any) -> Tensor:
    ((name, value),) = given.items()
    if isinstance(value, DenseAttr):
        return Known(value.array)
    if not name.startswith(("value_int", "value_float")):
        raise t.refuse("strings are not supported")
    return Known(value, i64 if "int" in name else f32)


@lowering.op("ConstantOfShape")
def constant_of_shape(shape: Extents, *, value: DenseAttr | None = None) -> Tensor:
    return Known(np.float32(0) if value is None else value.array.reshape(())).broadcast_to(shape)


@lowering.op("Shape")
def shape(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    return Known.of(x.shape[start:end])


@lowering.op("Size")
def size(x: Tensor) -> Tensor:
    return Known.of(x.size)


@lowering.op("EyeLike")
def eye_like(x: Tensor, *, dtype: int = 0, k: int = 0) -> Tensor:
    return (t.iota(x.shape, 0) + k).equals(t.iota(x.shape, 1)).to(element_of(dtype) if dtype else x.element)


@lowering.op("Range")
def arange(start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1) -> Tensor:
    element = start.element
    start, limit, delta = (nn.widened(each.reshape([])) for each in (start, limit, delta))
    count = _count(start, limit, delta)
    if start.known is not None and delta.known is not None:
        if isinstance(count, int) and count <= SMALL:
            return Known(start.known + np.arange(count).astype(delta.known.dtype) * delta.known, element)
        if (start.known, delta.known) == (0, 1):
            return within(t.arange(count, start.element), count).to(element)
    return (start + t.arange(count, start.element) * delta).to(element)


def _count(start: Tensor, limit: Tensor, delta: Tensor) -> Extent:
    """max(ceil((limit - start) / delta), 0), as a polynomial in other extents where it is one."""
    step = None if delta.known is None else delta.known.item()
    t.require(delta.differs(0) if step is None else step != 0, "Range needs a delta other than 0")
    if step is not None and start.known is not None and limit.known is not None and start.is_a(t.FLOAT):
        return max(math.ceil(float(limit.known - start.known) / step), 0)
    is_whole = start.is_a(t.INT) or all(isinstance(x, Known) and x.extents is not None for x in (start, limit, delta))
    if is_whole and step is not None:
        (first,), (end,) = extents_in(start), extents_in(limit)
        return t.ceil_divide(t.larger(end - first if step > 0 else first - end, 0), abs(int(step)))
    return t.larger(t.as_extent(t.ceil((limit - start).to(f64) / delta.to(f64))), 0)
