"""The folds of shapex, as a pattern set: `canonicalize` applies it, and any conversion may add it."""

from __future__ import annotations

from collections.abc import Sequence

from comp.conversion import ConversionBuilder
from comp.ir import DYNAMIC, Builder, Op, Value, index
from comp.rewrite import PatternSet
from comp_shape import shapex
from comp_shape.extents import elements, make_shape
from comp_std import arith, tensor

CARRIES_SHAPES = "carries_shapes"

folds = PatternSet()


@folds.pattern
def known_dim(op: shapex.RankedDim, b: Builder) -> Value | None:
    """ranked_dim is a constant for a static dimension, and the matching operand of a make_ranked_shape."""
    shape = op.shape.type.shape
    if shape[op.index] != DYNAMIC:
        return arith.constant(b, shape[op.index])
    maker = op.shape.owner
    return maker.extents[shape[: op.index].count(DYNAMIC)] if isinstance(maker, shapex.MakeRankedShape) else None


@folds.pattern
def split_dims(op: shapex.RankedDims, b: Builder) -> Sequence[Value]:
    """ranked_dims(s) -> ranked_dim(s, 0), ranked_dim(s, 1), ..."""
    return [b.emit(shapex.RankedDim, op.shape, index=dim) for dim in range(len(op.results))]


@folds.pattern
def remade_shape(op: shapex.MakeRankedShape, b: Builder) -> Value | None:
    """make_ranked_shape(the dynamic ranked_dims of s, in order) -> s"""
    first = op.operands[0].owner if op.operands else None
    if not isinstance(first, shapex.RankedDim) or first.shape.type is not op.result.type:
        return None
    for extent, dim in zip(op.operands, op.result.type.dynamic_dims, strict=True):
        read = extent.owner
        if not isinstance(read, shapex.RankedDim) or read.shape is not first.shape or read.index != dim:
            return None
    return first.shape


@folds.pattern
def known_shape(op: shapex.GetRankedShape, b: Builder) -> Value | None:
    """get_ranked_shape(tie_shape(x, s)) -> s, and a static shape is a constant."""
    tied = op.operand.owner
    if isinstance(tied, shapex.TieShape) and tied.shape.type is op.result.type:
        return tied.shape
    return None if op.result.type.dynamic_dims else b.emit(shapex.ConstRankedShape, type=op.result.type)


@folds.pattern
def repeated_tie(op: shapex.TieShape, b: Builder) -> Value | None:
    """tie_shape(tie_shape(x, s), s) -> tie_shape(x, s)"""
    inner = op.operand.owner
    return op.operand if isinstance(inner, shapex.TieShape) and inner.shape is op.shape else None


@folds.pattern
def tie_of_carrier(op: shapex.TieShape, b: Builder) -> Value | None:
    """tie_shape(x, s) -> x, if x comes from an op that carries its own shapes."""
    source = op.operand.owner
    return op.operand if isinstance(source, Op) and CARRIES_SHAPES in source.traits else None


@folds.pattern
def carriers_bypass_tie(op: shapex.TieShape, b: Builder) -> bool:
    """An op that carries its own shapes reads x instead of tie_shape(x, s)."""
    carriers = [user for user in op.result.uses if CARRIES_SHAPES in user.traits]
    op.result.replace_uses(op.operand, carriers)
    return bool(carriers)


@folds.pattern
def follow_operand_type(op: shapex.TieShape, b: Builder) -> Value | None:
    """In a conversion that gives x a new type, tie_shape(x, s) takes that type too."""
    operand = b.converted(op.operand) if isinstance(b, ConversionBuilder) else op.operand
    return None if operand.type is op.result.type else b.emit(shapex.TieShape, operand, op.shape)


@folds.pattern
def dim_of_tie(op: tensor.Dim, b: Builder) -> Value | None:
    """tensor.dim(tie_shape(x, s), i) -> ranked_dim(s, i)"""
    tied, dim = op.source.owner, arith.integer_of(op.index)
    if not isinstance(tied, shapex.TieShape) or dim is None or not 0 <= dim < len(tied.shape.type.shape):
        return None
    return b.emit(shapex.RankedDim, tied.shape, index=dim)


@folds.pattern
def shape_of_known_extents(op: shapex.FromExtentTensor, b: Builder) -> Value | None:
    """from_extent_tensor(to_extent_tensor(s)) -> s, and from_extent_tensor(from_elements(...)) lists its extents."""
    source = op.extents.owner
    if isinstance(source, shapex.ToExtentTensor) and source.shape.type is op.result.type:
        return source.shape
    if isinstance(source, tensor.FromElements) and source.result.type.element is index:
        return make_shape(b, op.result.type.shape, elements(op.extents))
    return None
