"""Linear quantization, and the products of quantized tensors."""

from __future__ import annotations

from typing import Any

from comp.ir import IntegerType, f32, i32
from comp_onnx.convert.table import lowering
from comp_onnx.operators.casts import convert, element_of
from comp_onnx.operators.windows import biased, kernel_window
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn

u8 = IntegerType(8, "u")


def spread(values: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """A scale or zero point for the whole of `x`, for each slice along an axis, or for each block along it."""
    if values.size == 1:
        return values.reshape([])
    axis = x.axis(axis)
    if block_size:
        return t.repeat(values, block_size, axis).narrow(axis, 0, x.shape[axis])
    return values.reshape([values.size, *[1] * (x.rank - 1 - axis)])


def is_zero(zero_point: Tensor | None) -> bool:
    return zero_point is None or (zero_point.known is not None and not zero_point.known.any())


def rounded(steps: Tensor, zero_point: Tensor | None, element: Any) -> Tensor:
    """To the nearest integer of a type, ties to even."""
    whole = t.rint(nn.widened(steps))
    whole = whole if zero_point is None or is_zero(zero_point) else whole + zero_point.to(whole.element)
    return t.clamp(whole, *t.value_range(element)).to(element)


@lowering.op("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
    precision: int = 0,
) -> Tensor:
    element = zero_point.element if zero_point is not None else element_of(output_dtype) if output_dtype else u8
    exact = (
        element_of(precision)
        if precision
        else scale.element
        if scale.element.width > 8 and scale.is_a(t.FLOAT)
        else f32
    )
    steps = x.to(exact) / spread(scale, x, axis, block_size).to(exact)
    zero_point = None if zero_point is None else spread(zero_point, x, axis, block_size)
    if isinstance(element, IntegerType):
        return rounded(steps, zero_point, element)
    return convert(steps if zero_point is None else steps + zero_point.to(exact), element, saturate=saturate)


@lowering.op("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize(
    x: Tensor,
    scale: Tensor,
    zero_point: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    steps = x.to(f32)
    if zero_point is not None and not is_zero(zero_point):
        steps = steps - spread(zero_point, x, axis, block_size).to(f32)
    return (steps * spread(scale, x, axis, block_size).to(f32)).to(
        element_of(output_dtype) if output_dtype else scale.element
    )


@lowering.op("DynamicQuantizeLinear")
def dynamic_quantize(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    low, high = t.minimum(t.reduce_min(x), 0), t.maximum(t.reduce_max(x), 0)
    scale = t.where(high.equals(low), 1, (high - low) / 255)
    zero_point = rounded(-low / scale, None, u8)
    return rounded(x / scale, zero_point, u8), scale, zero_point


@lowering.op("MatMulInteger")
def matmul_integer(a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None) -> Tensor:
    """(a - a_zero) @ (b - b_zero), multiplied out, so that the large product is one of bytes."""
    if min(a.rank, b.rank) == 1:
        y = matmul_integer(a[None] if a.rank == 1 else a, b[:, None] if b.rank == 1 else b, a_zero, b_zero)
        return y.squeeze(*[-2] * (a.rank == 1), *[-1] * (b.rank == 1))
    a, b = a.to(i32), b.to(i32)
    y = a @ b
    if b_zero is not None and not is_zero(b_zero):
        y = y - t.reduce_sum(a, -1, keepdims=True) * b_zero.to(i32)
    if a_zero is not None and not is_zero(a_zero):
        centred = b if b_zero is None or is_zero(b_zero) else b - b_zero.to(i32)
        y = y - _per_row(a_zero).to(i32) * t.reduce_sum(centred, -2, keepdims=True)
    return y


def _per_row(values: Tensor) -> Tensor:
    return values.reshape([]) if values.size == 1 else values[:, None] if values.rank == 1 else values


@lowering.op("QLinearMatMul")
def qlinear_matmul(
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    y_scale: Tensor,
    y_zero: Tensor,
) -> Tensor:
    factor = _per_row(a_scale) * (b_scale.reshape([]) if b_scale.size == 1 else b_scale) / _per_row(y_scale)
    if not a.is_a(t.INT):
        return convert(((a.to(f32) - a_zero.to(f32)) @ (b.to(f32) - b_zero.to(f32))) * factor.to(f32), y_zero.element)
    return rounded(matmul_integer(a, b, a_zero, b_zero).to(f32) * factor.to(f32), _per_row(y_zero), y_zero.element)


@lowering.op("ConvInteger")
def conv_integer(
    x: Tensor, w: Tensor, x_zero: Tensor | None = None, w_zero: Tensor | None = None, *, group: int = 1, **geometry: Any
) -> Tensor:
    """The image is padded with its zero point, which the sum of each kernel then takes out again."""
    window, kernel = kernel_window(x, w, geometry), w.to(i32)
    if w_zero is not None and not is_zero(w_zero):
        kernel = kernel - spread(w_zero, w, 0).to(i32)
    if x_zero is None or is_zero(x_zero):
        return nn.convolve(x.to(i32), kernel, window, group)
    y = nn.convolve(window.pad(x, x_zero.reshape([])).to(i32), kernel, window.unpadded, group)
    return y - nn.per_channel(t.reduce_sum(kernel, range(1, w.rank)), y) * x_zero.reshape([]).to(i32)


@lowering.op("QLinearConv")
def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero: Tensor,
    y_scale: Tensor,
    y_zero: Tensor,
    b: Tensor | None = None,
    **how: Any,
) -> Tensor:
    y = biased(conv_integer(x, w, x_zero, w_zero, **how), b)
    return rounded(y.to(f32) * spread(x_scale * w_scale / y_scale, y, 1), y_zero.reshape([]), y_zero.element)
