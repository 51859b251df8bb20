"""The function bodies by which the package onnx defines many operators in terms of others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import onnx
from onnx import helper
from onnx.shape_inference import InferenceError

from comp.errors import Error
from comp.ir import DTYPES, Block, Builder
from comp_onnx.convert.support import drop_unused
from comp_onnx.convert.table import NotConstant
from comp_onnx.dialect import UNDECLARED, Node, Yield
from comp_onnx.reader.graph import GraphReader
from comp_onnx.reader.model import opset_in
from comp_onnx.reader.tensors import Weights
from comp_onnx.schemas import Schema
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor


def expand(op: Node, schema: Schema, opset: int, inputs: Sequence[Any]) -> tuple[Block, int]:
    """The body for this node and these inputs, as a graph, and the opset that it is written in."""
    definition = schema.definition
    given = {name: each.default_value for name, each in definition.attributes.items() if each.default_value.type}
    for name, value in op.attrs.items():
        given[name] = helper.make_attribute(name, value, attr_type=int(definition.attributes[name].type))
    if definition.has_function:
        version = _nearest(definition.function_opset_versions, opset)
        data = definition.get_function_with_opset_version(version)
    else:
        version = _nearest(definition.context_dependent_function_opset_versions, opset)
        names = ["" if value is None else f"input{i}" for i, value in enumerate(inputs)]
        node = helper.make_node(op.operator, names, [f"output{result.index}" for result in op.results])
        node.attribute.extend(given.values())
        types = [_type_of(value).SerializeToString() for value in inputs]
        try:
            data = definition.get_context_dependent_function_with_opset_version(
                version, node.SerializeToString(), types
            )
        except (InferenceError, RuntimeError) as cause:
            raise Error(str(cause).removeprefix("[ShapeInferenceError] ")) from None
    body = onnx.FunctionProto.FromString(data)
    if not body.node:
        if not all(t.is_static(value.shape) for value in inputs if isinstance(value, Tensor)):
            raise NotConstant("needs to know more of its inputs' shapes when compiling")
        raise Error("has no definition for these inputs and attributes")
    defined = {*body.input, *(name for inner in body.node for name in inner.output)}
    while len(body.output) > len(op.results) or body.output[-1] not in defined:
        body.output.pop()
    block = Block([UNDECLARED] * len(body.input))
    outputs = GraphReader(f"{op.loc} ({op.operator})", Weights(""), given).read(body, block, body.input, {})
    Builder(block).create(Yield, outputs)
    drop_unused(block)
    return block, opset_in(body)


def _nearest(versions: Sequence[int], opset: int) -> int:
    return max((version for version in versions if version <= opset), default=min(versions))


def _type_of(value: Any) -> onnx.TypeProto:
    if not isinstance(value, Tensor):
        return onnx.TypeProto()
    shape = [extent if isinstance(extent, int) else None for extent in value.shape]
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(DTYPES[value.element]), shape)
