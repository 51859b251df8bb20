"""Checks the indices of gathers and scatters. Those that a graph makes from ranges need no kernel for it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from comp.ir import Value, i64
from comp_onnx.convert.known import Known
from comp_onnx.convert.table import fixed
from comp_stablehlo import tensors as t
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors import Extent, Tensor
from comp_stablehlo.tensors.scope import current

_KEEP_VALUES = (hlo.Reshape, hlo.DynamicReshape, hlo.BroadcastInDim, hlo.DynamicBroadcastInDim, hlo.Transpose)


class Stacked(Tensor):
    """Tensors side by side along a new axis, which can be taken apart again for nothing: the tuples of an index."""

    __slots__ = ("at", "parts")

    def __init__(self, parts: Sequence[Tensor], at: int) -> None:
        self.parts, self.at = parts, at
        self.shape = (*parts[0].shape[:at], len(parts), *parts[0].shape[at:])

    @property
    def element(self) -> Any:
        return self.parts[0].element

    @property
    def value(self) -> Value:  # type: ignore[override]
        emitted = current().emitted
        if self not in emitted:
            emitted[self] = t.stack(self.parts, self.at).value
        return emitted[self]

    def transpose(self, order: Iterable[int]) -> Tensor:
        dims = [self.axis(axis) for axis in order]
        others = [d - (d > self.at) for d in dims if d != self.at]
        return Stacked([part.transpose(others) for part in self.parts], dims.index(self.at))


def columns_of(indices: Tensor) -> list[Tensor]:
    """`indices[..., k]` for each k."""
    if isinstance(indices, Stacked) and indices.at == indices.rank - 1:
        return list(indices.parts)
    return [indices[..., k] for k in range(fixed(indices.shape[-1], "the last extent of its indices"))]


def within(positions: Tensor, limit: Extent) -> Tensor:
    """Notes that these are at least 0, and below `limit`."""
    limits: Any = current().emitted
    limits["below", positions.value] = limit
    return positions


def _limit_of(positions: Tensor) -> Extent | None:
    limits: Any = current().emitted
    value: Any = positions.value
    while ("below", value) not in limits and isinstance(value.owner, _KEEP_VALUES):
        value = value.owner.operands[0]
    if isinstance(value.owner, hlo.Constant) and value.owner.value.data.min() >= 0:
        return int(value.owner.value.data.max()) + 1
    return limits.get(("below", value))


def checked(positions: Tensor, extent: Extent, user: str) -> Tensor:
    """The positions, counted from the start. Unless each lies in [-extent, extent), the call fails."""
    message = f"{user} got the index {{0}} for an extent of {{1}}"
    if positions.size == 0:
        return positions
    if isinstance(positions, Known) and (positions.is_small or positions.array.min() >= 0):
        array = positions.array
        for position in {*array.flat} if positions.known is None else {int(array.min()), int(array.max())}:
            t.require_at_least(extent - 1, position, message, position, extent)
            t.require_at_least(position, -extent, message, position, extent)
        if positions.known is not None and array.min() >= 0:
            return positions
        return Known(np.frompyfunc(lambda at: t.from_start(at, extent), 1, 1)(array.astype(object)), i64)
    if (limit := _limit_of(positions)) is not None and t.never_negative(extent - limit):
        return positions
    # An index and its complement, -1 - index, are valid together. So one maximum checks both ends.
    wide = positions.to(i64)
    reach = t.as_extent(t.reduce_max(t.maximum(wide, ~wide)))
    t.require_at_least(
        extent - 1, reach, f"{user} got an index that needs an extent above {{0}}, for one of {{1}}", reach, extent
    )
    return t.wrap_negative(wide, extent)
