"""MHLO, XLA's own dialect, from which StableHLO split off.

What the two share is read as StableHLO at once. Only the ops that are XLA's alone are declared here.
"""

from __future__ import annotations

from dataclasses import astuple
from types import SimpleNamespace
from typing import Any

from comp.ir import Attr, Body, Dialect, Operand, Operands, Result, Results, TensorType, attr
from comp.text import Parser
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.dialects.base import HloOp, Types

mhlo = Dialect("mhlo", "XLA's own ops. Those that StableHLO has too are read as StableHLO's.")


def _ragged_numbers(p: Parser) -> chlo.RaggedDotNumbers:
    p.expect("<", "dot_dimension_numbers", "=")
    p.accept("#mhlo.dot")
    dot, ragged = hlo.DotNumbers.parse(p), {}
    while p.accept(","):
        name = p.keyword("lhs_ragged_dimensions", "rhs_group_dimensions")
        p.expect("=")
        ragged[name] = p.integers()
    p.expect(">")
    return chlo.RaggedDotNumbers(*astuple(dot), **ragged)  # type: ignore[misc]


mhlo.ops |= hlo.stablehlo.ops | {"ragged_dot": chlo.RaggedDot, "scan": chlo.Scan}
mhlo.types |= hlo.stablehlo.types
mhlo.attributes |= hlo.stablehlo.attributes | {"ragged_dot": SimpleNamespace(parse=_ragged_numbers)}


def _function(plain: Any) -> Any:
    base, name = hlo.Binary if issubclass(plain, hlo.Binary) else hlo.Unary, plain.op_name.partition(".")[2]
    return mhlo.derive(base, name, f"`{plain.op_name}`.", {"plain": plain, "kinds": plain.kinds})


FUNCTIONS = [
    _function(plain)
    for plain in (chlo.Acos, chlo.Acosh, chlo.Asin, chlo.Asinh, chlo.Atanh, chlo.Cosh, chlo.Sinh, chlo.Erf, chlo.Mulhi)
]


class Identity(HloOp):
    """Its result is its operand."""

    __slots__ = ()
    traits = frozenset({"pure"})
    operand: Operand[Any]
    result: Result[Any]

    def infer(self) -> Types:
        return [self.operand.type]


Copy = mhlo.derive(Identity, "copy", "The operand.", {"syntax": "$operand $attrs : $type"})
Domain = mhlo.derive(Identity, "domain", "The operand, at the border of a sharding.")


@mhlo.op("add_dependency")
class AddDependency(Identity):
    """The operand, once the token is ready."""

    token: Operand[hlo.TokenType]
    syntax = "$operand, $token $attrs : $signature"


@mhlo.op("trace")
class Trace(HloOp):
    """Does nothing."""

    operand: Operand[TensorType]
    tag: Attr[str]
    syntax = "$operand, $tag $attrs : type($operand)"


@mhlo.op("bitcast", pure=True)
class Bitcast(HloOp):
    """The same memory in another shape. A layout lists dimensions from the innermost out; the default is row-major."""

    operand: Operand[TensorType]
    source_layout: Attr[hlo.Dims | None]
    result_layout: Attr[hlo.Dims | None]
    result: Result[TensorType]
    syntax = "$operand $attrs : $signature"

    def check(self) -> None:
        source, target = self.operand.type, self.result.type
        self.need_same_element(self.operand, self.result)
        fits = source.is_static and target.is_static and source.size == target.size
        self.require(fits, "cannot see {} as {}", source, target)
        for layout, type in ((self.source_layout, source), (self.result_layout, target)):
            fits = layout is None or sorted(layout) == list(range(type.rank))
            self.require(fits, "cannot give {} the layout {}", type, layout)


@mhlo.op("fusion", pure=True)
class Fusion(HloOp):
    """What the body makes of the inputs."""

    inputs: Operands[Any]
    body: Body
    outputs: Results[Any]

    def check(self) -> None:
        self.need_signature("body", self.body, hlo.types_of(self.inputs), hlo.types_of(self.outputs))


@mhlo.op("topk")
class TopK(chlo.TopK):
    """The `k` largest or smallest elements along the last dimension, and their indices."""

    largest: Attr[bool] = attr(default=True)
    syntax = (
        "($operand, k = $k {{, largest = $largest}} {{, is_stable = $is_stable}}) $attrs"
        " : type($operand) -> (type($values), type($indices))"
    )
