"""Convolution and pooling."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from comp.ir import i64
from comp_onnx.convert.positions import checked
from comp_onnx.convert.table import Extents, Ints, choice, fixed, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn
from comp_stablehlo.tensors.nn import Window

_MORE_AT_END = {"NOTSET": None, "": None, "VALID": None, "SAME_UPPER": True, "SAME_LOWER": False}


def window_of(
    image: Extents,
    *,
    kernel_shape: Extents,
    strides: Ints = (),
    dilations: Ints = (),
    pads: Ints = (),
    auto_pad: str = "NOTSET",
) -> Window:
    """From the attributes that these operators share."""
    pads = () if auto_pad == "VALID" else pads
    window = Window.of(kernel_shape, strides, dilations, pads[: len(pads) // 2], pads[len(pads) // 2 :])
    if window.rank != len(image):
        raise t.refuse(f"has a window of {window.rank} dimensions for an image of {len(image)}")
    more_at_end = choice("auto_pad", auto_pad, _MORE_AT_END)
    return window if more_at_end is None else window.padded_evenly(image, more_at_end)


def kernel_window(x: Tensor, w: Tensor, geometry: dict[str, Any]) -> Window:
    taps = [fixed(extent, "the shape of its kernel") for extent in w.shape[2:]]
    return window_of(x.shape[2:], **{"kernel_shape": taps, **geometry})


def biased(y: Tensor, bias: Tensor | None) -> Tensor:
    return y if bias is None else y + nn.per_channel(bias, y)


@lowering.op("Conv")
def conv(x: Tensor, w: Tensor, b: Tensor | None = None, *, group: int = 1, **geometry: Any) -> Tensor:
    return biased(nn.convolve(x, w, kernel_window(x, w, geometry), group), b)


@lowering.op("ConvTranspose")
def conv_transpose(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    group: int = 1,
    output_padding: Ints = (),
    output_shape: Extents = (),
    auto_pad: str = "NOTSET",
    **geometry: Any,
) -> Tensor:
    window, image = kernel_window(x, w, geometry), x.shape[2:]
    extra = output_padding or [0] * window.rank
    if not output_shape and choice("auto_pad", auto_pad, _MORE_AT_END) is not None:
        output_shape = [n * stride for n, stride in zip(image, window.strides, strict=True)]
    if output_shape:
        steps = zip(image, window.strides, window.spans, extra, output_shape[-window.rank :], strict=True)
        cuts = [(n - 1) * stride + span + more - wanted for n, stride, span, more, wanted in steps]
        low = tuple(t.larger(cut // 2 if auto_pad == "SAME_UPPER" else cut - cut // 2, 0) for cut in cuts)
        window = replace(window, low=low, high=tuple(cut - before for cut, before in zip(cuts, low, strict=True)))
    window = replace(window, high=tuple(cut - more for cut, more in zip(window.high, extra, strict=True)))
    return biased(nn.convolve_transposed(x, w, window, group), b)


@lowering.op("MaxPool")
def max_pool(x: Tensor, *, ceil_mode: int = 0, storage_order: int = 0, outputs: int, **geometry: Any) -> Any:
    window, image = window_of(x.shape[2:], **geometry), x.shape[2:]
    if outputs == 1:
        return nn.max_pool(x, window, bool(ceil_mode))
    y, positions = nn.max_pool_with_positions(x, window, bool(ceil_mode))
    if storage_order:
        indices = t.unravel(positions, image)
        positions = sum((at * t.product(image[:d]) for d, at in enumerate(indices[1:], 1)), indices[0])
    images = t.iota(y.shape, 0) * x.shape[1] + t.iota(y.shape, 1)
    return y, images * t.product(image) + positions


@lowering.op("AveragePool")
def average_pool(x: Tensor, *, ceil_mode: int = 0, count_include_pad: int = 0, **geometry: Any) -> Tensor:
    return nn.average_pool(x, window_of(x.shape[2:], **geometry), bool(ceil_mode), bool(count_include_pad))


@lowering.op("LpPool")
def lp_pool(x: Tensor, *, p: int = 2, ceil_mode: int = 0, **geometry: Any) -> Tensor:
    total = nn.sum_pool(abs(nn.widened(x)) ** p, window_of(x.shape[2:], **geometry), bool(ceil_mode))
    return (total ** (1 / p)).to(x.element)


@lowering.op("GlobalAveragePool")
def global_average_pool(x: Tensor) -> Tensor:
    return t.mean(nn.widened(x), range(2, x.rank), keepdims=True).to(x.element)


@lowering.op("GlobalMaxPool")
def global_max_pool(x: Tensor) -> Tensor:
    return t.reduce_max(x, range(2, x.rank), keepdims=True)


@lowering.op("GlobalLpPool")
def global_lp_pool(x: Tensor, *, p: int = 2) -> Tensor:
    return (t.reduce_sum(abs(nn.widened(x)) ** p, range(2, x.rank), keepdims=True) ** (1 / p)).to(x.element)


@lowering.op("MaxUnpool")
def max_unpool(x: Tensor, indices: Tensor, shape: Extents = (), **geometry: Any) -> Tensor:
    w = window_of(x.shape[2:], **geometry)
    steps = zip(x.shape[2:], w.strides, w.sizes, w.low, w.high, strict=True)
    shape = shape or [*x.shape[:2], *((n - 1) * stride + size - low - high for n, stride, size, low, high in steps)]
    count = t.product(shape)
    return t.scatter(t.full([count], 0, x.element), [checked(indices.to(i64), count, "MaxUnpool")], x).reshape(shape)


@lowering.op("Col2Im")
def col2im(x: Tensor, image: Extents, block_shape: Ints, **geometry: Any) -> Tensor:
    window = window_of(image, kernel_shape=block_shape, **geometry)
    channels = x.shape[1] // t.product(block_shape)
    return nn.overlap_add(x.reshape([x.shape[0], channels, *block_shape, *window.counts(image)]), window, image)
