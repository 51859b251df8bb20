"""Reading images at points that are data. A `border` is `zeros`, or a mode of `fold_inside`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from comp.ir import i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor
from comp_stablehlo.tensors.nn.borders import fold_inside
from comp_stablehlo.tensors.nn.normalization import widened
from comp_stablehlo.tensors.nn.resizing import Filter


def _taps(coordinate: Tensor, extent: Extent, filter: Filter | None, border: str) -> list[tuple[Tensor, Tensor]]:
    """The positions to read along one dimension, and their weights."""
    if filter is None:
        taps = [(t.rint(coordinate), coordinate.like(1))]
    else:
        places = [t.floor(coordinate) + offset for offset in range(1 - filter.radius, 1 + filter.radius)]
        taps = [(place, filter.weight(abs(place - coordinate))) for place in places]
    if border == "zeros":
        return [(place.to(i64), t.where((place >= 0) & (place < extent), weight, 0)) for place, weight in taps]
    return [(fold_inside(place.to(i64), extent, border), weight) for place, weight in taps]


def corners(x: Tensor, images: Tensor, point: Sequence[Tensor], filter: Filter | None, border: str) -> list[Tensor]:
    """The weighted neighbours that `sample` adds up."""
    terms = []
    along = [_taps(coordinate, extent, filter, border) for coordinate, extent in zip(point, x.shape[2:], strict=True)]
    for (first, weight), *others in itertools.product(*along):
        for _, factor in others:
            weight = weight * factor
        found = t.gather(x, [images, None, first, *(place for place, _ in others)])
        weight = weight.to(x.element)[..., None]
        terms.append(t.where(weight.equals(0), 0, found * weight))
    return terms


def sample(x: Tensor, images: Tensor, point: Sequence[Tensor], filter: Filter | None, border: str) -> Tensor:
    """`x[images, :, *point]` at fractional points, as [*points, channels]. With no filter, the nearest element."""
    first, *others = corners(x, images, point, filter, border)
    return sum(others, first)


def grid_sample(x: Tensor, grid: Tensor, filter: Filter | None, border: str, align_corners: bool) -> Tensor:
    """`grid` is [batch, *points, xyz], from -1 to 1. `reflect` mirrors at the place that -1 and 1 stand for."""
    if grid.rank != x.rank:
        raise t.refuse(f"cannot sample {list(x.shape)} on a grid of {list(grid.shape)}")
    t.require_equal(grid.shape[-1], x.rank - 2, "a grid has {0} coordinates for an image of {1} dimensions")
    point = []
    for axis, extent in enumerate(x.shape[2:]):
        unit = widened(grid)[..., -1 - axis] + 1
        point.append(unit / 2 * (extent - 1) if align_corners else (unit * extent - 1) / 2)
    border = "symmetric" if border == "reflect" and not align_corners else border
    return sample(widened(x), t.iota(grid.shape[:-1]), point, filter, border).move_axis(-1, 1).to(x.element)
