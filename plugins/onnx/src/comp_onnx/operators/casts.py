"""Changes of element type."""

from __future__ import annotations

import math
from typing import Any

import ml_dtypes

from comp.ir import DTYPES, ELEMENT_TYPES, FLOAT_TYPES, IntegerType, f32, f64
from comp_onnx.convert.table import choice, lowering
from comp_onnx.schemas import dtype_of
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor

_POWERS_OF_TWO = FLOAT_TYPES["f8E8M0FNU"]


def element_of(code: int) -> Any:
    """The element type that a number of `TensorProto.DataType` stands for."""
    return ELEMENT_TYPES[dtype_of(code)]


@lowering.op("Cast")
def cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return convert(x, element_of(to), saturate=saturate, round_mode=round_mode)


@lowering.op("CastLike")
def cast_like(x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return convert(x, like.element, saturate=saturate, round_mode=round_mode)


@lowering.op("BitCast")
def bit_cast(x: Tensor, *, to: int) -> Tensor:
    element = element_of(to)
    if x.is_a(t.BOOL) or element.width == 1:
        return x.to(element)
    if element.width != x.element.width:
        raise t.refuse(f"cannot see {x.element} as {element}, which has another width")
    return x.bitcast(element)


def convert(x: Tensor, element: Any, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    if element is x.element:
        return x
    if element is _POWERS_OF_TWO:
        return _power_of_two(x, saturate, round_mode)
    if isinstance(element, IntegerType):
        if 1 < element.width < 8 and x.is_a(t.FLOAT):  # Out of range it is undefined, and 0 in ONNX's reference.
            (low, high), wide = t.value_range(element), x.to(f32)
            x = t.where((wide > low - 1) & (wide < high + 1), wide, 0)
        return x.to(element)
    if element.width < 8 or (element.width == 8 and saturate):
        largest = float(ml_dtypes.finfo(DTYPES[element]).max)
        return t.clamp(x if x.element is f64 else x.to(f32), -largest, largest).to(element)
    return x.to(element)


def _power_of_two(x: Tensor, saturate: int, round_mode: str) -> Tensor:
    """Rounds by adding to the 52 bits of an f64's fraction, and keeping the exponent."""
    nudge = choice("round_mode", round_mode, {"down": 0, "nearest": 1 << 51, "up": (1 << 52) - 1})
    size = abs(x.to(f64))
    exponent = t.maximum(((size.bitcast(IntegerType(64)) + nudge) >> 52) - 1023, -127)
    invalid = t.is_nan(size) if saturate else ~(size < math.inf) | (exponent > 127)
    return t.where(invalid, 255, t.minimum(exponent, 127) + 127).to(IntegerType(8, "u")).bitcast(_POWERS_OF_TWO)
