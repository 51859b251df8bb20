"""Ranked shapes as SSA values, and the op that ties one to a tensor or a buffer.

An op with the trait `carries_shapes` holds the extents of its operands and results by itself, and needs no ties.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Self

from comp.ir import (
    DYNAMIC,
    Attr,
    Dialect,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    ShapedType,
    TensorType,
    Type,
    Value,
    attr,
    index,
)
from comp.text import Parser
from comp_std import arith
from comp_std.inference import GivesIndex

shapex = Dialect("shapex", "Ranked shapes as values, tied to the tensors that have them.")
shapex.make_constant = arith.constant


@shapex.type("ranked_shape")
class RankedShapeType(Type):
    """`!shapex.ranked_shape<[?,4]>`"""

    __slots__ = ("shape",)
    shape: tuple[int, ...]

    def __new__(cls, shape: Iterable[int]) -> Self:
        return super().__new__(cls, tuple(shape))

    @classmethod
    def parse(cls, p: Parser) -> RankedShapeType:
        def extent() -> int:
            start, number = p.pos, None if p.accept("?") else p.integer()
            if number is not None and number < 0:
                raise p.error("an extent cannot be negative", start)
            return DYNAMIC if number is None else number

        p.expect("<")
        shape = p.delimited("[", extent, "]")
        p.expect(">")
        return cls(shape)

    @property
    def dynamic_dims(self) -> list[int]:
        return [dim for dim, extent in enumerate(self.shape) if extent == DYNAMIC]

    def __str__(self) -> str:
        return f"!shapex.ranked_shape<[{','.join('?' if extent == DYNAMIC else str(extent) for extent in self.shape)}]>"


def _expect_shape(op: Op, type: Any, shape: RankedShapeType) -> None:
    if isinstance(type, ShapedType) and type.shape != shape.shape:
        raise op.error(f"needs the shape of {type}, got {shape}")


def _expect_extent_tensor(op: Op, type: TensorType, shape: RankedShapeType) -> None:
    if type.shape not in ((len(shape.shape),), (DYNAMIC,)) or not isinstance(type.element, (IndexType, IntegerType)):
        raise op.error(f"cannot hold the extents of {shape} in {type}")


@shapex.op("make_ranked_shape", pure=True)
class MakeRankedShape(Op):
    """A shape, given one extent per `?`."""

    extents: Operands[IndexType]
    result: Result[RankedShapeType]
    syntax = "$extents $attrs : $signature"

    def verify(self) -> None:
        if len(self.extents) != len(self.result.type.dynamic_dims):
            raise self.error(f"needs one extent for each '?' of {self.result.type}, got {len(self.extents)}")


@shapex.op("const_ranked_shape", pure=True)
class ConstRankedShape(Op):
    """The static shape that its type spells."""

    result: Result[RankedShapeType]
    syntax = "$attrs : type($result)"

    def verify(self) -> None:
        if self.result.type.dynamic_dims:
            raise self.error(f"needs a static shape, got {self.result.type}")


@shapex.op("get_ranked_shape", pure=True)
class GetRankedShape(Op):
    """The shape of a value."""

    operand: Operand[Any]
    result: Result[RankedShapeType]
    syntax = "$operand $attrs : type($operand) -> type($result)"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [RankedShapeType(operands[0].type.shape)]

    def verify(self) -> None:
        _expect_shape(self, self.operand.type, self.result.type)


@shapex.op("ranked_dim", pure=True)
class RankedDim(GivesIndex):
    """One extent of a shape."""

    shape: Operand[RankedShapeType]
    index: Attr[int]
    result: Result[IndexType]
    syntax = "$shape[$index] $attrs : type($shape) -> type($result)"

    def verify(self) -> None:
        if not 0 <= self.index < len(self.shape.type.shape):
            raise self.error(f"asks for dimension {self.index} of {self.shape.type}")


@shapex.op("ranked_dims", pure=True)
class RankedDims(Op):
    """Every extent of a shape."""

    shape: Operand[RankedShapeType]
    extents: Results[IndexType]
    syntax = "$shape $attrs : type($shape) -> type($extents)"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [index] * len(operands[0].type.shape)

    def verify(self) -> None:
        if len(self.extents) != len(self.shape.type.shape):
            raise self.error(f"needs one result for each dimension of {self.shape.type}, got {len(self.extents)}")


@shapex.op("tie_shape", pure=True)
class TieShape(Op):
    """The operand, known to have the given shape."""

    operand: Operand[Any]
    shape: Operand[RankedShapeType]
    result: Result[Any]
    syntax = "$operand, $shape $attrs : type($operand), type($shape)"

    def verify(self) -> None:
        self.expect_result(self.operand.type)
        if isinstance(self.operand.type, TensorType):
            _expect_shape(self, self.operand.type, self.shape.type)


@shapex.op("to_extent_tensor", pure=True)
class ToExtentTensor(Op):
    """A shape's extents, as a tensor of rank 1."""

    shape: Operand[RankedShapeType]
    result: Result[TensorType]
    syntax = "$shape $attrs : type($shape) -> type($result)"

    def verify(self) -> None:
        _expect_extent_tensor(self, self.result.type, self.shape.type)


@shapex.op("from_extent_tensor", pure=True)
class FromExtentTensor(Op):
    """The shape whose extents a tensor of rank 1 holds."""

    extents: Operand[TensorType]
    result: Result[RankedShapeType]
    syntax = "$extents $attrs : type($extents) -> type($result)"

    def verify(self) -> None:
        _expect_extent_tensor(self, self.extents.type, self.result.type)


@shapex.op("ranked_broadcast_in_dim", pure=True)
class RankedBroadcastInDim(Op):
    """The operand stretched to a shape; its dimension i becomes dimension dims[i]."""

    operand: Operand[TensorType]
    shape: Operand[RankedShapeType]
    dims: Attr[tuple[int, ...]] = attr("broadcast_dimensions")
    result: Result[TensorType]
    syntax = "$operand, $shape, dims = $dims $attrs : $signature"

    def verify(self) -> None:
        source, result = self.operand.type, self.result.type
        _expect_shape(self, result, self.shape.type)
        if len(self.dims) != source.rank or len(set(self.dims) & set(range(result.rank))) != source.rank:
            raise self.error(f"dims {list(self.dims)} do not map {source} into {result}")
        pairs = [(extent, result.shape[dim]) for extent, dim in zip(source.shape, self.dims, strict=True)]
        if source.element is not result.element or any(a not in (1, b) and DYNAMIC not in (a, b) for a, b in pairs):
            raise self.error(f"cannot stretch {source} to {result}")
