"""The pass `stablehlo-to-storage-types`: quantized tensors become their integers, and tokens empty tensors.

An op that computes on quantized values dequantizes, computes and quantizes, as the specification defines it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from comp import conversion
from comp.context import Context
from comp.conversion import ConversionBuilder, ConversionTarget, TypeConverter, retype
from comp.ir import Builder, DenseAttr, Op, TensorType, Type, Value, i1, i32, i64
from comp.rewrite import PatternSet
from comp_shape.extents import extents
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import broadcast, constant, convert, full_like
from comp_stablehlo.prepare.scan import defined_values

_EMPTY = TensorType([0], i1)
_CONVERSIONS = (hlo.UniformQuantize, hlo.UniformDequantize)
# These never compute on elements themselves; those in _MOVING do not either, if all their values share one scale.
_OPAQUE = (hlo.Structural, hlo.BitcastConvert, hlo.GetDimensionSize, hlo.Composite)
_ALONG_AXES = (hlo.Transpose, hlo.Reshape, hlo.BroadcastInDim, hlo.DynamicReshape, hlo.DynamicBroadcastInDim)
_MOVING = (hlo.Movement, hlo.Concatenate, hlo.Select)


def _quantization(type: Type) -> hlo.QuantizedType | None:
    element = getattr(type, "element", None)
    return element if isinstance(element, hlo.QuantizedType) else None


def _storage(type: Any) -> Type | None:
    quantized = _quantization(type)
    return _EMPTY if type is hlo.TOKEN else type.with_element(quantized.storage) if quantized else None


STORAGE = TypeConverter(_storage)
_TARGET = ConversionTarget("storage types", legal_if={Op: STORAGE.is_legal_op})

patterns = PatternSet()
patterns.on(Op)(retype)


def run(root: Op, context: Context) -> None:
    if not all(map(STORAGE.is_legal, {value.type for value in defined_values(root.walk())})):
        conversion.convert(root, _TARGET, patterns, STORAGE)


@patterns.on(hlo.Infeed, hlo.Outfeed, hlo.Send, hlo.Recv)
def refuse_transfer(op: Op, b: Builder) -> None:
    raise op.error("is not supported: a program here has no host to exchange data with")


@patterns.on(hlo.AfterAll, hlo.CreateToken)
def token(op: Op, b: Builder) -> Value:
    return constant(b, False, i1, _EMPTY.shape)


@patterns.pattern
def stored_constant(op: hlo.Constant, b: Builder) -> Value:
    return b.emit(hlo.Constant, value=DenseAttr(STORAGE.parts(op.result.type)[0], op.value.data))


@patterns.pattern
def custom_call(op: hlo.CustomCall, b: ConversionBuilder) -> bool | None:
    """Called code gets row-major arrays, and a token's layout no longer fits."""
    op.attrs = {key: value for key, value in op.attrs.items() if not key.endswith("_layouts")}
    return retype(op, b)


@patterns.on(hlo.Reduction, hlo.Scatter, hlo.SelectAndScatter)
def rescale_operands(op: Op, b: ConversionBuilder) -> bool | None:
    """The body combines in the types of the results, which may have other scales."""
    operands, count = list(op.operands), len(op.results)
    for i, result in enumerate(op.results):
        first = i + isinstance(op, hlo.SelectAndScatter)  # Its operand is only selected from.
        for position in (first, len(operands) - count + i):
            value, wanted = operands[position], _quantization(result.type)
            if wanted and value.type.element is not wanted:
                operands[position] = _quantize(b, _real(b, value), wanted)
    op.set_operands(operands)
    return retype(op, b)


@patterns.pattern
def compute_on_reals(op: hlo.HloOp, b: ConversionBuilder) -> list[Value] | None:
    scales = {quantized for value in op.operands + op.results if (quantized := _quantization(value.type))}
    per_axis = any(quantized.axis is not None for quantized in scales)
    if not scales or op.regions or isinstance(op, _OPAQUE) or (per_axis and isinstance(op, _ALONG_AXES)):
        return None
    if len(scales) == 1 and isinstance(op, _MOVING):
        return None
    reals, outputs = [_real(b, value) for value in op.operands], [_quantization(value.type) for value in op.results]
    if not isinstance(op, _CONVERSIONS):
        types = [r.type.with_element(q.expressed) if q else r.type for r, q in zip(op.results, outputs, strict=True)]
        reals = list(b.insert(type(op)(reals, types, op.attrs, loc=op.loc)).results)
    return [_quantize(b, value, q) if q else value for value, q in zip(reals, outputs, strict=True)]


def _real(b: ConversionBuilder, value: Value) -> Value:
    quantized = _quantization(value.type)
    return _dequantize(b, b.converted(value), quantized) if quantized else value


def _parameter(b: Builder, numbers: tuple[Any, ...], axis: int | None, like: Value) -> Value:
    if axis is None:
        return full_like(b, np.array(numbers[0]), like)
    return broadcast(b, constant(b, np.array(numbers), like.type.element, [len(numbers)]), extents(like, b), [axis])


def _dequantize(b: Builder, stored: Value, type: hlo.QuantizedType) -> Value:
    wide = convert(b, stored, i32 if type.width < 32 else i64)
    steps = convert(b, b.emit(hlo.Subtract, wide, _parameter(b, type.zero_points, type.axis, wide)), type.expressed)
    return b.emit(hlo.Multiply, steps, _parameter(b, type.scales, type.axis, steps))


def _quantize(b: Builder, real: Value, type: hlo.QuantizedType) -> Value:
    steps = b.emit(hlo.Divide, real, _parameter(b, type.scales, type.axis, real))
    shifted = b.emit(hlo.Add, steps, _parameter(b, type.zero_points, type.axis, steps))
    low, high = (constant(b, np.array(limit), type.expressed) for limit in (type.storage_min, type.storage_max))
    return convert(b, b.emit(hlo.RoundNearestEven, b.emit(hlo.Clamp, low, shifted, high)), type.storage)
