"""Tensors as values: making them, and reading their elements and extents."""

from __future__ import annotations

from typing import Any

from comp.ir import (
    DYNAMIC,
    DenseAttr,
    Dialect,
    FloatType,
    IndexType,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    TensorType,
    UnrankedTensorType,
    Value,
    constant_of,
    index,
)
from comp_std import arith
from comp_std.checks import expect_extents, expect_indices, expect_types
from comp_std.inference import GivesElement, GivesIndex
from comp_std.integers import wrap

tensor = Dialect("tensor", "Making tensors, and reading their elements and extents.")
tensor.make_constant = arith.constant


@tensor.op("empty", pure=True)
class Empty(Op):
    """A tensor with undefined contents, given one extent per `?`."""

    extents: Operands[IndexType]
    result: Result[TensorType]
    syntax = "($extents) $attrs : type($result)"

    def verify(self) -> None:
        expect_extents(self, self.result.type, self.extents)


@tensor.op("from_elements", pure=True)
class FromElements(Op):
    """A tensor of static shape made of scalars, in row-major order."""

    elements: Operands[Any]
    result: Result[TensorType]
    syntax = "$elements $attrs : type($result)"

    def verify(self) -> None:
        type = self.result.type
        if not type.is_static or type.size != len(self.elements):
            raise self.error(f"cannot fill {type} with {len(self.elements)} elements")
        expect_types(self, "elements", self.elements, [type.element] * type.size)

    def fold(self) -> Value | None:
        inner = self.operands[0].owner if len(self.operands) == 1 else None
        return inner.source if isinstance(inner, Extract) and inner.source.type is self.result.type else None


@tensor.op("extract", pure=True)
class Extract(GivesElement):
    """One element."""

    source: Operand[TensorType]
    indices: Operands[IndexType]
    result: Result[Any]
    syntax = "$source[$indices] $attrs : type($source)"

    def verify(self) -> None:
        expect_indices(self, self.source.type, self.indices)
        self.expect_result(self.source.type.element)

    def fold(self) -> Any:
        source, element, flat = self.source, self.result.type, 0
        for position, extent in zip(map(arith.integer_of, self.indices), source.type.shape, strict=True):
            if position is None or not 0 <= position < extent:
                return None
            flat = flat * extent + position
        if isinstance(source.owner, FromElements):
            return source.owner.operands[flat]
        known = constant_of(source)
        if not isinstance(known, DenseAttr) or isinstance(element, FloatType):
            return None
        signless = element is index or (isinstance(element, IntegerType) and not element.sign)
        return wrap(int(known.array.flat[flat]), element.width) if signless else None


@tensor.op("dim", pure=True)
class Dim(GivesIndex):
    """The extent of one dimension."""

    source: Operand[TensorType | UnrankedTensorType]
    index: Operand[IndexType]
    result: Result[IndexType]
    syntax = "$source, $index $attrs : type($source)"

    def verify(self) -> None:
        type, position = self.source.type, arith.integer_of(self.index)
        if isinstance(type, TensorType) and position is not None and not 0 <= position < type.rank:
            raise self.error(f"asks for dimension {position} of {type}")

    def fold(self) -> Any:
        type, position = self.source.type, arith.integer_of(self.index)
        if not isinstance(type, TensorType) or position is None or not 0 <= position < type.rank:
            return None
        if type.shape[position] != DYNAMIC:
            return type.shape[position]
        maker = self.source.owner
        return maker.extents[type.shape[:position].count(DYNAMIC)] if isinstance(maker, (Empty, Reshape)) else None


@tensor.op("reshape", pure=True)
class Reshape(Op):
    """The same elements in another shape, given one extent per `?` of the result. It never copies."""

    source: Operand[TensorType]
    extents: Operands[IndexType]
    result: Result[TensorType]
    syntax = "$source($extents) $attrs : type($source) to type($result)"

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        expect_extents(self, result, self.extents)
        if source.element is not result.element or (
            source.is_static and result.is_static and source.size != result.size
        ):
            raise self.error(f"cannot turn {source} into {result}")

    def fold(self) -> Value | None:
        return self.source if self.source.type is self.result.type and len(self.operands) == 1 else None


class Alias(Op):
    source: Operand[TensorType | UnrankedTensorType]
    result: Result[TensorType | UnrankedTensorType]
    syntax = "$source $attrs : type($source) to type($result)"

    def fold(self) -> Value | None:
        source, type = self.source, self.result.type
        if source.type is not type and source.owner.__class__ is self.__class__:
            source = source.owner.operands[0]  # type: ignore[union-attr]
        return source if source.type is type else None


@tensor.op("cast", pure=True)
class Cast(Alias):
    """The same tensor, with more or less of its shape known."""

    def verify(self) -> None:
        source, result = self.source.type, self.result.type
        fits = source.element is result.element
        if isinstance(source, TensorType) and isinstance(result, TensorType):
            pairs = zip(source.shape, result.shape, strict=False)
            fits = fits and source.rank == result.rank and all(a == b or DYNAMIC in (a, b) for a, b in pairs)
        if not fits:
            raise self.error(f"cannot turn {source} into {result}")


@tensor.op("bitcast", pure=True)
class Bitcast(Alias):
    """The same bytes, read as elements of another type. It never copies."""
