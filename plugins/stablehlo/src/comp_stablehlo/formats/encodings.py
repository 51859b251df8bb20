"""How bytecode encodes each attribute and type of the builtin dialect and of VHLO, by its leading code."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from comp.ir import (
    DTYPES,
    DYNAMIC,
    UNIT,
    UNKNOWN,
    ComplexType,
    DenseArrayAttr,
    DenseAttr,
    DictAttr,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    Location,
    MemRefType,
    NoneType,
    NumberAttr,
    SymbolRef,
    TensorType,
    TupleType,
    UnrankedTensorType,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i64,
    index,
)
from comp.text.limits import MAX_ELEMENTS, MAX_RANK
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.formats.bytecode import Entry
from comp_stablehlo.formats.cursor import Damaged
from comp_stablehlo.formats.shardy import Spelt
from comp_stablehlo.formats.vhlo import SCALAR_TYPES, quantized

Decoder = Callable[[Entry], Any]
_DYNAMIC_EXTENT = -(1 << 63)


def _always(value: Any) -> Decoder:
    return lambda e: value


def _shape(e: Entry) -> tuple[int, ...]:
    extents = e.integers()
    if any(_DYNAMIC_EXTENT < extent < 0 for extent in extents):
        raise Damaged("it has a negative extent")
    if len(extents) > MAX_RANK or math.prod(extent for extent in extents if extent > 0) > MAX_ELEMENTS:
        raise Damaged(f"it has a type of over {MAX_RANK} dimensions or {MAX_ELEMENTS:,} elements")
    return tuple(max(extent, DYNAMIC) for extent in extents)


def _element(e: Entry) -> Any:
    return e.type(IntegerType | IndexType | FloatType | ComplexType | hlo.QuantizedType)


def _encoded_tensor(e: Entry) -> TensorType:
    encoding = e.attribute(hlo.Bounds)
    return TensorType(_shape(e), _element(e), encoding)


def _bits(e: Entry, type: Any) -> int:
    return (e.byte() if type.width <= 8 else e.signed()) % (1 << type.width)


def _float(e: Entry, type: Any = f64) -> float:
    return float(np.array(_bits(e, type), f"u{DTYPES[type].itemsize}").view(DTYPES[type]))


def _number(e: Entry) -> Any:
    type = e.type(IntegerType | IndexType | FloatType)
    if isinstance(type, FloatType):
        return _float(e) if type is f64 else NumberAttr(_float(e, type), type)
    value = _bits(e, type)
    if type is i1:
        return bool(value)
    if value >> (type.width - 1) and not getattr(type, "is_unsigned", False):
        value -= 1 << type.width
    return value if type is i64 else NumberAttr(value, type)


def _dense(e: Entry) -> DenseAttr:
    """One element stands for a splat. Booleans are bits or, from some writers, bytes."""
    type, data = e.type(TensorType), np.frombuffer(e.blob(), np.uint8)
    if not type.is_static:
        raise Damaged(f"it has a constant of the type {type}")
    if type.element is i1:
        if data.size == 1 and data[0] in (0, 0xFF):
            return DenseAttr(type, bool(data[0]))
        packed = data.size == (type.size + 7) // 8 != type.size
        return DenseAttr(type, np.unpackbits(data, count=type.size, bitorder="little") if packed else data != 0)
    if type.element.width < 8:
        data = data & ((1 << type.element.width) - 1)
    # A blob may start at any byte, and kernels need aligned elements.
    return DenseAttr(type, np.require(data.view(DTYPES[type.element]), requirements="A"))


def _dense_array(e: Entry) -> DenseArrayAttr:
    element, _ = e.type(IntegerType | FloatType), e.varint()
    return DenseArrayAttr(element, tuple(np.frombuffer(e.blob(), DTYPES[element]).tolist()))


def _array(e: Entry) -> tuple[Any, ...]:
    return e.many(e.attribute)


def _dictionary(e: Entry) -> DictAttr:
    """Without Shardy's hints, unless the file keeps them."""
    entries = e.many(lambda: (e.attribute(str), e.attribute()))
    kept = [(key, e.file.hint(key, value) if isinstance(value, Spelt) else value) for key, value in entries]
    return DictAttr(entry for entry in kept if entry[1] is not None)


def _function(e: Entry) -> FunctionType:
    return FunctionType(e.many(e.type), e.many(e.type))


def _file_location(file: str, numbers: tuple[int, ...]) -> Location:
    return Location(origin=":".join([file, *map(str, numbers[:2])]))


class NamedLocation(Location):
    """JAX names each argument by its path in the pytree, and each op by its primitive."""

    __slots__ = ("name",)

    def __init__(self, name: str, inner: Location) -> None:
        super().__init__(origin=inner.origin)
        self.name = name


def _first_known(locations: tuple[Location, ...]) -> Location:
    return next(filter(None, locations), UNKNOWN)


def _fused(e: Entry) -> Location:
    return _first_known(e.many(lambda: e.attribute(Location)))


def _enum(name: str) -> Decoder:
    return lambda e: hlo.EnumAttr("stablehlo", name, hlo.ENUMS[name][e.varint()])


def _quantized(e: Entry) -> hlo.QuantizedType:
    flags, storage, expressed = e.varint(), e.type(IntegerType), e.type(FloatType)
    return quantized(flags, storage, expressed, (_float(e),), (e.signed(),), None, e.signed(), e.signed())


def _quantized_per_axis(e: Entry) -> hlo.QuantizedType:
    flags, storage, expressed, axis = e.varint(), e.type(IntegerType), e.type(FloatType), e.varint()
    limits = e.signed(), e.signed()
    return quantized(flags, storage, expressed, e.many(lambda: _float(e)), e.integers(), axis, *limits)


def _integer_type(e: Entry) -> IntegerType:
    width, sign = divmod(e.varint(), 4)
    if not 1 <= width <= 64:
        raise Damaged(f"it has an integer of {width} bits")
    return IntegerType(width, ("", "s", "u")[sign])


_BUILTIN_ATTRIBUTES: dict[int, Decoder] = {
    0: _array,
    1: _dictionary,
    2: Entry.string,
    3: Entry.string,
    4: lambda e: SymbolRef(e.attribute(str)),
    5: lambda e: SymbolRef(e.attribute(str), e.many(lambda: e.attribute(SymbolRef).name)),
    6: Entry.type,
    7: _always(UNIT),
    8: _number,
    9: _number,
    10: lambda e: e.attribute(Location),  # A call site: the callee is the author's innermost line.
    11: lambda e: _file_location(e.attribute(str), (e.varint(), e.varint())),
    12: _fused,
    13: _fused,
    14: lambda e: NamedLocation(e.attribute(str), e.attribute(Location)),
    15: _always(UNKNOWN),
    17: _dense_array,
    18: _dense,
    22: lambda e: _file_location(e.attribute(str), e.many(e.varint)),
}
_BUILTIN_TYPES: dict[int, Decoder] = {
    0: _integer_type,
    1: _always(index),
    2: _function,
    **{code: _always(type) for code, type in enumerate((bf16, f16, f32, f64), 3)},
    9: lambda e: ComplexType(e.type(FloatType)),
    12: _always(NoneType()),
    13: lambda e: TensorType(_shape(e), _element(e)),
    14: _encoded_tensor,
    15: lambda e: TupleType(e.many(e.type)),
}
_VHLO_ATTRIBUTES: dict[int, Decoder] = {
    1: _array,
    2: lambda e: bool(e.varint()),
    3: _enum("comparison_direction"),
    4: _enum("comparison_type"),
    5: _enum("api_version"),
    6: _dictionary,
    7: _enum("fft_type"),
    8: _number,
    9: _number,
    10: lambda e: hlo.OutputOperandAlias(e.integers(), e.signed(), e.integers()),
    11: _enum("precision"),
    12: _enum("rng_algorithm"),
    13: _enum("rng_distribution"),
    14: Entry.string,
    15: _dense,
    16: _enum("transpose"),
    17: Entry.type,
    18: lambda e: hlo.Bounds(_shape(e)),
    19: _enum("result_accuracy_mode"),
    20: lambda e: hlo.ResultAccuracy(atol=_float(e), rtol=_float(e), ulps=e.signed(), mode=e.attribute(hlo.EnumAttr)),
    21: lambda e: hlo.SubAxis(e.signed(), e.signed()),
    22: lambda e: hlo.AxisRef(e.attribute(str), e.attribute(hlo.SubAxis) if e.varint() else None),
    23: lambda e: hlo.MeshAxesGroups(SymbolRef(m) if isinstance(m := e.attribute(), str) else m, e.attribute(tuple)),
    24: lambda e: hlo.MeshAxis(e.attribute(str), e.signed()),
    25: lambda e: hlo.Mesh(e.attribute(tuple), e.optional_attribute()),
}
_VHLO_TYPES: dict[int, Decoder] = {
    **{code: _always(type) for code, type in SCALAR_TYPES.values()},
    1: lambda e: ComplexType(e.type(FloatType)),
    8: _function,
    20: lambda e: TensorType(_shape(e), _element(e)),
    21: _encoded_tensor,
    23: lambda e: TupleType(e.many(e.type)),
    24: _quantized,
    25: lambda e: UnrankedTensorType(_element(e)),
    30: _quantized_per_axis,
    41: lambda e: MemRefType(_shape(e), _element(e)),
    42: lambda e: hlo.FutureType(e.many(e.type)),
}
DECODERS = {
    ("builtin", "attribute"): _BUILTIN_ATTRIBUTES,
    ("builtin", "type"): _BUILTIN_TYPES,
    ("vhlo", "attribute"): _VHLO_ATTRIBUTES,
    ("vhlo", "type"): _VHLO_TYPES,
    ("stablehlo", "type"): {0: _always(hlo.TOKEN)},  # Shardy's ops keep their types unversioned.
}
