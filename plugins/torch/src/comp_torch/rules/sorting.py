"""Sorting, searching and order statistics."""

from __future__ import annotations

from typing import Any

from comp.ir import i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor
from comp_torch.rules.promotion import common_type
from comp_torch.rules.table import at_least_1d, family, rule, widened


def _pick(ordered: list[Tensor], place: Tensor, dim: int, keepdim: bool) -> list[Tensor]:
    picked = [t.take_along(part, place, dim) for part in ordered]
    return picked if keepdim else [part.squeeze(dim) for part in picked]


def _kth(x: Tensor, k: Extent, dim: int = -1, keepdim: bool = False) -> list[Tensor]:
    return _pick(t.sort(x, dim), t.full(x.shape_with(dim, 1), k - 1, i64), dim, keepdim)


def _median(x: Tensor, dim: int, keepdim: bool, skip_nan: bool) -> list[Tensor]:
    """The lower of the middle two. NaNs sort last."""
    numbers = t.reduce_sum((~t.is_nan(x)).to(i64), dim, keepdims=True)
    middle = t.maximum(numbers - 1, 0) >> 1
    return _pick(t.sort(x, dim), middle if skip_nan else t.where(numbers < x.shape[dim], numbers, middle), dim, keepdim)


def _median_of_all(x: Tensor, skip_nan: bool) -> Tensor:
    return _median(x.reshape([x.size]), 0, False, skip_nan)[0] if x.size != 0 else t.scalar(float("nan"))


def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> list[Tensor]:
    """The smallest of the most frequent values, at its last position."""
    ordered = t.sort(x, dim)
    places = t.iota(x.shape, x.axis(dim))
    run_start = t.where(ordered[0].differs(t.take_along(ordered[0], places - 1, dim)), places, 0)
    run_length = places - t.cumulative([run_start], [0], t.maximum, dim)[0]
    return _pick(ordered, t.argmax(run_length, dim, keepdims=True), dim, keepdim)


family(
    {
        "sort": lambda x, dim=-1, descending=False: t.sort(x, dim, descending),
        "topk": lambda x, k, dim=-1, largest=True, *_: t.top_k(x, k, dim, largest),
        "kthvalue": _kth,
        "mode": _mode,
        "median.default": lambda x: _median_of_all(x, skip_nan=False),
        "nanmedian.default": lambda x: _median_of_all(x, skip_nan=True),
        "median.dim": lambda x, dim, keepdim=False: _median(x, dim, keepdim, skip_nan=False),
        "nanmedian.dim": lambda x, dim, keepdim=False: _median(x, dim, keepdim, skip_nan=True),
    },
    at_least_1d,
    widened,
)


@rule("searchsorted")
def searchsorted(rows: Tensor, x: Any, *, right: bool = False, side: str = "left", sorter: Any = None) -> Tensor:
    element = common_type([rows, x])
    rows = rows if sorter is None else t.take_along(rows, sorter, -1)
    return t.search_sorted(rows.to(element), t.scalar(x, element), right or side == "right")


rule("bucketize")(lambda x, boundaries, *, right=False: searchsorted(boundaries, x, right=right))
