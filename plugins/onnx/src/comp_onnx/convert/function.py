"""The pass `onnx-to-stablehlo`: each function that holds a graph gets a new body."""

from __future__ import annotations

import json
from collections.abc import Iterator

from comp.context import Context
from comp.errors import Error
from comp.ir import Block, Builder, DictAttr, Op, TensorType, Value, element_type, verify
from comp_onnx.convert.graph import Converter
from comp_onnx.convert.support import attributes_of, graphs_in, name_of
from comp_onnx.convert.table import Held
from comp_onnx.dialect import OtherType
from comp_onnx.errors import ValuesNeeded
from comp_onnx.keys import DIMENSIONS, LENGTHS, OPSET
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor
from comp_std import func
from comp_std.checks import types_of
from comp_std.interface import Interface


def run(module: Op, context: Context) -> None:
    for function in graphs_in(module):
        _convert(function)
    verify(module)  # An inconsistent file may give a formula shapes that only StableHLO's own rules refuse.


def _convert(function: func.Func) -> None:
    graph = function.entry
    body = Block(types_of(graph.args))
    b = Builder(body, loc=function.loc)
    with t.building(b):
        outputs = Converter(function.attrs[OPSET]).run(graph, *_inputs(function, body.args))
        for position, (output, declared) in enumerate(zip(outputs, graph.terminator.operands, strict=True)):
            _check_output(position, output, declared)
        b.create(func.Return, [each.value for output in outputs for each in _tensors_in(output)])
    for op in graph.ops:
        op.erase()
    function.body.take()
    function.body.append(body)
    function.update_type()
    del function.attrs[OPSET]
    function.arg_attrs = function.res_attrs = None  # type: ignore[assignment]
    lengths = [None if isinstance(output, Tensor) else len(output or ()) for output in outputs]
    notes = DictAttr(Interface.of(function).notes, **{LENGTHS: json.dumps(lengths)})
    Interface.update(function, signature=function.function_type, notes=notes)


def _inputs(function: func.Func, arguments: list[Value]) -> Iterator[Tensor]:
    """Dimensions of one name get one extent, and a call checks that they have it."""
    named: dict[str, tuple[Extent, str]] = {}
    for argument in arguments:
        input = name_of(function, argument.index)
        if not isinstance(argument.type, TensorType):
            raise ValuesNeeded(f"the input '{input}' has no declared rank", function.loc)
        shape = list(Tensor(argument).shape)
        for dim, name in enumerate(attributes_of(function, argument.index).get(DIMENSIONS, ())[: len(shape)]):
            if name:
                extent, first = named.setdefault(name, (shape[dim], input))
                message = f"the dimension '{name}' is {{0}} in the input '{first}', but {{1}} in '{input}'"
                t.require_equal(extent, shape[dim], message)
                shape[dim] = shape[dim] if t.is_static([extent]) or t.is_static([shape[dim]]) else extent
        yield Tensor(argument, shape)


def _check_output(position: int, output: Held, declared: Value) -> None:
    """Declared shapes are often stale, and are not held against a file. Its element types are."""
    if not isinstance(output, Tensor) or isinstance(declared.type, OtherType):
        return
    if output.element is not element_type(declared.type):
        raise Error(f"output {position} is declared as {declared.type}, but holds {output.element}", declared.loc)


def _tensors_in(output: Held) -> list[Tensor]:
    return [output] if isinstance(output, Tensor) else output or []
