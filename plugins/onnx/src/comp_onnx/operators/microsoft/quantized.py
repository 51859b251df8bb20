"""Operators on quantized tensors. Those that gain nothing from integers dequantize, compute, and quantize again."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from comp.ir import f32
from comp_onnx.convert.positions import checked
from comp_onnx.convert.table import choice, lowering
from comp_onnx.operators.activations import leaky_relu
from comp_onnx.operators.microsoft.fused import plus
from comp_onnx.operators.quantization import dequantize, dynamic_quantize, matmul_integer, quantize, rounded
from comp_onnx.operators.recurrent import run_directions, with_biases
from comp_onnx.operators.windows import average_pool, global_average_pool
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn


@lowering.op("com.microsoft.MatMulIntegerToFloat")
def integer_product(
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero: Tensor | None = None,
    b_zero: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    y = matmul_integer(a, b, a_zero, b_zero).to(f32) * (a_scale * b_scale).to(f32)
    return plus(y.to(a_scale.element), bias)


@lowering.op("com.microsoft.DynamicQuantizeMatMul")
def dynamic_product(
    a: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor | None = None, bias: Tensor | None = None
) -> Tensor:
    steps, a_scale, a_zero = dynamic_quantize(a)
    return integer_product(steps, b, a_scale, b_scale, a_zero, b_zero, bias)


@lowering.op("com.microsoft.QGemm")
def quantized_gemm(
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    c: Tensor | None = None,
    y_scale: Tensor | None = None,
    y_zero: Tensor | None = None,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    y = plus(matmul_integer(a.mT if transA else a, b.mT if transB else b, a_zero, b_zero), c).to(f32)
    factor = alpha * a_scale * b_scale
    return y * factor if y_scale is None or y_zero is None else rounded(y * (factor / y_scale), y_zero, y_zero.element)


@lowering.op("com.microsoft.DynamicQuantizeLSTM")
def dynamic_lstm(x: Tensor, w: Tensor, r: Tensor, *rest: Any, input_forget: int = 0, **how: Any) -> tuple[Tensor, ...]:
    """The input is quantized once, and the hidden state anew at each step."""
    b, lengths, h, c, p, w_scale, w_zero, r_scale, r_zero = rest

    def layer(d: int, x: Tensor, h: Tensor, c: Tensor, **shared: Any) -> list[Tensor]:
        inputs, peepholes = (
            with_biases(dynamic_product(x, w[d], w_scale[d], w_zero[d]), b, d),
            None if p is None else p[d],
        )
        weights, scale, zero = r[d], r_scale[d], r_zero[d]
        shared |= {"order": "iofg", "peepholes": peepholes, "coupled": bool(input_forget)}
        return nn.lstm(inputs, lambda h: dynamic_product(h, weights, scale, zero), h, c, **shared)

    return run_directions(layer, x, r.shape[1], lengths, [h, c], ["Sigmoid", "Tanh", "Tanh"], **how)


def unpacked(data: Tensor, bits: int, count: Extent) -> Tensor:
    """The first `count` numbers in each row of bytes, which hold their first in their lowest bits."""
    each = choice("bits", bits, {2: 4, 4: 2, 8: 1})
    if each > 1:
        fields = data[..., None] >> t.arange(each, data.element) * bits & (1 << bits) - 1
        data = fields.reshape(data.shape_with(-1, data.shape[-1] * each))
    return data.narrow(-1, 0, count)


@lowering.op("com.microsoft.MatMulNBits")
def matmul_n_bits(
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    groups: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> Tensor:
    """`accuracy_level` allows a coarser `a`, and does not ask for one."""
    if weight_prepacked:
        raise t.refuse("does not support weights that were packed for another runtime")
    blocks = -(-K // block_size)
    steps = unpacked(b.reshape([N, blocks, block_size * bits // 8]), bits, block_size).to(f32)
    factors, middle = scales.reshape([N, blocks]).to(f32), t.full([N, blocks], 1 << bits - 1, f32)
    if zeros is not None:
        zeros = zeros.reshape([N, -1])
        middle = (zeros if zeros.is_a(t.FLOAT) else unpacked(zeros, bits, blocks)).to(f32)
    if groups is None:
        weights = ((steps - middle[..., None]) * factors[..., None]).reshape([N, blocks * block_size])[:, :K]
    else:
        at = checked(groups[:K], blocks, "MatMulNBits")
        weights = (steps.reshape([N, blocks * block_size])[:, :K] - t.take(middle, at, 1)) * t.take(factors, at, 1)
    return plus(t.contract(a.to(f32), weights, [(-1, 1)]).to(a.element), bias)


@lowering.op("com.microsoft.GatherBlockQuantized")
def gather_quantized(
    data: Tensor,
    indices: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Tensor:
    """Only what is gathered is dequantized. An index that is out of range gives zeros."""
    along, across = data.axis(gather_axis), data.axis(quantize_axis)
    at, is_packed = t.wrap_negative(indices, data.shape[along]), data.element.width == 8 and data.is_a(t.INT)
    block_size = block_size or data.shape[across]  # type: ignore[assignment]
    steps = t.take(data, at, along)
    steps = unpacked(steps, bits, steps.shape[-1] * 8 // bits) if is_packed else steps
    if zeros is not None and is_packed:
        zeros = unpacked(zeros, bits, scales.shape[-1])

    def gathered(per_block: Tensor) -> Tensor:
        if along == across:
            return t.take(per_block, at / block_size, along).to(f32)
        axis = across + (at.rank - 1) * (across > along)
        return t.repeat(t.take(per_block, at, along), block_size, axis).narrow(axis, 0, steps.shape[axis]).to(f32)

    y = (steps.to(f32) - ((1 << bits - 1) * is_packed if zeros is None else gathered(zeros))) * gathered(scales)
    is_inside = ((at >= 0) & (at < data.shape[along])).broadcast_to(y.shape, range(along, along + at.rank))
    return t.where(is_inside, y, 0).to(scales.element)


def _through_floats(function: Callable[..., Tensor], count: int = 1) -> Callable[..., Tensor]:
    """Each of `count` inputs comes with its scale and zero point. Those of the result follow."""

    def convert(*given: Any, channels_last: int = 0, **attributes: Any) -> Tensor:
        inputs, (scale, *zero) = given[: 3 * count], given[3 * count :]
        xs = [dequantize(*inputs[i : i + 3]) for i in range(0, 3 * count, 3)]
        y = (
            function(xs[0].move_axis(-1, 1), **attributes).move_axis(1, -1)
            if channels_last
            else function(*xs, **attributes)
        )
        return quantize(y, scale, zero[0] if zero else t.scalar(0, inputs[0].element))

    return convert


def _softmax(x: Tensor, *, opset: int, axis: int = -1) -> Tensor:
    return nn.softmax(x, axis if opset >= 13 else range(x.axis(axis), x.rank))


lowering.family(
    {
        "com.microsoft.QLinearAdd": _through_floats(operator.add, 2),
        "com.microsoft.QLinearMul": _through_floats(operator.mul, 2),
        "com.microsoft.QLinearSigmoid": _through_floats(t.sigmoid),
        "com.microsoft.QLinearLeakyRelu": _through_floats(leaky_relu),
        "com.microsoft.QLinearSoftmax": _through_floats(_softmax),
        "com.microsoft.QLinearAveragePool": _through_floats(average_pool),
        "com.microsoft.QLinearGlobalAveragePool": _through_floats(global_average_pool),
    }
)


@lowering.op("com.microsoft.QLinearConcat")
def quantized_concat(scale: Tensor, zero: Tensor, *inputs: Tensor, axis: int) -> Tensor:
    return t.concatenate(
        [quantize(dequantize(*inputs[i : i + 3]), scale, zero) for i in range(0, len(inputs), 3)], axis
    )
