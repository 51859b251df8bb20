"""Sorting and searching. NaN is larger than every number, and equal elements keep their order."""

from __future__ import annotations

import math
from collections.abc import Sequence

from comp.ir import i1, i32, i64
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors.arranging import iota
from comp_stablehlo.tensors.control import for_loop, scalar_region
from comp_stablehlo.tensors.extents import Extent
from comp_stablehlo.tensors.functions import is_nan, where
from comp_stablehlo.tensors.indexing import take, take_along
from comp_stablehlo.tensors.scope import builder
from comp_stablehlo.tensors.tensor import Tensor, elementwise


def _canonical(x: Tensor) -> Tensor:
    """With one zero and one NaN, so that the total order of floats is the usual one."""
    return where(is_nan(x), math.nan, where(x.equals(0), 0, x)) if x.is_a(hlo.FLOAT) else x


def _precedes(x: Tensor, y: Tensor, direction: str = "LT") -> Tensor:
    order = "TOTALORDER" if x.is_a(hlo.FLOAT) else None
    return elementwise(hlo.Compare, _canonical(x), _canonical(y), element=i1, direction=direction, compare_type=order)


def sort_by(keys: Tensor, others: Sequence[Tensor] = (), axis: int = -1, descending: bool = False) -> list[Tensor]:
    """The keys in order, and the others moved along with them."""
    tensors = [keys, *others]
    elements = [x.element for x in tensors for _ in range(2)]
    order = scalar_region(lambda x, y, *_: _precedes(x, y, "GT" if descending else "LT"), elements)
    values = [x.value for x in tensors]
    made = builder().create(hlo.Sort, values, dimension=keys.axis(axis), is_stable=True, regions=[order])
    return [Tensor(result, keys.shape) for result in made.results]


def sort(x: Tensor, axis: int = -1, descending: bool = False) -> list[Tensor]:
    """The elements in order, and the positions that they had."""
    values, positions = sort_by(x, [iota(x.shape, x.axis(axis), i32)], axis, descending)
    return [values, positions.to(i64)]


def top_k(x: Tensor, k: Extent, axis: int = -1, largest: bool = True) -> list[Tensor]:
    """The first `k` of what `sort` gives."""
    if not largest or not isinstance(k, int) or k == 0 or x.is_a(hlo.BOOL):
        return [part.narrow(axis, 0, k) for part in sort(x, axis, largest)]
    rows = x.move_axis(axis, -1)
    found = builder().create(chlo.TopK, _canonical(rows).value, k=k).results[1]
    positions = Tensor(found, rows.shape_with(-1, k)).to(i64)
    return [part.move_axis(-1, axis) for part in (take_along(rows, positions, -1), positions)]


def search_sorted(rows: Tensor, x: Tensor, right: bool = False) -> Tensor:
    """For each of `x`, how many of its sorted row are smaller or, if `right`, no larger. One row may serve them all."""
    length = rows.shape[-1]

    def halve(_: Tensor, low: Tensor, high: Tensor) -> list[Tensor]:
        middle = (low + high) >> 1
        probe = take(rows, middle) if rows.rank == 1 else take_along(rows, middle, -1)
        beyond = _precedes(probe, x, "LE" if right else "LT") & (low < high)
        return [where(beyond, middle + 1, low), where(beyond, high, middle)]

    steps = length.bit_length() if isinstance(length, int) else 32
    return for_loop(steps, halve, [x.like(0, i64), x.like(length, i64)])[0]
