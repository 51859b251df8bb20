"""What the package onnx says of each operator, as checks of nodes and of the values that reach them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from onnx import TensorProto, defs, helper

from comp.errors import Error
from comp.ir import DenseAttr, NoneType, Op, Region

NEWEST_OPSET = defs.onnx_opset_version()

_Kind, _Option = defs.OpSchema.AttrType, defs.OpSchema.FormalParameterOption
# For each kind of attribute: what to call it, the class of its value, and that of the items of a list.
_ATTRIBUTES: dict[Any, tuple[str, Any, Any]] = {
    _Kind.INT: ("an integer", int, None),
    _Kind.FLOAT: ("a float", float, None),
    _Kind.STRING: ("a string", str, None),
    _Kind.INTS: ("a list of integers", tuple, int),
    _Kind.FLOATS: ("a list of floats", tuple, float),
    _Kind.STRINGS: ("a list of strings", tuple, str),
    _Kind.TENSOR: ("a tensor", (DenseAttr, tuple), None),
    _Kind.GRAPH: ("a graph", Region, None),
}

DTYPES: dict[int, np.dtype[Any]] = {
    code: helper.tensor_dtype_to_np_dtype(code) for code in helper.get_all_tensor_dtypes() if code != TensorProto.STRING
}
"""The numeric types, by their numbers in `TensorProto.DataType`."""
_SPELLINGS = {dtype: f"tensor({TensorProto.DataType.Name(code).lower()})" for code, dtype in DTYPES.items()}


def dtype_of(code: int) -> np.dtype[Any]:
    if code not in DTYPES:
        raise Error("does not support strings" if code == TensorProto.STRING else f"names the unknown type {code}")
    return DTYPES[code]


class Schema:
    """One version of an operator. Its fields are copies, since each read of the package's builds a new list."""

    def __init__(self, definition: defs.OpSchema) -> None:
        self.definition: Any = definition
        self.inputs = [(each.name, each.option, each.type_str, each.is_homogeneous) for each in definition.inputs]
        self.counts = {
            "inputs": (definition.min_input, definition.max_input),
            "outputs": (definition.min_output, definition.max_output),
        }
        self.attributes = {name: each.type for name, each in definition.attributes.items()}
        self.required = [name for name, each in definition.attributes.items() if each.required]
        self.allowed = {each.type_str: frozenset(each.types) for each in definition.inputs}

    @property
    def has_body(self) -> bool:
        return bool(self.definition.has_function or self.definition.has_context_dependent_function)

    def check_node(self, node: Any) -> None:
        for group, count in (("inputs", len(node.operands)), ("outputs", len(node.results))):
            least, most = self.counts[group]
            if not least <= count <= most:
                bound = least if least == most else f"at least {least}" if count < least else f"at most {most}"
                raise node.error(f"needs {bound} {group}, but has {count}")
        for position, value in enumerate(node.operands):
            name, option, *_ = self.inputs[min(position, len(self.inputs) - 1)]
            if option != _Option.Optional and isinstance(value.type, NoneType):
                raise node.error(f"needs its input '{name}'")
        attributes = node.attributes
        for name in self.required:
            if name not in attributes:
                raise node.error(f"needs the attribute '{name}'")
        for name, value in attributes.items():
            self._check_attribute(node, name, value)

    def _check_attribute(self, node: Op, name: str, value: Any) -> None:
        if name not in self.attributes:
            raise node.error(f"has no attribute '{name}' in version {self.definition.since_version}")
        expected, cls, item = _ATTRIBUTES.get(self.attributes[name], ("", object, None))
        if not isinstance(value, cls) or (item and not all(isinstance(each, item) for each in value)):
            raise node.error(f"needs {expected} for '{name}'")

    def check_types(self, inputs: Sequence[Any]) -> None:
        """Each input is a dtype, a list for a sequence, or None."""
        bound: dict[str, Any] = {}
        for position, value in enumerate(inputs):
            name, _, variable, homogeneous = self.inputs[min(position, len(self.inputs) - 1)]
            allowed = self.allowed[variable]
            if isinstance(value, list):
                if not any(spelling.startswith(("seq", "optional(seq")) for spelling in allowed):
                    raise Error(f"needs a tensor for '{name}', got a sequence")
            elif value is not None:
                spelling = _SPELLINGS[value]
                if spelling not in allowed and f"optional({spelling})" not in allowed:
                    raise Error(f"does not take a {spelling} for '{name}'")
                if homogeneous and bound.setdefault(variable, spelling) != spelling:
                    raise Error(f"needs a {bound[variable]} for '{name}', as for its other inputs, got a {spelling}")


@cache
def find(operator: str, opset: int) -> Schema | None:
    """None for another domain's operator, or one that this opset lacks."""
    opset = min(opset, NEWEST_OPSET)
    return Schema(defs.get_schema(operator, opset)) if defs.has(operator, opset) else None
