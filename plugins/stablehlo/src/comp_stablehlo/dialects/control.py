"""Control flow, tuples and tokens."""

from __future__ import annotations

from typing import Any

from comp.ir import Attr, Bodies, Body, Operand, Operands, Result, Results, TensorType, TupleType, attr, codecs, i1, i32
from comp_stablehlo.dialects import syntax
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, HloOp, Types, types_of
from comp_stablehlo.dialects.types import TOKEN, TokenType, scalar, stablehlo


class Structural(HloOp):
    """Passes values on without reading their elements."""

    __slots__ = ()
    traits = frozenset({"pure"})
    kinds = ANY_OR_PER_AXIS


@stablehlo.op("return", terminator=True)
class Return(Structural):
    """Ends a region of a StableHLO op, or a function."""

    values: Operands[Any]
    syntax = "$values $attrs {{: type($values)}}"

    def verify(self) -> None:
        """The op that owns the region checks what it returns."""


class Branching(Structural):
    __slots__ = ()
    outputs: Results[Any]

    def check(self) -> None:
        self.require(self.regions, "needs at least one branch")
        for position, region in enumerate(self.regions):
            self.need_signature(f"branch {position}", region, [], types_of(self.results))


@stablehlo.op("if")
class If(Branching):
    """The results of one of two branches."""

    pred: Operand[TensorType]
    true_branch: Body
    false_branch: Body

    def check(self) -> None:
        self.require(self.pred.type is scalar(i1), "needs a condition of the type tensor<i1>, got {}", self.pred.type)
        super().check()


@stablehlo.op("case")
class Case(Branching):
    """The results of branch number `index`, or of the last one if there is none such."""

    index: Operand[TensorType]
    branches: Bodies

    def check(self) -> None:
        self.require(self.index.type is scalar(i32), "needs an index of the type tensor<i32>, got {}", self.index.type)
        super().check()


@stablehlo.op("while")
class While(syntax.WhileSyntax, Structural):
    """Passes the values through `body` for as long as `cond` holds."""

    inputs: Operands[Any]
    cond: Body
    body: Body
    outputs: Results[Any]

    def infer(self) -> Types:
        return types_of(self.inputs)

    def check(self) -> None:
        carried = types_of(self.inputs)
        self.need_signature("condition", self.cond, carried, [scalar(i1)])
        self.need_signature("body", self.body, carried, carried)


@stablehlo.op("optimization_barrier")
class OptimizationBarrier(syntax.BarrierSyntax, Structural):
    """The inputs themselves; nothing is moved or simplified across it."""

    inputs: Operands[TensorType | TokenType]
    outputs: Results[TensorType | TokenType]

    def infer(self) -> Types:
        return types_of(self.inputs)


@stablehlo.op("tuple")
class Tuple(syntax.TupleSyntax, Structural):
    """Packs values in one."""

    inputs: Operands[Any]
    result: Result[TupleType]

    def infer(self) -> Types:
        return [TupleType(types_of(self.inputs))]


@stablehlo.op("get_tuple_element")
class GetTupleElement(Structural):
    """One value of a tuple."""

    operand: Operand[TupleType]
    index: Attr[int] = attr(codec=codecs.I32)
    result: Result[Any]
    syntax = "$operand[$index] $attrs : $signature"

    def infer(self) -> Types:
        elements = self.operand.type.elements
        self.require(0 <= self.index < len(elements), "index {} is out of range for {}", self.index, self.operand.type)
        return [elements[self.index]]


@stablehlo.op("after_all")
class AfterAll(Structural):
    """A token that comes after all of the inputs."""

    inputs: Operands[TokenType]
    result: Result[TokenType]
    syntax = "$inputs $attrs : $type"

    def infer(self) -> Types:
        return [TOKEN]


@stablehlo.op("create_token")
class CreateToken(Structural):
    """A token that waits for nothing."""

    result: Result[TokenType]
    syntax = "$attrs : $type"

    def infer(self) -> Types:
        return [TOKEN]
