"""Pooling, resizing and sampling. PyTorch's own decompositions do the plain kinds of resizing."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

from comp.ir import f64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor, nn
from comp_torch.rules.convolution import reaching, window_of
from comp_torch.rules.table import family, rule, widened


def max_pool(rank: int, x: Tensor, sizes: Any, strides: Any, padding: Any, dilations: Any, ceil: bool) -> list[Tensor]:
    window = window_of(rank, sizes, strides or sizes, padding, dilations)
    return [nn.max_pool(x, window, ceil), nn.max_pool_with_positions(x, window, ceil)[1]]


def max_pool_backward(rank: int, grad: Tensor, x: Tensor, *rest: Any) -> Tensor:
    """The last argument has the positions of the maxima."""
    zeros, flat, positions = (
        y.reshape([*y.shape[:-rank], t.product(y.shape[-rank:])]) for y in (x.like(0), grad, rest[-1])
    )
    return t.scatter_along(zeros, positions, flat, -1, operator.add).reshape(x.shape)


def average_pool(rank: int, x: Tensor, sizes: Any, strides: Any, padding: Any, *options: Any) -> Tensor:
    ceil, count_padding, divisor = options
    window = window_of(rank, sizes, strides or sizes, padding)
    return nn.sum_pool(x, window, ceil) / divisor if divisor else nn.average_pool(x, window, ceil, count_padding)


def average_pool_backward(
    rank: int, grad: Tensor, x: Tensor, sizes: Any, strides: Any, padding: Any, *options: Any
) -> Tensor:
    window, ones = window_of(rank, sizes, strides or sizes, padding), t.full(x.shape[-rank:], 1, grad.element)
    share = average_pool(rank, ones, sizes, strides, padding, *options) / nn.sum_pool(ones, window, options[0])
    window, whole = reaching(window, grad.shape[-rank:], ones.shape), [0] * (x.rank - rank)
    low, high = ([*whole, *(span - 1 - n for span, n in zip(window.spans, side))] for side in (window.low, window.high))
    spread = t.pad(grad * share, low, high, 0, [*whole, *(stride - 1 for stride in window.strides)])
    return nn.sum_pool(spread, nn.Window.of(window.sizes))


def _adaptive_windows(old: Extent, new: Extent) -> tuple[Tensor, Tensor]:
    """[place, tap]: the positions that each window reads, and whether each is really in it."""
    even = t.is_static([old, new]) and old % new == 0 or new == 1
    shape = [new, old // new if even else t.smaller(t.ceil_divide(old, new) + 1, old)]
    place = t.iota(shape, 0)
    positions, end = place * old / new + t.iota(shape, 1), ((place + 1) * old + (new - 1)) / new
    return t.minimum(positions, end - 1), positions < end


def adaptive_average_pool(x: Tensor, sizes: Sequence[Extent]) -> Tensor:
    for axis, new in enumerate(sizes, x.rank - len(sizes)):
        old = x.shape[axis]
        if new == 1 or (t.is_static([old, new]) and new and old % new == 0):
            x = t.mean(x.reshape(x.shape_with(axis, new, old // new)), axis + 1)
            continue
        positions, inside = _adaptive_windows(old, new)
        taps = t.where(inside, t.take(x.move_axis(axis, -1), positions, -1), 0)
        x = (t.reduce_sum(taps, -1) / t.reduce_sum(inside.to(x.element), -1)).move_axis(-1, axis)
    return x


def adaptive_average_pool_backward(rank: int, grad: Tensor, x: Tensor) -> Tensor:
    for axis in range(x.rank - rank, x.rank):
        positions, inside = _adaptive_windows(x.shape[axis], grad.shape[axis])
        shares = (grad.move_axis(axis, -1) / t.reduce_sum(inside.to(grad.element), -1))[..., None]
        zeros = t.full([*shares.shape[:-2], x.shape[axis]], 0, grad.element)
        at = [*[None] * (x.rank - 1), t.where(inside, positions, -1)]
        grad = t.scatter(zeros, at, shares, operator.add).move_axis(-1, axis)
    return grad


def adaptive_max_pool(x: Tensor, sizes: Sequence[Extent]) -> list[Tensor]:
    image = x.shape[-len(sizes) :]
    positions = t.arange(t.product(image)).reshape(image).broadcast_to(x.shape)
    for axis in reversed(range(x.rank - len(sizes), x.rank)):
        windows = _adaptive_windows(x.shape[axis], sizes[axis - x.rank])[0]
        x, best = t.arg_extreme(t.take(x, windows, axis), axis + 1, largest=True, keepdims=True)
        x, positions = (
            y.squeeze(axis + 1) for y in (x, t.take_along(t.take(positions, windows, axis), best, axis + 1))
        )
    return [x, positions]


for _rank in (2, 3):
    family(
        {
            f"max_pool{_rank}d_with_indices": partial(max_pool, _rank),
            f"max_pool{_rank}d_with_indices_backward adaptive_max_pool{_rank}d_backward": partial(
                max_pool_backward, _rank
            ),
            f"avg_pool{_rank}d": partial(average_pool, _rank),
            f"avg_pool{_rank}d_backward": partial(average_pool_backward, _rank),
            f"_adaptive_avg_pool{_rank}d": adaptive_average_pool,
            f"_adaptive_avg_pool{_rank}d_backward": partial(adaptive_average_pool_backward, _rank),
            f"adaptive_max_pool{_rank}d": adaptive_max_pool,
        },
        widened,
    )


@rule("grid_sampler_2d grid_sampler_3d")
def grid_sample(x: Tensor, grid: Tensor, interpolation: int, border: int, align_corners: bool) -> Tensor:
    filters, borders = (nn.LINEAR, None, nn.cubic()), ("zeros", "edge", "reflect")
    return nn.grid_sample(x, grid, filters[interpolation], borders[border], align_corners)


def antialiased(filter: nn.Filter, x: Tensor, sizes: Sequence[Extent], align_corners: bool, *scales: Any) -> Tensor:
    if not x.is_a(t.FLOAT):
        raise t.refuse("is only converted for floats")
    for axis, new, scale in zip((3, 2), sizes[::-1], scales[::-1], strict=True):
        old = t.scalar(x.shape[axis], f64)
        step = (old - 1) / t.larger(new - 1, 1) if align_corners else t.scalar(1 / scale, f64) if scale else old / new
        x = nn.interpolate(x, axis, (t.arange(new, f64) + 0.5) * step - 0.5, filter, t.maximum(step, 1), clip=True)
    return x


rule("_upsample_bilinear2d_aa.default", widened)(partial(antialiased, nn.LINEAR))
rule("_upsample_bicubic2d_aa.default", widened)(partial(antialiased, nn.cubic(-0.5)))
