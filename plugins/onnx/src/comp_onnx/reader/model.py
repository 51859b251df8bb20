"""Reads a model file as a module whose `main` is its graph."""

from __future__ import annotations

import json
from typing import Any

import onnx
import onnx.inliner
import onnx.version_converter
from google.protobuf.message import DecodeError

from comp.errors import Error
from comp.ir import Builder, DenseAttr, DictAttr, Location, Module
from comp_onnx.keys import DEFAULT, DESCRIPTION, DIMENSIONS, OPSET
from comp_onnx.reader.graph import GraphReader
from comp_onnx.reader.tensors import Weights
from comp_onnx.reader.types import describe, dimension_names, text, type_of
from comp_onnx.schemas import NEWEST_OPSET
from comp_std import func
from comp_std.interface import Interface

OLDEST_OPSET = 7  # Older files go through the version converter.


def read(data: bytes, filename: str) -> Module:
    model, loc = _load(data, filename), Location(origin=filename)
    graph, module = model.graph, Module.empty(loc=loc)
    reader = GraphReader(filename, Weights(filename))
    initializers = reader.initializers(graph)
    # Before IR version 4, every initializer had to be listed among the inputs.
    inputs = [each for each in graph.input if model.ir_version >= 4 or each.name not in initializers]
    defaults = {each.name: initializers.pop(each.name) for each in inputs if each.name in initializers}

    types = [defaults[each.name].type if _is_bare(each, defaults) else type_of(each.type) for each in inputs]
    main = func.Func.build(Builder(module.body.entry, loc=loc), "main", types)
    main.attrs[OPSET] = opset_in(model)
    main.arg_attrs = tuple(_argument_attributes(each, defaults.get(each.name)) for each in inputs)
    results = reader.read(graph, main.entry, [each.name for each in inputs], initializers)
    Builder(main.entry, loc=loc).create(func.Return, results)
    main.update_type()
    Interface.update(main, result_names=tuple(text(each.name) for each in model.graph.output))
    Interface.update(main, notes=DictAttr({DESCRIPTION: json.dumps(_description(model, inputs, defaults))}))
    return module


def opset_in(holder: onnx.ModelProto | onnx.FunctionProto) -> int:
    versions = [each.version for each in holder.opset_import if each.domain in ("", "ai.onnx")]
    return max(versions, default=NEWEST_OPSET)


def _load(data: bytes, filename: str) -> onnx.ModelProto:
    """The model, with no local function, in an opset that converts."""
    hint = "if it was downloaded, it may have been cut short"
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        raise Error(f"{filename} starts as an ONNX model, but is truncated or damaged", hint=hint) from None
    for part, present in (("graph", model.HasField("graph")), ("opset", model.opset_import or model.ir_version < 3)):
        if not present:
            raise Error(f"{filename} starts as an ONNX model, but has no {part}", hint=hint)
    if not model.opset_import:
        model.opset_import.add(version=1)
    opset = opset_in(model)
    if opset > NEWEST_OPSET:
        message = f"{filename} is in opset {opset}, and onnx {onnx.__version__} knows those up to {NEWEST_OPSET}"
        raise Error(message, hint="pip install --upgrade onnx")
    try:
        if model.functions:
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        if opset < OLDEST_OPSET:
            model = onnx.version_converter.convert_version(model, OLDEST_OPSET)
    except Exception as cause:  # The package's C++ raises a class of its own for each kind of fault.
        action = "inline the functions of" if model.functions else f"upgrade from opset {opset}"
        raise Error(f"cannot {action} {filename}: {cause}") from None
    return model


def _is_bare(input: onnx.ValueInfoProto, defaults: dict[str, Any]) -> bool:
    return isinstance(defaults.get(input.name), DenseAttr) and not input.type.tensor_type.HasField("shape")


def _argument_attributes(input: onnx.ValueInfoProto, default: Any) -> DictAttr:
    names = dimension_names(input.type)
    optional = {DIMENSIONS: names if any(names) else None, DEFAULT: default}
    return DictAttr({func.ARGUMENT_NAME: text(input.name)} | {k: v for k, v in optional.items() if v is not None})


def _description(model: onnx.ModelProto, inputs: list[Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """What a session tells of the model. It is saved with the program, so that a cached one needs no parsing."""
    return {
        "inputs": [describe(each) for each in inputs if each.name not in defaults],
        "defaults": [describe(each) for each in inputs if each.name in defaults],
        "outputs": [describe(each) for each in model.graph.output],
        "metadata": {
            "producer_name": text(model.producer_name),
            "graph_name": text(model.graph.name),
            "graph_description": text(model.graph.doc_string),
            "domain": text(model.domain),
            "description": text(model.doc_string),
            "version": model.model_version,
            "custom_metadata_map": {text(each.key): text(each.value) for each in model.metadata_props},
        },
    }
