"""MLIR's shape dialect, as exporters emit it: a shape is a tensor of extents, or a `!shape.shape`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import (
    Attr,
    Body,
    DenseAttr,
    Dialect,
    IntegerType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    TensorType,
    Type,
    Value,
    attr,
    codecs,
    i1,
    index,
)
from comp.text import Parser, Printer
from comp_std.checks import expect_types, types_of

shape = Dialect("shape", "Computations on shapes, and constraints between them.")


class _Named(Type):
    __slots__ = ()

    @classmethod
    def parse(cls, p: Parser) -> Type:
        return cls()

    def __str__(self) -> str:
        return f"!shape.{type(self).__name__.removesuffix('Type').lower()}"


@shape.type("witness")
class WitnessType(_Named):
    """Proof that a constraint has been checked."""

    __slots__ = ()


@shape.type("shape")
class ShapeType(_Named):
    """A list of extents."""

    __slots__ = ()


@shape.type("size")
class SizeType(_Named):
    """One extent."""

    __slots__ = ()


_EXTENTS = codecs.Codec(
    "a list of extents", codecs.I64_ARRAY.decode, lambda values: DenseAttr(TensorType([len(values)], index), values)
)


@shape.op("const_shape", pure=True)
class ConstShape(Op):
    """A static shape."""

    extents: Attr[tuple[int, ...]] = attr("shape", codec=_EXTENTS)
    result: Result[Any]
    syntax = "$attrs $extents : type($result)"


class Query(Op):
    operand: Operand[Any]
    result: Result[Any]
    syntax = "$operand $attrs : type($operand) -> type($result)"


class Lookup(Op):
    operand: Operand[Any]
    position: Operand[Any]
    result: Result[Any]
    syntax = "$operand, $position $attrs : type($operand), type($position) -> type($result)"


class Combination(Op):
    shapes: Operands[Any]
    result: Result[Any]
    syntax = "$shapes $attrs : type($shapes) -> type($result)"

    def verify(self) -> None:
        if not self.operands:
            raise self.error("needs an operand")


class Predicate(Combination):
    syntax = "$shapes $attrs : type($shapes)"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [i1 if cls.pure else WitnessType()]


ShapeOf = shape.derive(Query, "shape_of", "The shape of a tensor.", pure=True)
Rank = shape.derive(Query, "rank", "How many extents a shape has.", pure=True)
NumElements = shape.derive(Query, "num_elements", "The product of a shape's extents.", pure=True)
ToExtentTensor = shape.derive(Query, "to_extent_tensor", "A shape as a tensor of extents.", pure=True)
GetExtent = shape.derive(Lookup, "get_extent", "One extent of a shape.", pure=True)
Dim = shape.derive(Lookup, "dim", "One extent of a tensor.", pure=True)
Broadcast = shape.derive(Combination, "broadcast", "The shape that all broadcast to, as in NumPy.", pure=True)
AnyOf = shape.derive(Combination, "any", "One of several shapes that are known to be equal.", pure=True)
IsBroadcastable = shape.derive(Predicate, "is_broadcastable", "Whether the shapes broadcast together.", pure=True)
ShapeEq = shape.derive(Predicate, "shape_eq", "Whether the shapes are equal.", pure=True)
CstrBroadcastable = shape.derive(Predicate, "cstr_broadcastable", "Requires that the shapes broadcast together.")
CstrEq = shape.derive(Predicate, "cstr_eq", "Requires that the shapes are equal.")


class Witnessing(Op):
    result: Result[WitnessType]

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return [WitnessType()]


@shape.op("cstr_require")
class CstrRequire(Witnessing):
    """Requires that a condition holds."""

    condition: Operand[IntegerType]
    message: Attr[str] = attr("msg")
    syntax = "$condition, $message $attrs"


@shape.op("const_witness")
class ConstWitness(Witnessing):
    """A constraint whose outcome is known."""

    passing: Attr[bool]
    syntax = "$passing $attrs"


@shape.op("assuming_all", pure=True)
class AssumingAll(Witnessing):
    """A witness of all the given constraints."""

    witnesses: Operands[WitnessType]
    syntax = "$witnesses $attrs"


@shape.op("assuming_yield", terminator=True)
class AssumingYield(Op):
    """Ends a `shape.assuming` with its results."""

    values: Operands[Any]
    syntax = "$attrs {{$values : type($values)}}"


@shape.op("assuming", pure=True)
class Assuming(Op):
    """Runs its region, which may rely on a constraint."""

    witness: Operand[WitnessType]
    outputs: Results[Any]
    body: Body

    @classmethod
    def parse(cls, p: Parser) -> Op:
        witness, types = p.operand(), p.result_types() if p.accept("->") else []
        body = p.region(())
        if len(body.blocks) == 1 and not isinstance(body.entry.last, AssumingYield):
            body.entry.insert(AssumingYield(loc=p.loc))
        return cls([witness], types, p.attrs(cls), [body])

    def print(self, p: Printer) -> str:
        return f" {p.value(self.witness)} -> ({p.types(self.results)}) {p.region(self.body)}{p.attrs(self)}"

    def verify(self) -> None:
        if len(self.body.blocks) != 1 or self.body.entry.args or not isinstance(self.body.entry.last, AssumingYield):
            raise self.error("needs one block, without arguments, that ends with shape.assuming_yield")
        expect_types(self, "yielded values", self.body.entry.terminator.operands, types_of(self.results))
