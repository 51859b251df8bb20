"""The geometry that convolution, reduce_window and select_and_scatter share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from comp_vmla.kernels.movement import pad, view
from comp_vmla.kernels.table import Array, Dims


@dataclass(frozen=True)
class Windows:
    """Windows that slide over the leading dimensions of an array."""

    sizes: Dims
    strides: Dims
    padding: Sequence[Dims]
    base_dilations: Dims
    window_dilations: Dims

    def trimmed(self, shape: Dims) -> "Windows":
        """Without the part of a cumulative window that only ever covers padding. For an unknown extent it is huge."""
        sizes, padding = list(self.sizes), list(self.padding)
        for d, extent in enumerate(shape):
            plain = self.base_dilations[d] == self.window_dilations[d] == 1
            if plain and sizes[d] > extent and sorted(padding[d]) == [0, sizes[d] - 1]:
                sizes[d] = max(extent, 1)
                padding[d] = [min(side, sizes[d] - 1) for side in padding[d]]
        return replace(self, sizes=sizes, padding=padding)

    def padded(self, x: Array, value: Array) -> Array:
        rest = [0] * (x.ndim - len(self.sizes))
        low, high = ([pair[side] for pair in self.padding] + rest for side in (0, 1))
        return pad(x, value, low=low, high=high, interior=[d - 1 for d in self.base_dilations] + rest)

    def counts(self, padded: Array) -> tuple[int, ...]:
        """How many windows fit along each dimension."""
        spans = [
            (size - 1) * step + 1 if size else 0 for size, step in zip(self.sizes, self.window_dilations, strict=True)
        ]
        return tuple(
            (extent - span) // stride + 1 if extent and extent >= span else 0
            for extent, span, stride in zip(padded.shape, spans, self.strides, strict=False)
        )

    def taps(self, padded: Array) -> Iterator[tuple[tuple[int, ...], Array]]:
        """For each position in a window, in row-major order: that position, and its element of every window."""
        counts = self.counts(padded)
        for position in np.ndindex(*self.sizes):
            spans = zip(position, self.window_dilations, counts, self.strides, strict=True)
            yield position, view(padded, (slice(i * d, i * d + n * s, s) for i, d, n, s in spans))
