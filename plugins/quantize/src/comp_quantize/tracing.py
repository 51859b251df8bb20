"""Follows an operand of a contraction or gather back to the constants that it rearranges."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from comp.ir import FloatType, IntegerType, Op, Value
from comp_stablehlo.dialects import stablehlo as hlo

_LEAST_WEIGHTS = 1024  # fewer take no room worth saving


class Weights(NamedTuple):
    """`dim` is the constant's dimension that the sum runs along."""

    constant: hlo.Constant
    dim: int


def _reshaped(op: Any, dim: int) -> int | None:
    old, inner = op.operands[0].type.shape, math.prod(op.results[0].type.shape[dim + 1 :])
    return next((d for d in reversed(range(len(old))) if math.prod(old[d:]) > inner), None)


def _broadcast(op: Any, dim: int) -> int | None:
    return op.dims.index(dim) if dim in op.dims else None


MOVES: dict[type, Callable[[Any, int], int | None]] = {
    **dict.fromkeys((hlo.Convert, hlo.Slice, hlo.DynamicSlice, hlo.Reverse, hlo.Concatenate), lambda op, dim: dim),
    **dict.fromkeys((hlo.BroadcastInDim, hlo.DynamicBroadcastInDim), _broadcast),
    hlo.Transpose: lambda op, dim: op.dims[dim],
    hlo.Reshape: _reshaped,
}
"""For each op that only moves elements, the dimension of its operands that one of its result comes from."""


def moved(op: Op) -> list[Value]:
    return list(op.operands if type(op) is hlo.Concatenate else op.operands[:1])


def weights_of(value: Value, dim: int) -> list[Weights]:
    """Empty unless the value is wholly made of constant floats."""
    found, pending = [], [(value, dim)]
    while pending:
        value, dim = pending.pop()
        op: Any = value.owner
        if not isinstance(value.type.element, FloatType) or value.type.element.width < 16:
            return []
        if type(op) is hlo.Constant and value.type.rank > 1 and not op.value.is_splat:
            found.append(Weights(op, dim))
        elif type(op) in MOVES and (below := MOVES[type(op)](op, dim)) is not None:
            pending += [(operand, below) for operand in moved(op)]
        else:
            return []
    return found if sum(each.constant.result.type.size for each in found) >= _LEAST_WEIGHTS else []


def arrives_narrow(value: Value) -> bool:
    """Whether it is computed from constants alone, the largest of which holds small integers."""
    constants = list(_constants(value))
    if None in constants or not constants:
        return False
    largest = max(constants, key=lambda op: op.value.data.size).result.type  # type: ignore[union-attr]
    return (
        isinstance(largest.element, IntegerType) and largest.element.width <= 8 and largest.size >= _LEAST_WEIGHTS // 2
    )


def _constants(value: Value) -> Iterator[hlo.Constant | None]:
    """Ends with None if anything else goes into the value."""
    seen, pending = set(), [value.owner]
    while pending:
        op: Any = pending.pop()
        if type(op) is hlo.Constant:
            yield op
        elif not isinstance(op, Op) or not op.pure or op.regions or type(op) in (hlo.DotGeneral, hlo.Convolution):
            yield None
            return
        elif op not in seen:
            seen.add(op)
            pending += [operand.owner for operand in op.operands]
