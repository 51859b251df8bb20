"""NumPy's basic indexing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from comp_stablehlo.tensors.extents import Extent, Symbolic, ceil_divide, larger, never_negative, smaller
from comp_stablehlo.tensors.scope import refuse

if TYPE_CHECKING:
    from comp_stablehlo.tensors.tensor import Tensor

_BEYOND_ANY_EXTENT = (1 << 31) - 1  # Exporters spell "to the end" as the largest i32 or i64.


def from_start(position: Extent, extent: Extent) -> Extent:
    """A position that counts from the end if it is negative, counted from the start."""
    if never_negative(position):
        return position
    if never_negative(-1 - position):
        return position + extent
    return position - extent * larger(smaller(position, 0), -1)


def _clamped(position: Extent, extent: Extent, low: int, high: Extent) -> Extent:
    if isinstance(position, int) and isinstance(extent, Symbolic) and abs(position) >= _BEYOND_ANY_EXTENT:
        return high if position > 0 else low
    return smaller(larger(from_start(position, extent), low), high)


def slice_range(part: slice, extent: Extent) -> tuple[Extent, Extent, Extent]:
    """The first position, the count and the step of a slice, by Python's rules. A dynamic step is positive."""
    step = 1 if part.step is None else part.step
    if step == 0:
        raise refuse("a slice cannot have the step 0")
    backward = isinstance(step, int) and step < 0
    low, high = (-1, extent - 1) if backward else (0, extent)
    first, end = (high, low) if backward else (low, high)
    first = first if part.start is None else _clamped(part.start, extent, low, high)
    end = end if part.stop is None else _clamped(part.stop, extent, low, high)
    span, stride = (first - end, -step) if backward else (end - first, step)
    return first, ceil_divide(span if part.start in (None, 0) and not backward else larger(span, 0), stride), step


def basic_index(x: Tensor, key: tuple[Any, ...]) -> Tensor:
    named = sum(part is not None and part is not ... for part in key)
    if named > x.rank:
        raise refuse(f"{named} indices are too many for a tensor of rank {x.rank}")
    at = key.index(...) if ... in key else len(key)
    key = (*key[:at], *[slice(None)] * (x.rank - named), *key[at + 1 :])
    ranges: list[tuple[Extent, Extent, Extent]] = []
    shape: list[Extent] = []
    for part in key:
        if part is None:
            shape.append(1)
            continue
        extent = x.shape[len(ranges)]
        if not isinstance(part, slice):
            if isinstance(part, int) and isinstance(extent, int) and not -extent <= part < extent:
                raise refuse(f"the index {part} is outside an extent of {extent}")
            ranges.append((from_start(part, extent), 1, 1))
            continue
        first, count, step = slice_range(part, extent)
        if isinstance(step, int) and step < 0:
            x, first, step = x.flip(len(ranges)), extent - 1 - first, -step
        ranges.append((first, count, step))
        shape.append(count)
    return (x.window(*zip(*ranges, strict=True)) if ranges else x).reshape(shape)
