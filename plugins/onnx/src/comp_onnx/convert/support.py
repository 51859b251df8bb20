"""The pass `onnx-verify-supported`."""

from __future__ import annotations

from typing import Any

from comp.context import Context
from comp.errors import Error
from comp.ir import Block, Op
from comp_onnx import schemas
from comp_onnx.dialect import Node, OtherType
from comp_onnx.keys import OPSET
from comp_onnx.operators import lowering
from comp_std import func


def graphs_in(module: Op) -> list[func.Func]:
    functions = [op for op in module.regions[0].entry.ops if isinstance(op, func.Func)]
    return [function for function in functions if OPSET in function.attrs and not function.is_declaration]


def run(module: Op, context: Context) -> None:
    for function in graphs_in(module):
        drop_unused(function.entry)
        _refuse_operators(function)
        for argument in function.entry.args:
            if isinstance(argument.type, OtherType):
                kind = argument.type.spelling or "value of no declared type"
                raise Error(
                    f"the input '{name_of(function, argument.index)}' is a {kind}, not a numeric tensor", function.loc
                )


def name_of(function: func.Func, position: int) -> str:
    return str(attributes_of(function, position).get(func.ARGUMENT_NAME, f"arg{position}"))


def attributes_of(function: func.Func, position: int) -> dict[str, Any]:
    return function.arg_attrs[position] if function.arg_attrs else {}


def drop_unused(block: Block) -> None:
    for op in reversed(block.ops[:-1]):
        if not any(result.uses for result in op.results):
            op.erase()
            continue
        for region in op.regions:
            drop_unused(region.entry)


def converts(operator: str, opset: int) -> bool:
    return lowering.find(operator, opset) is not None or getattr(schemas.find(operator, opset), "has_body", False)


def _refuse_operators(function: func.Func) -> None:
    opset = function.attrs[OPSET]
    refused: dict[str, list[Node]] = {}
    for op in function.walk():
        if isinstance(op, Node) and not converts(op.operator, opset):
            refused.setdefault(op.operator, []).append(op)
    if refused:
        notes = [(ops[0].loc, f"{name}{_more(len(ops) - 1)} {_reason(name, opset)}") for name, ops in refused.items()]
        raise Error(f"these operators are not supported: {', '.join(sorted(refused))}", function.loc, notes=notes)


def _more(count: int) -> str:
    return f", here and in {count} more node{'s' * (count > 1)}," if count else ""


def _reason(operator: str, opset: int) -> str:
    if operator.startswith("ai.onnx.ml."):
        return "is of ai.onnx.ml, the domain of classical machine learning"
    if operator.startswith(("String", "Regex")):
        return "works on strings"
    return "has no conversion" if "." in operator or schemas.find(operator, opset) else f"is not in opset {opset}"
