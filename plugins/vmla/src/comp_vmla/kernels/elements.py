"""Element types: their kinds, their bits, and conversion between them."""

from functools import cache
from typing import Literal

import numpy as np

from comp.ir import float_limits, integer_limits
from comp_vmla.kernels.table import Array, DType

Kind = Literal["bool", "signed", "unsigned", "float", "complex"]


@cache
def kind_of(dtype: DType) -> Kind:
    prefixes: dict[str, Kind] = {"bool": "bool", "int": "signed", "uint": "unsigned", "complex": "complex"}
    return next((kind for prefix, kind in prefixes.items() if dtype.name.startswith(prefix)), "float")


def is_integer(dtype: DType) -> bool:
    return kind_of(dtype) in ("signed", "unsigned")


@cache
def width_of(dtype: DType) -> int:
    """The number of bits that carry the value, which for the smallest types is less than their byte."""
    match kind_of(dtype):
        case "bool":
            return 1
        case "float":
            return int(float_limits(dtype).bits)
        case "complex":
            return 8 * dtype.itemsize
    return int(integer_limits(dtype).bits)


@cache
def working_type(dtype: DType) -> DType:
    """The type to compute in: the type itself, unless it is one that NumPy only stores."""
    if kind_of(dtype) == "float" and dtype.itemsize < 4:
        return np.dtype(np.float32)
    if is_integer(dtype) and width_of(dtype) < 8:
        return np.dtype(np.int8 if kind_of(dtype) == "signed" else np.uint8)
    return dtype


def widen(x: Array) -> Array:
    return x.astype(working_type(x.dtype), copy=False)


def to_bits(x: Array) -> Array:
    """Each element's bits, as an unsigned integer of the same size."""
    bits = np.asarray(x).view(f"u{x.dtype.itemsize}")
    width = width_of(x.dtype)
    return bits if width >= 8 else np.asarray(bits & ((1 << width) - 1))


def from_bits(bits: Array, dtype: DType) -> Array:
    width = width_of(dtype)
    return np.asarray(bits if width >= 8 else bits & ((1 << width) - 1)).astype(f"u{dtype.itemsize}").view(dtype)


def cast(x: Array, dtype: DType) -> Array:
    """Convert as StableHLO does: integers wrap, floats round once, and floats saturate into integers."""
    x = np.asarray(x)
    if x.dtype == dtype:
        return x
    x, kind = widen(x), kind_of(dtype)
    if kind == "bool":
        return np.asarray(x.real != 0)
    if kind != "complex":
        x = x.real
    if is_integer(dtype) and x.dtype.kind == "f":
        x = _saturate(x, dtype)
    elif kind == "float" and dtype.itemsize < 4:
        x = _round_to_odd(x)
    return x.astype(working_type(dtype), copy=False).astype(dtype, copy=False)


def _saturate(x: Array, dtype: DType) -> Array:
    limits, integer = integer_limits(dtype), working_type(dtype).type
    low, high = x <= float(limits.min), x >= float(limits.max)
    inside = np.where(low | high | np.isnan(x), 0, x).astype(integer)
    return np.where(low, integer(limits.min), np.where(high, integer(limits.max), inside))


def _round_to_odd(x: Array) -> Array:
    """Round to float32 such that rounding again, to a narrower float, gives what rounding once would."""
    rounded = x.astype(np.float32)
    if x.dtype == np.float32 or x.dtype.itemsize < 4:
        return rounded
    exact = x if x.dtype.kind == "f" else x.astype(np.longdouble)
    inexact = np.isfinite(exact) & (rounded != exact)
    toward_zero = rounded.view(np.uint32) - (inexact & (np.abs(rounded) > np.abs(exact)))
    return np.asarray(toward_zero | inexact).view(np.float32)
