"""The dialect `onnx`. A graph is a function, a node is an op, and a node's subgraphs are its regions."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from comp.ir import Attr, Bodies, Builder, Dialect, NoneType, Op, Operands, Result, Results, Type, Value
from comp.text import Parser, Printer, format_attribute
from comp_onnx.keys import OPSET
from comp_onnx.plugin import require_package
from comp_std.func import WEIGHT_NAME

onnx = Dialect(
    "onnx",
    "ONNX graphs. Each operator is an op of its name, such as `onnx.Conv` or `onnx.com.microsoft.FastGelu`, with the "
    "operands and attributes of its schema. [ONNX](../guide/onnx.md) lists those that convert.",
)

OPERATOR_NAME = re.compile(r"(?:[A-Za-z_][A-Za-z0-9_]*\.)*[A-Za-z_][A-Za-z0-9_]*")


@onnx.type("value")
class OtherType(Type):
    """`!onnx.value<"seq(tensor(float))">` is no numeric tensor. Of a plain `!onnx.value` the file says nothing."""

    __slots__ = ("spelling",)
    spelling: str

    @classmethod
    def parse(cls, p: Parser) -> OtherType:
        return cls("".join(p.delimited("<", p.string, ">")) if p.peek("<") else "")

    def __str__(self) -> str:
        return f"!onnx.value<{format_attribute(self.spelling)}>" if self.spelling else "!onnx.value"


UNDECLARED = OtherType("")


@onnx.op("absent", pure=True)
class Absent(Op):
    """Stands for an optional input that is left out."""

    result: Result[NoneType]
    syntax = ": type($result)"


@onnx.op("yield", terminator=True)
class Yield(Op):
    """Ends a subgraph with its outputs."""

    values: Operands[Any]
    syntax = "{{$values : type($values)}}"

    def verify(self) -> None:
        if not isinstance(self.parent_op, Node):
            raise self.error("must end the subgraph of a node")


class Node(Op):
    """An application of an operator. `graphs` names the attribute that each region is."""

    inputs: Operands[Any]
    outputs: Results[Any]
    graphs: Attr[tuple[Any, ...]] = ()  # type: ignore[assignment]
    bodies: Bodies
    syntax = None

    @property
    def operator(self) -> str:
        """`Conv`, or with its domain `com.microsoft.FastGelu`."""
        return self.op_name.removeprefix("onnx.")

    @property
    def attributes(self) -> dict[str, Any]:
        """As the schema has them, with a region for each graph."""
        if not self.regions and WEIGHT_NAME not in self.attrs:
            return self.attrs
        plain = {name: value for name, value in self.attrs.items() if name not in ("graphs", WEIGHT_NAME)}
        return plain | dict(zip(self.graphs, self.regions, strict=True))

    @classmethod
    def parse(cls, p: Parser) -> Node:
        inputs = p.delimited("(", p.operand, ")")
        attrs = p.attrs(cls)
        regions = p.delimited("(", p.region, ")") if p.peek("(") else ()
        p.expect(":")
        return cls(inputs, p.signature(inputs), attrs, regions)

    def print(self, p: Printer) -> str:
        regions = f" ({', '.join(map(p.region, self.regions))})" if self.regions else ""
        return f"({p.values(self.operands)}){p.attrs(self)}{regions} : {p.signature(self)}"

    def verify(self) -> None:
        names = self.graphs
        if len(names) != len(self.regions) or not all(isinstance(name, str) for name in names):
            raise self.error(f"needs a name in 'graphs' for each of its {len(self.regions)} regions")
        if not all(len(body.blocks) == 1 and isinstance(body.entry.last, Yield) for body in self.regions):
            raise self.error("needs subgraphs of one block, which ends with onnx.yield")
        if schema := _schemas().find(self.operator, opset_of(self)):
            schema.check_node(self)


def opset_of(op: Op) -> int:
    holder: Op | None = op
    while holder is not None and not holder.isolated:
        holder = holder.parent_op
    version = holder.attrs.get(OPSET) if holder else None
    if type(version) is not int or version < 1:
        raise op.error(f"must be in a function whose '{OPSET}' is a positive integer")
    return version


@cache
def _schemas() -> Any:
    """The dialect loads without the package onnx, so that its reference can be printed anywhere."""
    require_package("the program holds ONNX operators")
    from comp_onnx import schemas

    return schemas


@cache
def operator_class(name: str) -> type[Node]:
    cls = onnx.derive(Node, name, f"The operator {name}.", pure=True)
    del onnx.ops[name]
    return cls


def named_constant(b: Builder, name: str, value: Any, type: Type) -> Value:
    """An initializer, which options can still name."""
    return b.emit(operator_class("Constant"), (), type=type, **{"value": value, WEIGHT_NAME: name})


class _OpenSet(dict[str, Any]):
    """A file may use any operator, so each name is an op. Its class is made when it is first met."""

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and OPERATOR_NAME.fullmatch(name) is not None

    def __missing__(self, name: str) -> type[Node]:
        return operator_class(name)


onnx.ops = _OpenSet(onnx.ops)
