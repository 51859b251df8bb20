"""The pass `stablehlo-to-storage-types`: quantized tensors become their integers, and tokens empty tensors.

An op that computes on quantized values dequantizes, computes and quantizes, as the specification defines it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from comp.context import Context
from comp.ir import Builder, DenseAttr, FunctionType, Op, TensorType, Type, Value, i1, i32, i64
from comp_shape.extents import extents
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import broadcast, constant, convert, full_like
from comp_stablehlo.prepare.scan import defined_values
from comp_std import func

_EMPTY = TensorType([0], i1)
_TRANSFERS = (hlo.Infeed, hlo.Outfeed, hlo.Send, hlo.Recv)
_CONVERSIONS = (hlo.UniformQuantize, hlo.UniformDequantize)
# These never compute on elements themselves; those in _MOVING do not either, if all their values share one scale.
_OPAQUE = (hlo.Structural, hlo.Constant, hlo.BitcastConvert, hlo.GetDimensionSize, hlo.Composite)
_ALONG_AXES = (hlo.Transpose, hlo.Reshape, hlo.BroadcastInDim, hlo.DynamicReshape, hlo.DynamicBroadcastInDim)
_MOVING = (hlo.Movement, hlo.Concatenate, hlo.Select)


def run(root: Op, context: Context) -> None:
    ops = root.walk()
    if all(_storage(type) is type for type in {value.type for value in defined_values(ops)}):
        return
    # The original types say what each op means, so they are read before any is replaced.
    original = {value: value.type for value in defined_values(ops)}
    for value, type in original.items():
        value.type = _storage(type)
    for op in ops:
        if isinstance(op, _TRANSFERS):
            raise op.error("is not supported: a program here has no host to exchange data with")
        if isinstance(op, func.Func):
            old = op.function_type
            op.function_type = FunctionType(map(_storage, old.inputs), map(_storage, old.results))
        elif isinstance(op, (hlo.AfterAll, hlo.CreateToken)):
            op.replace_with([constant(Builder.before(op), False, i1, _EMPTY.shape)])
        elif isinstance(op, hlo.Constant):
            op.value = DenseAttr(op.result.type, op.value.data) if op.value.type is not op.result.type else op.value
        elif isinstance(op, hlo.CustomCall):  # Called code gets row-major arrays, and a token's layout no longer fits.
            op.attrs = {key: value for key, value in op.attrs.items() if not key.endswith("_layouts")}
        elif isinstance(op, hlo.HloOp):
            _expand(op, original)


def _quantization(type: Type | None) -> hlo.QuantizedType | None:
    element = getattr(type, "element", None)
    return element if isinstance(element, hlo.QuantizedType) else None


def _storage(type: Any) -> Any:
    quantized = _quantization(type)
    return _EMPTY if type is hlo.TOKEN else type.with_element(quantized.storage) if quantized else type


def _expand(op: Op, original: dict[Value, Type]) -> None:
    inputs, outputs = ([_quantization(original.get(v)) for v in values] for values in (op.operands, op.results))
    scales = {quantized for quantized in inputs + outputs if quantized}
    per_axis = any(quantized.axis is not None for quantized in scales)
    if len(scales) > 1 and isinstance(op, (hlo.Reduction, hlo.Scatter, hlo.SelectAndScatter)):
        _requantize_operands(op, inputs, outputs)
    if not scales or op.regions or isinstance(op, _OPAQUE) or (per_axis and isinstance(op, _ALONG_AXES)):
        return
    if len(scales) == 1 and isinstance(op, _MOVING):
        return
    b = Builder.before(op)
    reals = [_dequantize(b, v, quantized) if quantized else v for v, quantized in zip(op.operands, inputs, strict=True)]
    if not isinstance(op, _CONVERSIONS):
        types = [r.type.with_element(q.expressed) if q else r.type for r, q in zip(op.results, outputs, strict=True)]
        reals = list(b.insert(type(op)(reals, types, op.attrs, loc=op.loc)).results)
    results = [_quantize(b, v, quantized) if quantized else v for v, quantized in zip(reals, outputs, strict=True)]
    original.update((new, original[old]) for old, new in zip(op.results, results, strict=True))
    op.replace_with(results)


def _requantize_operands(op: Op, inputs: list[Any], outputs: list[Any]) -> None:
    """The body combines in the types of the results, which may have other scales."""
    b, operands = Builder.before(op), list(op.operands)
    for i, wanted in enumerate(outputs):
        first = i + isinstance(op, hlo.SelectAndScatter)  # Its operand is only selected from.
        for position in (first, len(operands) - len(outputs) + i):
            if wanted and inputs[position] is not wanted:
                operands[position] = _quantize(b, _dequantize(b, operands[position], inputs[position]), wanted)
    op.set_operands(operands)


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
