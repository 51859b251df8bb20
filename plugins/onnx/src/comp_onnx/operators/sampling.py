"""Operators that read images at points that are data."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

from comp.ir import i64
from comp_onnx.convert.positions import checked
from comp_onnx.convert.table import Extents, Ints, choice, lowering
from comp_onnx.operators.windows import biased, kernel_window
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn


@lowering.op("GridSample")
def grid_sample(
    x: Tensor, grid: Tensor, *, mode: str = "linear", padding_mode: str = "zeros", align_corners: int = 0
) -> Tensor:
    filter = choice("mode", mode.removeprefix("bi"), {"nearest": None, "linear": nn.LINEAR, "cubic": nn.cubic()})
    border = choice("padding_mode", padding_mode, {"zeros": "zeros", "border": "edge", "reflection": "reflect"})
    return nn.grid_sample(x, grid, filter, border, bool(align_corners))


@lowering.op("AffineGrid")
def affine_grid(theta: Tensor, size: Extents, *, align_corners: int = 0) -> Tensor:
    image, wide = size[2:], nn.widened(theta)
    y = wide[..., -1].unsqueeze(*range(1, 1 + len(image)))
    for axis, n in enumerate(image):
        index = t.iota([*image, 1], axis, wide.element)
        unit = 2 * index / t.larger(n - 1, 1) - 1 if align_corners else (2 * index + 1) / n - 1
        y = y + unit * wide[..., -2 - axis].unsqueeze(*range(1, 1 + len(image)))
    return y.to(theta.element)


@lowering.op("DeformConv")
def deform_conv(
    x: Tensor,
    w: Tensor,
    offset: Tensor,
    b: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    group: int = 1,
    offset_group: int = 1,
    **geometry: Any,
) -> Tensor:
    window, (batch, channels, *image) = kernel_window(x, w, geometry), x.shape
    places, rank = offset.shape[2:], window.rank
    shape = [batch * offset_group, *window.sizes, *places]
    shifts = nn.widened(offset).reshape([batch * offset_group, *window.sizes, rank, *places]).move_axis(1 + rank, 0)
    point = [
        shifts[d] + window.positions(d, places[d]).to(shifts.element).broadcast_to(shape, [1 + d, 1 + rank + d])
        for d in range(rank)
    ]
    images = x.reshape([batch * offset_group, channels // offset_group, *image])
    found = nn.sample(images, t.iota(shape), point, nn.LINEAR, "zeros")
    found = found if mask is None else found * mask.reshape([*shape, 1])
    columns = found.move_axis(-1, 1).reshape([batch, group, t.product(w.shape[1:]), t.product(places)])
    y = w.reshape([group, w.shape[0] // group, t.product(w.shape[1:])]) @ columns
    return biased(y.reshape([batch, w.shape[0], *places]), b)


@lowering.op("RoiAlign")
def roi_align(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor,
    *,
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    coordinate_transformation_mode: str | None = None,
    opset: int,
) -> Tensor:
    """Every bin has as many samples as the largest region needs. Those that a smaller one lacks do not count."""
    transform = coordinate_transformation_mode or ("half_pixel" if opset >= 16 else "output_half_pixel")
    shift = choice("coordinate_transformation_mode", transform, {"half_pixel": 0.5, "output_half_pixel": 0})
    boxes = nn.widened(rois) * spatial_scale - shift
    (ys, rows), (xs, columns) = (
        _samples(boxes[:, side], boxes[:, side + 2], bins, sampling_ratio, at_least_one=not shift)
        for side, bins in ((1, output_height), (0, output_width))
    )
    ys, rows, xs, columns = ys[..., None, None], rows[..., None, None], xs[:, None, None], columns[:, None, None]
    point = [t.where((at < -1) | (at > n), math.nan, t.clamp(at, 0, n - 1)) for at, n in zip((ys, xs), x.shape[2:])]
    images = checked(batch_indices, x.shape[0], "RoiAlign").reshape([rois.shape[0], 1, 1, 1, 1])
    terms, counts = nn.corners(nn.widened(x), images, point, nn.LINEAR, "zeros"), (rows & columns)[..., None]
    if choice("mode", mode.lower(), {"avg": True, "max": False}):
        total = t.reduce_sum(t.where(counts, sum(terms[1:], terms[0]), 0), [2, 4])
        y = total / t.maximum(t.reduce_sum(counts.to(total.element), [2, 4]), 1)
    else:
        y = t.reduce_max(t.where(counts, reduce(t.maximum, terms), -math.inf), [2, 4])
        y = t.where(t.reduce_any(counts, [2, 4]), y, 0)
    return y.move_axis(-1, 1).to(x.element)


def _samples(start: Tensor, end: Tensor, bins: int, ratio: int, at_least_one: bool) -> tuple[Tensor, Tensor]:
    """[region, bin, sample]: each sample's coordinate along one axis, and whether its region has it."""
    size = ((t.maximum(end - start, 1) if at_least_one else end - start) / bins)[:, None, None]
    count = size.like(ratio) if ratio > 0 else t.ceil(size)
    most: Extent = ratio if ratio > 0 else t.larger(t.as_extent(t.reduce_max(count.to(i64))), 1)
    bin, sample = (t.iota([start.shape[0], bins, most], axis, size.element) for axis in (1, 2))
    return start[:, None, None] + bin * size + (sample + 0.5) * size / count, sample < count


@lowering.op("MaxRoiPool")
def max_roi_pool(x: Tensor, rois: Tensor, *, pooled_shape: Ints, spatial_scale: float = 1.0) -> Tensor:
    """One axis at a time: the maximum of the rows in each bin, then that of its columns."""
    boxes = t.round_away(nn.widened(rois[:, 1:]) * spatial_scale)
    y = t.take(x, checked(rois[:, 0].to(i64), x.shape[0], "MaxRoiPool"))
    for axis, side, bins in ((2, 1, pooled_shape[0]), (3, 0, pooled_shape[1])):
        start = boxes[:, side, None, None]
        size = t.maximum(boxes[:, side + 2, None, None] - start + 1, 1) / bins
        bin, place = (t.iota([rois.shape[0], bins, x.shape[axis]], d, size.element) for d in (1, 2))
        inside = (place >= start + t.floor(bin * size)) & (place < start + t.ceil((bin + 1) * size))
        inside = inside.broadcast_to(y.shape_with(axis, bins, x.shape[axis]), [0, axis, axis + 1])
        y = t.reduce_max(t.where(inside, y.unsqueeze(axis), -math.inf), axis + 1)
    return t.where(y.equals(-math.inf), 0, y)
