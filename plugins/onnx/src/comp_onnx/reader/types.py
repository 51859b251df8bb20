"""The types that a file declares."""

from __future__ import annotations

from typing import Any

import onnx

from comp.ir import DYNAMIC, ELEMENT_TYPES, TensorType, Type, UnrankedTensorType
from comp_onnx.dialect import OtherType
from comp_onnx.schemas import DTYPES

_PLACEHOLDERS = ("?", "None", "-1", "*")  # Some exporters call every open dimension so.


def text(field: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="replace")


def type_of(declared: onnx.TypeProto) -> Type:
    """An optional tensor is taken as a tensor: a call must give it."""
    tensor = _tensor_in(declared)
    if tensor.elem_type not in DTYPES:
        return OtherType(spelling(declared))
    element = ELEMENT_TYPES[DTYPES[tensor.elem_type]]
    if not tensor.HasField("shape"):
        return UnrankedTensorType(element)
    return TensorType([dim.dim_value if _is_static(dim) else DYNAMIC for dim in tensor.shape.dim], element)


def dimension_names(declared: onnx.TypeProto) -> tuple[str, ...]:
    names = (text(dim.dim_param) for dim in _tensor_in(declared).shape.dim)
    return tuple("" if name in _PLACEHOLDERS else name for name in names)


def describe(value: onnx.ValueInfoProto) -> dict[str, Any]:
    """The fields of ONNX Runtime's `NodeArg`."""
    dims = _tensor_in(value.type).shape.dim
    shape = [dim.dim_value if _is_static(dim) else text(dim.dim_param) or None for dim in dims]
    return {"name": text(value.name), "type": spelling(value.type), "shape": shape}


def spelling(declared: onnx.TypeProto) -> str:
    """As the schemas write it, such as `seq(tensor(float))`. It is empty where the file says nothing."""
    match declared.WhichOneof("value"):
        case "tensor_type" if declared.tensor_type.elem_type:
            return f"tensor({_element_name(declared.tensor_type.elem_type)})"
        case "sequence_type":
            return f"seq({spelling(declared.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({spelling(declared.optional_type.elem_type)})"
        case "map_type":
            return f"map({_element_name(declared.map_type.key_type)},{spelling(declared.map_type.value_type)})"
        case "tensor_type" | None:
            return ""
        case other:
            return str(other).removesuffix("_type")


def _element_name(code: int) -> str:
    known = code in onnx.TensorProto.DataType.values()
    return onnx.TensorProto.DataType.Name(code).lower() if known else str(code)


def _tensor_in(declared: onnx.TypeProto) -> Any:
    return (declared.optional_type.elem_type if declared.HasField("optional_type") else declared).tensor_type


def _is_static(dim: Any) -> bool:
    return bool(dim.HasField("dim_value") and dim.dim_value >= 0)
