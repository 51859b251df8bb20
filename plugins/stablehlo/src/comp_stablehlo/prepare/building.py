"""Shorthands for emitting StableHLO whose extents may be dynamic. Each gives the static op where it can."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from comp.ir import Block, Builder, DenseAttr, Region, TensorType, Type, Value, i64, index
from comp_shape.extents import Extent, as_value, extents, static_shape
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import arith, tensor


def constant(b: Builder, data: Any, element: Type, shape: Sequence[int] = ()) -> Value:
    """`data` has the shape, or is one number that fills it."""
    type = TensorType(shape, element)
    return b.emit(hlo.Constant, value=DenseAttr(type, data), type=type)


def shape_operand(b: Builder, sizes: Sequence[Extent]) -> Value:
    return b.emit(tensor.FromElements, [as_value(b, size) for size in sizes], type=TensorType([len(sizes)], index))


def scalar_tensor(b: Builder, size: Extent) -> Value:
    """A size as a `tensor<i64>`."""
    if isinstance(size, int):
        return constant(b, size, i64)
    return b.emit(tensor.FromElements, [b.emit(arith.IndexCast, size, type=i64)], type=TensorType((), i64))


def element_at(b: Builder, value: Value, *position: int) -> Value:
    """An element of an integer tensor, as an index."""
    if value.type.element is not index and (value.type.element.sign or value.type.element.width < 32):
        value = convert(b, value, i64)
    scalar = b.emit(tensor.Extract, value, [arith.constant(b, i) for i in position])
    return scalar if scalar.type is index else b.emit(arith.IndexCast, scalar, type=index)


def multiply_extents(b: Builder, sizes: Sequence[Extent]) -> Extent:
    def times(x: Extent, y: Extent) -> Extent:
        static = isinstance(x, int) and isinstance(y, int)
        return x * y if static else b.emit(arith.MulI, as_value(b, x), as_value(b, y))  # type: ignore[operator]

    return reduce(times, sizes) if sizes else 1


def _shaped(
    b: Builder, static: Any, dynamic: Any, sizes: Sequence[Extent], element: Type, *x: Value, **a: Any
) -> Value:
    type = TensorType(static_shape(sizes), element)
    if type.is_static:
        return b.emit(static, *x, type=type, **a)
    return b.emit(dynamic, *x, shape_operand(b, sizes), type=type, **a)


def broadcast(b: Builder, value: Value, sizes: Sequence[Extent], dims: Sequence[int] = ()) -> Value:
    return _shaped(b, hlo.BroadcastInDim, hlo.DynamicBroadcastInDim, sizes, value.type.element, value, dims=tuple(dims))


def reshape(b: Builder, value: Value, sizes: Sequence[Extent]) -> Value:
    return _shaped(b, hlo.Reshape, hlo.DynamicReshape, sizes, value.type.element, value)


def iota(b: Builder, sizes: Sequence[Extent], dim: int, element: Type = i64) -> Value:
    return _shaped(b, hlo.Iota, hlo.DynamicIota, sizes, element, dim=dim)


def full(b: Builder, number: Any, element: Type, sizes: Sequence[Extent]) -> Value:
    if all(isinstance(size, int) for size in sizes):
        return constant(b, number, element, static_shape(sizes))
    return broadcast(b, constant(b, number, element), sizes)


def full_like(b: Builder, number: Any, like: Value) -> Value:
    return full(b, number, like.type.element, extents(like, b))


def convert(b: Builder, value: Value, element: Type) -> Value:
    return value if value.type.element is element else b.emit(hlo.Convert, value, type=value.type.with_element(element))


def cast(b: Builder, value: Value, type: Type) -> Value:
    """StableHLO lets a result's type say more or less about its shape than the operands do."""
    return value if value.type is type else b.emit(tensor.Cast, value, type=type)


def window(b: Builder, value: Value, dim: int, start: Extent, length: Extent) -> Value:
    """`length` elements along one dimension."""
    sizes, rank = extents(value, b), value.type.rank
    sizes[dim] = length
    starts, limits = [start if d == dim else 0 for d in range(rank)], list(sizes)
    if start != 0:
        limits[dim] = b.emit(arith.AddI, as_value(b, start), as_value(b, length))
    ranges = [shape_operand(b, part) for part in (starts, limits, [1] * rank)]
    return b.emit(hlo.RealDynamicSlice, value, *ranges, type=value.type.with_shape(static_shape(sizes)))


def prefix(b: Builder, value: Value, dim: int, length: Extent) -> Value:
    return window(b, value, dim, 0, length)


def sum_over(b: Builder, value: Value, dims: Sequence[int]) -> Value:
    element = value.type.element
    body = b.at(Block([hlo.scalar(element)] * 2))
    body.create(hlo.Return, [body.emit(hlo.Add, *body.block.args)])
    zero = constant(b, 0, element)
    return b.create(hlo.Reduce, [value], [zero], dims=tuple(dims), regions=[Region([body.block])]).results[0]
