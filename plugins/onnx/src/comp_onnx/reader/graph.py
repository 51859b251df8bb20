"""Reads nodes as ops, and resolves the names of their values."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import onnx
from onnx import AttributeProto

from comp.errors import Error
from comp.ir import Block, Builder, DenseAttr, Location, NoneType, Op, Region, Type, Value
from comp_onnx.dialect import OPERATOR_NAME, UNDECLARED, Absent, Yield, named_constant, operator_class
from comp_onnx.reader.tensors import Weights
from comp_onnx.reader.types import spelling, text, type_of

Attributes = Mapping[str, AttributeProto]

_MOST_LITERAL_ELEMENTS = 16
_GRAPH = AttributeProto.GRAPH


class GraphReader:
    """`place` starts each location. In a function's body, `given` has the attributes of its call."""

    def __init__(self, place: str, weights: Weights, given: Attributes | None = None) -> None:
        self.place = place
        self.weights = weights
        self.given = given or {}
        self.names: ChainMap[str, Value] = ChainMap()

    def initializers(self, graph: onnx.GraphProto) -> dict[str, Any]:
        dense = {tensor.name: self.weights.read(tensor) for tensor in graph.initializer}
        return dense | {tensor.values.name: self.weights.read(tensor) for tensor in graph.sparse_initializer}

    def read(self, graph: Any, block: Block, arguments: Sequence[str], constants: Mapping[str, Any]) -> list[Value]:
        """Fills a block from a graph or a function, and gives its outputs."""
        self.names = self.names.new_child()
        b = Builder(block, loc=Location(origin=self.place))
        for name, argument in zip(arguments, block.args, strict=True):
            self._define(name, argument, b.loc)
        for name, value in constants.items():
            b.loc = Location(origin=f"{self.place}, initializer '{text(name)}'")
            type = value.type if isinstance(value, DenseAttr) else UNDECLARED
            self._define(name, named_constant(b, text(name), value, type), b.loc)
        described = [each for each in (*graph.value_info, *graph.output) if isinstance(each, onnx.ValueInfoProto)]
        declared = {each.name: type_of(each.type) for each in described}
        literals: dict[Hashable, Value] = {}  # Exporters repeat a few small constants thousands of times.
        for number, node in self._in_order(graph.node):
            b.loc, key = self._location(node, number), _literal_key(node, declared)
            if key in literals:
                self._define(node.output[0], literals[key], b.loc)
            elif key:
                literals[key] = self._node(node, b, declared).results[0]
            else:
                self._node(node, b, declared)
        end = Location(origin=self.place)
        outputs = [self._value(getattr(each, "name", each), end, "the output") for each in graph.output]
        self.names = self.names.parents
        return outputs

    def _location(self, node: onnx.NodeProto, number: int) -> Location:
        return Location(origin=f"{self.place}, node {repr(text(node.name)) if node.name else number}")

    def _define(self, name: str, value: Value, loc: Location) -> None:
        if name in self.names.maps[0]:
            raise Error(f"the name '{text(name)}' is defined twice", loc)
        if name:
            self.names[name] = value

    def _value(self, name: str, loc: Location, role: str) -> Value:
        try:
            return self.names[name]
        except KeyError:
            raise Error(f"{role} '{text(name)}' is not defined", loc) from None

    def _in_order(self, nodes: Sequence[onnx.NodeProto]) -> Iterator[tuple[int, onnx.NodeProto]]:
        """Each node after those that it reads. Files should be so, but some optimisers leave them otherwise."""
        nodes = list(nodes)
        producers = {name: number for number, node in enumerate(nodes) for name in node.output if name}
        done: dict[int, bool] = {}
        work = list(range(len(nodes)))[::-1]
        while work:
            number = work.pop()
            if done.get(number):
                continue
            sources = [producers[name] for name in _read_by(nodes[number]) if name in producers]
            early = [source for source in sources if not done.get(source)]
            if not early:
                done[number] = True
                yield number, nodes[number]
            elif number in done:
                raise Error("the node depends on its own output", self._location(nodes[number], number))
            else:
                done[number] = False
                work += [number, *early]

    def _node(self, node: onnx.NodeProto, b: Builder, declared: Mapping[str, Type]) -> Op:
        name = text(node.op_type) if node.domain in ("", "ai.onnx") else f"{text(node.domain)}.{text(node.op_type)}"
        if not OPERATOR_NAME.fullmatch(name.replace("-", "_")) or name in ("absent", "yield"):
            raise Error(f"{name!r} is not the name of an operator", b.loc)
        inputs = [
            self._value(each, b.loc, "the input") if each else b.emit(Absent, type=NoneType())
            for each in _without_trailing_gaps(node.input)
        ]
        attrs, regions = self._attributes(node, b.loc)
        outputs = list(node.output)
        types = [declared.get(each, UNDECLARED) for each in outputs]
        op = b.insert(operator_class(name.replace("-", "_"))(inputs, types, attrs, regions, loc=b.loc))
        for output, result in zip(outputs, op.results, strict=True):
            self._define(output, result, b.loc)
        return op

    def _attributes(self, node: onnx.NodeProto, loc: Location) -> tuple[dict[str, Any], list[Region]]:
        attrs: dict[str, Any] = {}
        graphs: dict[str, Region] = {}
        for attribute in node.attribute:
            name, reference = text(attribute.name), attribute.ref_attr_name
            if name.startswith("__") or (reference and reference not in self.given):
                continue
            attribute = self.given[reference] if reference else attribute
            if attribute.type == _GRAPH:
                graphs[name] = self._subgraph(attribute.g, loc)
            else:
                attrs[name] = self._attribute(attribute, loc)
        return attrs | ({"graphs": tuple(graphs)} if graphs else {}), list(graphs.values())

    def _attribute(self, attribute: AttributeProto, loc: Location) -> Any:
        try:
            value = onnx.helper.get_attribute_value(attribute)
        except ValueError:
            value = None
        items = [self._item(item) for item in (value if isinstance(value, list) else [value])]
        if None in items:
            raise Error(f"the attribute '{text(attribute.name)}' is of a kind that no operator takes", loc)
        return tuple(items) if isinstance(value, list) else items[0]

    def _item(self, item: Any) -> Any:
        match item:
            case int() | float():
                return item
            case bytes():
                return text(item)
            case onnx.TensorProto() | onnx.SparseTensorProto():
                return self.weights.read(item)
            case onnx.TypeProto():
                return spelling(item)
        return None

    def _subgraph(self, graph: onnx.GraphProto, loc: Location) -> Region:
        constants = self.initializers(graph)
        inputs = [each for each in graph.input if each.name not in constants]
        block = Block([type_of(each.type) for each in inputs])
        outputs = self.read(graph, block, [each.name for each in inputs], constants)
        Builder(block, loc=loc).create(Yield, outputs)
        return Region([block])


def _literal_key(node: onnx.NodeProto, declared: Mapping[str, Type]) -> Hashable:
    """Equal for equal `Constant` nodes that are small, and None for any other node."""
    if node.op_type != "Constant" or node.domain or node.input or not len(node.attribute) == len(node.output) == 1:
        return None
    (attribute,) = node.attribute
    is_small = math.prod(attribute.t.dims) <= _MOST_LITERAL_ELEMENTS
    return (attribute.SerializeToString(), declared.get(node.output[0])) if is_small else None


def _without_trailing_gaps(names: Sequence[str]) -> list[str]:
    kept = list(names)
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _read_by(node: onnx.NodeProto) -> list[str]:
    """The names that a node and its subgraphs take from outside."""
    names = list(node.input)
    for graph in [attribute.g for attribute in node.attribute if attribute.type == _GRAPH]:
        own = {each.name for each in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        read = [*(name for inner in graph.node for name in _read_by(inner)), *(each.name for each in graph.output)]
        names += [name for name in read if name not in own]
    return names
