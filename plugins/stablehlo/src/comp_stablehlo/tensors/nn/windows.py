"""Windows that slide over the last dimensions of a tensor."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor


@dataclass(frozen=True)
class Window:
    """Each field has an entry for each dimension. `low` and `high` are the padding."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    low: tuple[Extent, ...]
    high: tuple[Extent, ...]

    @staticmethod
    def of(
        sizes: Sequence[Any],
        strides: Sequence[int] = (),
        dilations: Sequence[int] = (),
        low: Sequence[Extent] = (),
        high: Sequence[Extent] = (),
    ) -> Window:
        """By default it moves one element at a time, has no gaps, and is padded at the end as at the start."""
        ones, zeros = [1] * len(sizes), [0] * len(sizes)
        fields = [sizes, strides or ones, dilations or ones, low or zeros, high or low or zeros]
        if not t.is_static(sizes):
            raise t.refuse("needs a window of a fixed size")
        if any(len(field) != len(sizes) for field in fields):
            raise t.refuse(f"needs a stride, a dilation and padding for each of {len(sizes)} dimensions")
        if min([*fields[0], *fields[1], *fields[2]], default=1) < 1:
            raise t.refuse("needs positive window sizes, strides and dilations")
        return Window(*map(tuple, fields))

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def spans(self) -> list[int]:
        return [(size - 1) * dilation + 1 for size, dilation in zip(self.sizes, self.dilations, strict=True)]

    def image(self, x: Tensor) -> t.Shape:
        if x.rank < self.rank:
            raise t.refuse(f"cannot slide a window of {self.rank} dimensions over a tensor of rank {x.rank}")
        return x.shape[x.rank - self.rank :]

    def counts(self, image: Sequence[Extent], ceil: bool = False) -> list[Extent]:
        """How many places it has. With `ceil` the last may hang over the end, unless it would start in the padding."""
        counts = []
        for n, span, stride, low, high in zip(image, self.spans, self.strides, self.low, self.high, strict=True):
            count = t.larger(n + low + high - span + stride + (stride - 1) * ceil, 0) // stride
            counts.append(t.smaller(count, t.ceil_divide(n + low, stride)) if ceil else count)
        return counts

    def padded_evenly(self, image: Sequence[Extent], more_at_end: bool = True) -> Window:
        """With the padding that gives it a place for each stride of the image: "same" padding."""
        steps = zip(image, self.spans, self.strides, strict=True)
        totals = [t.larger((t.ceil_divide(n, stride) - 1) * stride + span - n, 0) for n, span, stride in steps]
        less, more = tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)
        return replace(self, low=less, high=more) if more_at_end else replace(self, low=more, high=less)

    def positions(self, axis: int, count: Extent) -> Tensor:
        """[tap, place]: where in the image each element of each window lies, along one dimension."""
        shape = [self.sizes[axis], count]
        return t.iota(shape, 0) * self.dilations[axis] + t.iota(shape, 1) * self.strides[axis] - self.low[axis]

    def pad(self, x: Tensor, value: t.Operand = 0) -> Tensor:
        leading = [0] * (x.rank - self.rank)
        return t.pad(x, [*leading, *self.low], [*leading, *self.high], value)

    @property
    def unpadded(self) -> Window:
        return replace(self, low=(0,) * self.rank, high=(0,) * self.rank)


def _grid(x_rank: int, window: Window, counts: Sequence[Extent]) -> list[Tensor | None]:
    """Indices into a padded image, which broadcast to [*taps, *places]."""
    rank, shape = window.rank, [*window.sizes, *counts]
    along = [window.unpadded.positions(d, counts[d]).broadcast_to(shape, [d, rank + d]) for d in range(rank)]
    return [*[None] * (x_rank - rank), *along]


def patches(x: Tensor, window: Window) -> Tensor:
    """The contents of each window, as [..., *taps, *places]."""
    return t.gather(window.pad(x), _grid(x.rank, window, window.counts(window.image(x))))


def overlap_add(columns: Tensor, window: Window, image: Sequence[Extent]) -> Tensor:
    """The transpose of `patches`: an image that is the sum of the windows [..., *taps, *places]."""
    leading = columns.shape[: columns.rank - 2 * window.rank]
    canvas = window.pad(t.full([*leading, *image], 0, columns.element))
    summed = t.scatter(canvas, _grid(canvas.rank, window, window.counts(image)), columns, operator.add)
    return summed.window([*[0] * len(leading), *window.low], [*leading, *image])
