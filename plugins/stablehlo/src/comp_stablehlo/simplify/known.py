"""What a law can know of an op while the program is compiled."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp.ir import DTYPES, Op, Value
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.constants import MAX_FOLDED_ELEMENTS

Array = NDArray[Any]


def is_static(op: Op) -> bool:
    """Whether all its tensors have known extents, none of which is 0."""
    return all(value.type.is_static and value.type.size for value in op.operands + op.results)


def array_of(value: Value, most: int = MAX_FOLDED_ELEMENTS) -> Array | None:
    """The elements of a constant, or of an iota of integers, that has no more than `most`."""
    op, type_ = value.owner, value.type
    if type(op) not in (hlo.Constant, hlo.Iota) or not type_.is_static or not 0 < type_.size <= most:
        return None
    if isinstance(op, hlo.Constant):
        return op.value.array if op.value.type is type_ and type_.element in DTYPES else None
    dtype = DTYPES.get(type_.element)
    if dtype is None or dtype.kind not in "iu":
        return None
    assert isinstance(op, hlo.Iota)
    return np.indices(type_.shape)[op.dim].astype(dtype)


def arrays_of(values: tuple[Value, ...]) -> list[Array] | None:
    """The same for several values, if all are known."""
    found = []
    for value in values:
        if (array := array_of(value)) is None:
            return None
        found.append(array)
    return found


def positions(indices: Array) -> Array:
    """Indices as int64. Those beyond any extent stay so, and are safe to add to."""
    far = 1 << 62
    if indices.dtype == np.uint64:
        indices = np.minimum(indices, far)
    return np.asarray(np.clip(indices.astype(np.int64), -far, far))
