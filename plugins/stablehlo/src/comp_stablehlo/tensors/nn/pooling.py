"""Reductions over sliding windows. `ceil` is that of `Window.counts`."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import replace

from comp.ir import i64
from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import Extent, Tensor
from comp_stablehlo.tensors.nn.normalization import widened
from comp_stablehlo.tensors.nn.windows import Window
from comp_stablehlo.tensors.reductions import better_of, folding


def _pool(
    xs: Sequence[Tensor], initial: Sequence[t.Operand], combine: t.Body, window: Window, ceil: bool
) -> list[Tensor]:
    image, leading = window.image(xs[0]), xs[0].shape[: xs[0].rank - window.rank]
    wanted = window.counts(image, ceil)
    if ceil:
        window = replace(window, high=tuple(n + stride - 1 for n, stride in zip(window.high, window.strides)))
    shape, ones = [*leading, *window.counts(image)], (1,) * len(leading)
    if not t.is_static(window.low + window.high):
        xs, window = [window.pad(x, value) for x, value in zip(xs, initial, strict=True)], window.unpadded
    geometry = {
        "window_dimensions": ones + window.sizes,
        "given_strides": ones + window.strides,
        "given_window_dilations": ones + window.dilations,
        "given_padding": ((0, 0),) * len(leading) + tuple(zip(window.low, window.high, strict=True)),
    }
    pooled = folding(hlo.ReduceWindow, xs, initial, combine, shape, **geometry)
    return [each.window([0] * each.rank, [*leading, *wanted]) for each in pooled]


def max_pool(x: Tensor, window: Window, ceil: bool = False) -> Tensor:
    return _pool([x], [t.value_range(x.element)[0]], t.maximum, window, ceil)[0]


def max_pool_with_positions(x: Tensor, window: Window, ceil: bool = False) -> list[Tensor]:
    """The maxima, and the row-major position within its image of the first of each."""
    image = window.image(x)
    positions = t.arange(t.product(image)).reshape(image).broadcast_to(x.shape)
    initial = [t.value_range(x.element)[0], t.value_range(i64)[1]]
    return _pool([x, positions], initial, better_of(largest=True, last=False), window, ceil)


def sum_pool(x: Tensor, window: Window, ceil: bool = False) -> Tensor:
    return _pool([x], [0], operator.add, window, ceil)[0]


def average_pool(x: Tensor, window: Window, ceil: bool = False, count_padding: bool = False) -> Tensor:
    """What hangs over the padding never counts."""
    total = sum_pool(widened(x), window, ceil)
    if not ceil and (count_padding or window == window.unpadded):
        return (total / math.prod(window.sizes)).to(x.element)
    axes = enumerate(zip(window.image(x), window.image(total), strict=True))
    counts = [_taps_inside(window, axis, extent, places, count_padding) for axis, (extent, places) in axes]
    return (total / math.prod(counts[1:], start=counts[0]).to(total.element)).to(x.element)


def _taps_inside(window: Window, axis: int, extent: Extent, places: Extent, count_padding: bool) -> Tensor:
    start, end = (-window.low[axis], extent + window.high[axis]) if count_padding else (0, extent)
    positions = window.positions(axis, places)
    inside = (positions >= start) & (positions < end)
    return t.reduce_sum(inside.to(i64), 0).reshape([places, *[1] * (window.rank - 1 - axis)])
