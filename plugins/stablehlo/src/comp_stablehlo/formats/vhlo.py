"""VHLO: StableHLO with a version in every name, so that files outlive changes to it.

Only its ops are kept until the upgrade. Its types and attributes are read as the ones that they stand for.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from comp.ir import (
    FLOAT_TYPES,
    Bodies,
    ComplexType,
    Dialect,
    DictAttr,
    FloatType,
    FunctionType,
    IntegerType,
    MemRefType,
    NoneType,
    Op,
    Operands,
    Results,
    SymbolRef,
    TensorType,
    TupleType,
    Type,
    UnrankedTensorType,
    i1,
    index,
)
from comp.text import Parser
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.formats.versions import ATTRIBUTES

vhlo = Dialect("vhlo", "Versioned StableHLO, as portable artifacts hold it.")


class Versioned(Op):
    """The StableHLO op that it becomes checks the rest."""

    __slots__ = ()
    inputs: Operands[Any]
    bodies: Bodies
    outputs: Results[Any]

    def verify(self) -> None:
        for key in ATTRIBUTES[self.op_name.removeprefix("vhlo.")]:
            if key not in self.attrs:
                raise self.error(f"needs the attribute '{key}'")


def _parse_function(cls: Any, p: Parser) -> Any:
    name, arguments = p.symbol(), p.delimited("(", p.argument, ")")
    p.expect("->")
    type = FunctionType([argument[1] for argument in arguments], p.result_types())
    body = p.region(arguments or None)
    return cls((), (), {"sym_name": name, "function_type": type} | p.attrs(cls), [body])


for _name in ATTRIBUTES:
    _members = {"parse": classmethod(_parse_function)} if _name == "func_v1" else {}
    _traits = {"isolated": _name == "func_v1", "terminator": _name == "return_v1"}
    vhlo.derive(Versioned, _name, "Version {2} of `{0}`.".format(*_name.rpartition("_v")), _members, **_traits)

_FLOAT_CODES = {
    "bf16": 2,
    "f16": 3,
    "f32": 4,
    "f64": 5,
    "f8E4M3FN": 6,
    "f8E5M2": 7,
    "f8E4M3FNUZ": 27,
    "f8E5M2FNUZ": 28,
    "f8E4M3B11FNUZ": 29,
    "f8E4M3": 35,
    "f8E3M4": 36,
    "f4E2M1FN": 37,
    "f6E2M3FN": 38,
    "f6E3M2FN": 39,
    "f8E8M0FNU": 40,
    "f8E5M3FNU": 43,
}
SCALAR_TYPES: dict[str, tuple[int, Type]] = {
    "bool": (0, i1),
    "index": (9, index),
    "token": (22, hlo.TOKEN),
    "none": (33, NoneType()),
    "tf31": (34, FloatType("tf32", 19)),  # VHLO misspells it.
    **{name: (code, FLOAT_TYPES[name]) for name, code in _FLOAT_CODES.items()},
    **{f"i{w}": (code, IntegerType(w)) for w, code in {2: 31, 4: 10, 8: 11, 16: 12, 32: 13, 64: 14}.items()},
    **{f"ui{w}": (code, IntegerType(w, "u")) for w, code in {2: 32, 4: 15, 8: 16, 16: 17, 32: 18, 64: 19}.items()},
}
"""The types without parameters, by their name in text: their code in bytecode, and what they stand for."""


def quantized(flags: int, storage: IntegerType, *parameters: Any) -> hlo.QuantizedType:
    """The low flag says whether the storage is signed. Raises `ValueError`."""
    return hlo.QuantizedType.checked(IntegerType(storage.width, "" if flags & 1 else "u"), *parameters)


def _angled(read: Callable[[Parser], Any]) -> Callable[[Parser], Any]:
    def parse(p: Parser) -> Any:
        p.expect("<")
        value = read(p)
        p.expect(">")
        return value

    return parse


def _of_kind(p: Parser, value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise p.error(f"expected a {kind.__name__} before this, found {value}")
    return value


def _after(p: Parser, separator: str, read: Callable[[], Any]) -> Any:
    p.expect(separator)
    return read()


def _function_type(p: Parser) -> FunctionType:
    def types() -> list[Any]:
        return [] if p.accept_all("(", ")") else p.types()

    inputs = _after(p, "(", types)
    p.expect(")")
    return FunctionType(inputs, _after(p, "->", types))


def _quantized_type(p: Parser, per_axis: bool) -> hlo.QuantizedType:
    storage, expressed = _of_kind(p, p.type(), IntegerType), _after(p, ":", p.type)
    if per_axis:
        axis, scales = _after(p, ",", p.integer), _after(p, ",", lambda: p.delimited("[", p.number, "]"))
        zero_points = _after(p, ",", p.integers)
    else:
        axis, scales, zero_points = None, [_after(p, ",", p.number)], (_after(p, ":", p.integer),)
    low, high, flags = (_after(p, separator, p.integer) for separator in ",:,")
    try:
        return quantized(flags, storage, expressed, tuple(map(float, scales)), zero_points, axis, low, high)
    except ValueError as problem:
        raise p.error(str(problem)) from None


def _dictionary(p: Parser) -> DictAttr:
    return DictAttr(p.delimited("{", lambda: (_of_kind(p, p.attribute(), str), _after(p, "=", p.attribute)), "}"))


def _mesh_axes(p: Parser) -> hlo.MeshAxesGroups:
    groups = hlo.MeshAxesGroups.parse(p)
    return hlo.MeshAxesGroups(SymbolRef(groups.mesh), groups.axes) if isinstance(groups.mesh, str) else groups


def _alias(p: Parser) -> hlo.OutputOperandAlias:
    p.expect("outputTupleIndices", "=")
    output = p.integers()
    p.expect(",", "operandIndex", "=")
    operand = p.integer()
    p.expect(",", "operandTupleIndices", "=")
    return hlo.OutputOperandAlias(output, operand, p.integers())


_TYPE_READERS: dict[str, Callable[[Parser], Any]] = {
    **{name: (lambda p, type=type: type) for name, (_, type) in SCALAR_TYPES.items()},
    "complex": _angled(lambda p: ComplexType(_of_kind(p, p.type(), FloatType))),
    "func": _angled(_function_type),
    "tensor": lambda p: p.shaped_type(TensorType, p.pos),
    "buffer": lambda p: p.shaped_type(MemRefType, p.pos),
    "unranked_tensor": _angled(lambda p: UnrankedTensorType(p.type())),
    "tuple": lambda p: TupleType(p.delimited("<", p.type, ">")),
    "future": hlo.FutureType.parse,
    "quant": _angled(lambda p: _quantized_type(p, per_axis=False)),
    "quant_per_axis": _angled(lambda p: _quantized_type(p, per_axis=True)),
}
_STRUCTS = (
    "type_extensions",
    "result_accuracy",
    "sub_axis_info",
    "axis_ref",
    "mesh_axis",
    "mesh",
)
_ATTRIBUTE_READERS: dict[str, Callable[[Parser], Any]] = {
    **dict.fromkeys(("array", "bool", "float", "integer", "string", "tensor", "type"), _angled(Parser.attribute)),
    **{name: hlo.stablehlo.attributes[name].parse for name in (*hlo.ENUMS, *_STRUCTS)},
    "dict": _angled(_dictionary),
    "output_operand_alias": _angled(_alias),
    "replica_group_mesh_axes": _mesh_axes,
}
vhlo.types |= {f"{name}_v1": SimpleNamespace(parse=parse) for name, parse in _TYPE_READERS.items()}
vhlo.attributes |= {f"{name}_v1": SimpleNamespace(parse=parse) for name, parse in _ATTRIBUTE_READERS.items()}
