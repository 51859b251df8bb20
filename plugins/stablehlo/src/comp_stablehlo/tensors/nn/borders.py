"""What lies beyond the edge of a tensor."""

from __future__ import annotations

from collections.abc import Sequence

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor


def fold_inside(positions: Tensor, extent: Extent, mode: str) -> Tensor:
    """The position that stands for each, where `abcd` goes on by one of NumPy's modes of padding.

    `edge` is abcd|ddd, `wrap` abcd|abc, `reflect` abcd|cba, and `symmetric` abcd|dcb.
    """
    if mode == "edge":
        return t.clamp(positions, 0, extent - 1)
    if mode == "wrap":
        return t.modulo(positions, extent)
    mirror = {"reflect": 2 * extent - 2, "symmetric": 2 * extent - 1}[mode]
    place = t.modulo(positions, t.larger(mirror, 1) if mode == "reflect" else 2 * extent)
    return t.minimum(place, mirror - place)


def pad_with(x: Tensor, low: Sequence[Extent], high: Sequence[Extent], mode: str) -> Tensor:
    """Pads each dimension by a mode of `fold_inside`. A negative amount cuts."""
    for axis, (before, extent, after) in enumerate(zip(low, x.shape, high, strict=True)):
        if (before, after) != (0, 0):
            x = t.take(x, fold_inside(t.arange(before + extent + after) - before, extent, mode), axis)
    return x
