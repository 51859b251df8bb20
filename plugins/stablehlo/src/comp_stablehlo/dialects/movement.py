"""Ops that make tensors, or move elements about, with shapes that their attributes give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import DYNAMIC, Attr, Builder, DenseAttr, Operand, Operands, Result, TensorType, Type, Value, attr
from comp_stablehlo.dialects import syntax
from comp_stablehlo.dialects.attributes import Dims
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, HloOp, Types, spell, types_of
from comp_stablehlo.dialects.types import (
    COMPLEX,
    INT,
    NUMERIC,
    QuantizedType,
    kind_of,
    merge_shapes,
    same_extent,
    same_shape,
    stablehlo,
)


class TensorOp(HloOp):
    """A pure op with one result."""

    __slots__ = ()
    traits = frozenset({"pure"})
    result: Result[TensorType]


class Movement(TensorOp):
    """Its result holds elements of its first operand."""

    __slots__ = ()
    operand: Operand[TensorType]


@stablehlo.op("constant", constant=True)
class Constant(syntax.ConstantSyntax, TensorOp):
    """The elements of `value`. Those of a quantized result are given in its storage type."""

    value: Attr[DenseAttr]

    def infer(self) -> Types:
        return [self.value.type]

    def verify(self) -> None:
        declared = self.result.type
        if isinstance(declared.element, QuantizedType):
            given = self.value.type
            self.require(
                given is declared.with_element(declared.element.storage), "cannot store {} as {}", given, declared
            )
        else:
            self.expect_result(self.value.type)
            self.need(self.result, self.kinds)


def _make_constant(b: Builder, value: Any, type: Type) -> Value:
    return b.emit(Constant, value=value, type=type)


stablehlo.make_constant = _make_constant


@stablehlo.op("iota")
class Iota(TensorOp):
    """Each element is its own index along `dim`."""

    dim: Attr[int] = attr("iota_dimension")
    kinds = NUMERIC
    syntax = "dim = $dim $attrs : $type"

    def check(self) -> None:
        self.need_static(self.result)
        self.need_dim("dim", self.dim, self.result.type.rank)


@stablehlo.op("broadcast")
class Broadcast(Movement):
    """Repeats the operand along new leading dimensions."""

    sizes: Attr[Dims] = attr("broadcast_sizes")
    syntax = "$operand, sizes = $sizes $attrs : $signature"

    def infer(self) -> Types:
        self.require(min(self.sizes, default=0) >= 0, "cannot have the negative sizes {}", self.sizes)
        return [self.operand.type.with_shape(self.sizes + self.operand.type.shape)]


def check_broadcast(op: Any, shape: Sequence[int]) -> None:
    source = op.operand.type
    op.need_same_element(op.operand, op.result)
    op.need_length("dims", op.dims, source.rank)
    op.need_dims("dims", op.dims, len(shape))
    fits = all(extent == 1 or same_extent(extent, shape[d]) for extent, d in zip(source.shape, op.dims, strict=True))
    op.require(fits, "cannot broadcast {} to the shape {} along dims {}", source, shape, op.dims)


@stablehlo.op("broadcast_in_dim")
class BroadcastInDim(Movement):
    """Operand dimension i becomes result dimension dims[i]; the operand repeats along the rest, and where it is 1."""

    dims: Attr[Dims] = attr("broadcast_dimensions")
    kinds = ANY_OR_PER_AXIS
    syntax = "$operand, dims = $dims $attrs : $signature"

    def check(self) -> None:
        self.need_static(self.result)
        check_broadcast(self, self.result.type.shape)


@stablehlo.op("reshape")
class Reshape(Movement):
    """The same elements in row-major order, in another shape."""

    kinds = ANY_OR_PER_AXIS
    syntax = "$operand $attrs : $signature"

    def check(self) -> None:
        source, target = self.operand.type, self.result.type
        self.need_static(self.result)
        self.need_same_element(self.operand, self.result)
        if source.is_static and target.is_static:
            self.require(
                source.size == target.size, "cannot fit the {} elements of {} in {}", source.size, source, target
            )


@stablehlo.op("bitcast_convert")
class BitcastConvert(Movement):
    """The same bits as another element type. The narrower of the two has one more, innermost dimension."""

    kinds = ANY_OR_PER_AXIS
    syntax = "$operand $attrs : $signature"

    def check(self) -> None:
        source, target = self.operand.type, self.result.type
        narrow, wide = sorted((source, target), key=lambda tensor: tensor.element.width)
        mixed = (kind_of(source.element) is COMPLEX) != (kind_of(target.element) is COMPLEX)
        self.require(not mixed, "cannot convert between real and complex: {} to {}", source, target)
        parts, rest = divmod(wide.element.width, narrow.element.width)
        fits = not rest and same_shape(narrow.shape, wide.shape + ((parts,) if parts > 1 else ()))
        self.require(fits, "cannot hold the bits of {} in {}", source, target)


@stablehlo.op("transpose")
class Transpose(Movement):
    """Result dimension i is operand dimension dims[i]."""

    dims: Attr[Dims] = attr("permutation")
    kinds = ANY_OR_PER_AXIS
    syntax = "$operand, dims = $dims $attrs : $signature"

    def infer(self) -> Types:
        source = self.operand.type
        self.require(sorted(self.dims) == list(range(source.rank)), "dims {} do not permute {}", self.dims, source)
        return [source.with_shape([source.shape[d] for d in self.dims])]

    def check(self) -> None:
        source, target = self.operand.type.element, self.result.type.element
        if isinstance(source, QuantizedType) and source.axis is not None:
            self.require(self.dims[target.axis] == source.axis, "must move the quantized axis with its dimension")


@stablehlo.op("reverse")
class Reverse(Movement):
    """Reverses the order along each of `dims`."""

    dims: Attr[Dims] = attr("dimensions")
    syntax = "$operand, dims = $dims $attrs : $type"

    def infer(self) -> Types:
        self.need_dims("dims", self.dims, self.operand.type.rank)
        return [self.operand.type]


@stablehlo.op("slice")
class Slice(syntax.SliceSyntax, Movement):
    """operand[start:limit:stride] along each dimension."""

    start_indices: Attr[Dims]
    limit_indices: Attr[Dims]
    strides: Attr[Dims]

    def infer(self) -> Types:
        source = self.operand.type
        for name in ("start_indices", "limit_indices", "strides"):
            self.need_length(name, self.attrs[name], source.rank)
        ranges = list(zip(self.start_indices, self.limit_indices, self.strides, strict=True))
        for dim, (start, limit, stride) in enumerate(ranges):
            self.require(stride > 0, "needs a positive stride, got {} in dimension {}", stride, dim)
            inside = 0 <= start <= limit and (source.shape[dim] == DYNAMIC or limit <= source.shape[dim])
            self.require(inside, "range {}:{} does not lie in dimension {} of {}", start, limit, dim, source)
        return [source.with_shape([-((start - limit) // stride) for start, limit, stride in ranges])]


def padded_shape(op: HloOp, shape: Dims, low: Sequence[int], high: Sequence[int], interior: Sequence[int]) -> Dims:
    op.require(min(interior, default=0) >= 0, "cannot have the negative interior padding {}", interior)
    padded = []
    for dim, (extent, before, after, between) in enumerate(zip(shape, low, high, interior, strict=True)):
        size = before + extent + max(extent - 1, 0) * between + after
        op.require(extent == DYNAMIC or size >= 0, "cuts more from dimension {} than it has", dim)
        padded.append(DYNAMIC if extent == DYNAMIC else size)
    return tuple(padded)


@stablehlo.op("pad")
class Pad(Movement):
    """Puts `padding_value` before, after and between the elements. Negative edges cut elements off."""

    padding_value: Operand[TensorType]
    low: Attr[Dims] = attr("edge_padding_low")
    high: Attr[Dims] = attr("edge_padding_high")
    interior: Attr[Dims] = attr("interior_padding")
    syntax = "$operand, $padding_value, low = $low, high = $high, interior = $interior $attrs : $signature"

    def infer(self) -> Types:
        source = self.operand.type
        self.need_rank("padding_value", self.padding_value, 0)
        self.need_same_element(*self.operands)
        for name in ("low", "high", "interior"):
            self.need_length(name, getattr(self, name), source.rank)
        return [source.with_shape(padded_shape(self, source.shape, self.low, self.high, self.interior))]


@stablehlo.op("concatenate")
class Concatenate(TensorOp):
    """Joins the inputs along `dim`."""

    inputs: Operands[TensorType]
    dim: Attr[int] = attr("dimension")
    syntax = "$inputs, dim = $dim $attrs : $signature"

    def infer(self) -> Types:
        self.require(self.inputs, "needs at least one operand")
        self.need_same_element(*self.inputs)
        dim, shapes = self.dim, [value.type.shape for value in self.inputs]
        self.need_dim("dim", dim, min(map(len, shapes)))
        rest = merge_shapes([shape[:dim] + shape[dim + 1 :] for shape in shapes])
        if rest is None:
            raise self.error(f"needs shapes that differ only in dimension {dim}, got {spell(types_of(self.inputs))}")
        extents = [shape[dim] for shape in shapes]
        total = DYNAMIC if DYNAMIC in extents else sum(extents)
        return [self.inputs[0].type.with_shape((*rest[:dim], total, *rest[dim:]))]


def _check_window(op: Any, sizes: Dims) -> None:
    source, starts = op.operand.type, op.start_indices
    op.require(len(starts) == source.rank, "needs {} start indices for {}, got {}", source.rank, source, len(starts))
    for start in starts:
        op.need(start, INT)
        op.need_rank("start_indices", start, 0)
        op.need_same_element(starts[0], start)
    fits = len(sizes) == source.rank and all(e == DYNAMIC or s <= e for s, e in zip(sizes, source.shape, strict=True))
    op.require(fits, "cannot fit a window of the shape {} in {}", sizes, source)


@stablehlo.op("dynamic_slice")
class DynamicSlice(Movement):
    """A window of the shape `sizes`. Its start is clamped so that it lies inside the operand."""

    start_indices: Operands[TensorType]
    sizes: Attr[Dims] = attr("slice_sizes")
    syntax = "$operand {{, $start_indices}}, sizes = $sizes $attrs : $signature"

    def infer(self) -> Types:
        self.require(min(self.sizes, default=0) >= 0, "cannot have the negative sizes {}", self.sizes)
        _check_window(self, self.sizes)
        return [self.operand.type.with_shape(self.sizes)]


@stablehlo.op("dynamic_update_slice")
class DynamicUpdateSlice(Movement):
    """The operand with a window replaced by `update`. Its start is clamped so that it lies inside the operand."""

    update: Operand[TensorType]
    start_indices: Operands[TensorType]
    syntax = "$operand, $update {{, $start_indices}} $attrs : $signature"

    def infer(self) -> Types:
        self.need_same_element(self.operand, self.update)
        _check_window(self, self.update.type.shape)
        return [self.operand.type]
