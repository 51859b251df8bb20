"""Resizing, one dimension at a time: where each new element lies among the old, and how those are blended."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from comp.ir import f64, i32, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor


class Filter(NamedTuple):
    """The weight of an element by its distance, which is zero from `radius` on."""

    radius: int
    weight: Callable[[Tensor], Tensor]


LINEAR = Filter(1, lambda d: t.maximum(1 - d, 0))


def cubic(a: float = -0.75) -> Filter:
    """Keys's cubic convolution."""

    def weight(d: Tensor) -> Tensor:
        near, far = ((a + 2) * d - (a + 3)) * d * d + 1, ((d - 5) * d + 8) * d * a - 4 * a
        return t.where(d <= 1, near, t.where(d < 2, far, 0))

    return Filter(2, weight)


def source_positions(
    old: Extent, new: Extent, alignment: str, scale: float | Tensor | None = None, element: Any = f64
) -> Tensor:
    """Where each of `new` elements lies among `old`. `scale` is new / old, unless it is given.

    What is aligned is `corners`, the centres of the outer elements; `edges`, their outer edges; or the `start`s.
    """
    index = t.arange(new, element)
    if alignment == "corners":
        return index * (old - 1) / t.larger(new - 1, 1)
    half = {"edges": 0.5, "start": 0}[alignment]
    return ((index + half) * old / new if scale is None else (index + half) / scale) - half


def interpolate(
    x: Tensor, axis: int, positions: Tensor, filter: Filter, stretch: float | Tensor = 1, clip: bool = False
) -> Tensor:
    """The floats `x` at fractional `positions` along an axis. To take the nearest instead, round them and `take`.

    `stretch` widens the filter, against aliasing. Taps beyond the ends read the edge or, with `clip`, do not count.
    """
    axis = x.axis(axis)
    if isinstance(stretch, Tensor):
        reach = t.as_extent(t.ceil(stretch * filter.radius).to(i64))
    else:
        reach = math.ceil(stretch * filter.radius)
    taps = t.floor(positions) + (t.arange(2 * reach, positions.element)[:, None] - (reach - 1))
    weights = filter.weight(abs(taps - positions) / stretch)
    if clip:
        weights = t.where((taps >= 0) & (taps < x.shape[axis]), weights, 0)
    if clip or stretch != 1:
        weights = weights / t.reduce_sum(weights, 0)
    weights = weights.to(x.element).reshape([*weights.shape, *[1] * (x.rank - 1 - axis)])
    taps = t.clamp(taps, 0, x.shape[axis] - 1).to(i32)
    if stretch != 1:
        return t.reduce_sum(t.take(x, taps, axis) * weights, axis)
    first, *others = (t.take(x, taps[tap], axis) * weights[tap] for tap in range(2 * filter.radius))
    return sum(others, first)
