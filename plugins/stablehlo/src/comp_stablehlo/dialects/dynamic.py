"""Ops whose shapes are operands, and ops that read or set an extent."""

from __future__ import annotations

import math

from comp.ir import DYNAMIC, Attr, Operand, TensorType, attr, i32
from comp_stablehlo.dialects.attributes import Dims
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, Types, known_integers
from comp_stablehlo.dialects.movement import Movement, TensorOp, check_broadcast, padded_shape
from comp_stablehlo.dialects.types import INT, same_shape, scalar, stablehlo


@stablehlo.op("get_dimension_size")
class GetDimensionSize(TensorOp):
    """The extent of dimension `dim`."""

    operand: Operand[TensorType]
    dim: Attr[int] = attr("dimension")
    kinds = ANY_OR_PER_AXIS
    syntax = "$operand, dim = $dim $attrs : $signature"

    def infer(self) -> Types:
        self.need_dim("dim", self.dim, self.operand.type.rank)
        return [scalar(i32)]


@stablehlo.op("set_dimension_size")
class SetDimensionSize(Movement):
    """The operand, with `size` as the extent of dimension `dim`."""

    size: Operand[TensorType]
    dim: Attr[int] = attr("dimension")
    syntax = "$operand, $size, dim = $dim $attrs : $signature"

    def infer(self) -> Types:
        source = self.operand.type
        self.require(self.size.type is scalar(i32), "needs a size of the type tensor<i32>, got {}", self.size.type)
        self.need_dim("dim", self.dim, source.rank)
        return [source.with_shape([DYNAMIC if d == self.dim else extent for d, extent in enumerate(source.shape)])]


@stablehlo.op("dynamic_iota")
class DynamicIota(TensorOp):
    """`iota`, with the result's shape as an operand."""

    output_shape: Operand[TensorType]
    dim: Attr[int] = attr("iota_dimension")
    memoized = False
    syntax = "$output_shape, dim = $dim $attrs : $signature"

    def check(self) -> None:
        self.need_extents("output_shape", self.output_shape, self.result.type.rank)
        self.need_dim("dim", self.dim, self.result.type.rank)
        self.need_declared_shape(known_integers(self.output_shape))


@stablehlo.op("dynamic_broadcast_in_dim")
class DynamicBroadcastInDim(Movement):
    """`broadcast_in_dim`, with the result's shape as an operand. The hints name operand dimensions."""

    output_shape: Operand[TensorType]
    dims: Attr[Dims] = attr("broadcast_dimensions")
    known_expanding_dimensions: Attr[Dims] = attr(default=())
    known_nonexpanding_dimensions: Attr[Dims] = attr(default=())
    kinds = ANY_OR_PER_AXIS
    memoized = False
    syntax = "$operand, $output_shape, dims = $dims $attrs : $signature"

    def check(self) -> None:
        self.need_extents("output_shape", self.output_shape, self.result.type.rank)
        shape = known_integers(self.output_shape)
        self.need_declared_shape(shape)
        check_broadcast(self, shape or self.result.type.shape)
        hints = self.known_expanding_dimensions + self.known_nonexpanding_dimensions
        self.need_dims("expansion hints", hints, self.operand.type.rank)


@stablehlo.op("dynamic_reshape")
class DynamicReshape(Movement):
    """`reshape`, with the result's shape as an operand."""

    output_shape: Operand[TensorType]
    kinds = ANY_OR_PER_AXIS
    memoized = False
    syntax = "$operand, $output_shape $attrs : $signature"

    def check(self) -> None:
        source = self.operand.type
        self.need_same_element(self.operand, self.result)
        self.need_extents("output_shape", self.output_shape, self.result.type.rank)
        known = known_integers(self.output_shape)
        self.need_declared_shape(known)
        shape = known or self.result.type.shape
        if source.is_static and DYNAMIC not in shape:
            fits = source.size == math.prod(shape)
            self.require(fits, "cannot fit the {} elements of {} in the shape {}", source.size, source, shape)


@stablehlo.op("dynamic_pad")
class DynamicPad(Movement):
    """`pad`, with the amounts as operands."""

    padding_value: Operand[TensorType]
    low: Operand[TensorType]
    high: Operand[TensorType]
    interior: Operand[TensorType]
    memoized = False
    syntax = "$operand, $padding_value, $low, $high, $interior $attrs : $signature"

    def infer(self) -> Types:
        source = self.operand.type
        self.need_rank("padding_value", self.padding_value, 0)
        self.need_same_element(self.operand, self.padding_value)
        for name in ("low", "high", "interior"):
            self.need_extents(name, getattr(self, name), source.rank)
        low, high, interior = map(known_integers, self.operands[2:])
        self.require(min(interior or [0]) >= 0, "cannot have the negative interior padding {}", interior)
        if low is None or high is None or interior is None:
            return [source.with_shape([DYNAMIC] * source.rank)]
        return [source.with_shape(padded_shape(self, source.shape, low, high, interior))]


@stablehlo.op("real_dynamic_slice")
class RealDynamicSlice(Movement):
    """`slice`, with the ranges as operands."""

    start_indices: Operand[TensorType]
    limit_indices: Operand[TensorType]
    strides: Operand[TensorType]
    syntax = "$operand, $start_indices, $limit_indices, $strides $attrs : $signature"

    def infer(self) -> Types:
        source = self.operand.type
        for vector in self.operands[1:]:
            self.need(vector, INT)
            fits = same_shape(vector.type.shape, (source.rank,))
            self.require(fits, "needs ranges with one entry per dimension of {}, got {}", source, vector.type)
        return [source.with_shape([DYNAMIC] * source.rank)]
