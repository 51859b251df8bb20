"""Reading and tying the extents of tensors. An extent is an integer, or an `index` value if it is dynamic."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any, TypeAlias

from comp.ir import DYNAMIC, UNIT, Builder, DenseAttr, Value, constant_of
from comp_shape.shapex import MakeRankedShape, RankedDim, RankedShapeType, TieShape
from comp_std import arith, tensor

Extent: TypeAlias = "int | Value"

BROADCAST = "shape.broadcast"
"""Marks the select that broadcasts its last two operands, and the assertion that its two values can be."""
WHEN_TAKEN = "shape.checked_when_taken"
"""Marks a branch whose shapes need to fit only in the region that runs."""
_RECENT_USERS = 32


def extents(value: Value, b: Builder | None = None) -> list[Extent]:
    """A tensor's extents. One with a `?` must be tied to its shape, unless `b` is there to emit ops that ask."""
    shape = value.type.shape
    if DYNAMIC not in shape:
        return list(shape)
    tied = value.owner
    if isinstance(tied, TieShape):
        return shape_extents(tied.shape, b)
    assert b is not None, f"{value} is not tied to a shape"
    return [b.emit(tensor.Dim, value, arith.constant(b, d)) if n == DYNAMIC else n for d, n in enumerate(shape)]


def filled(shape: Sequence[int], dynamic: Sequence[Value]) -> list[Extent]:
    """A type's shape, with the values of `dynamic` in the places of its `?`."""
    values = iter(dynamic)
    return [next(values) if extent == DYNAMIC else extent for extent in shape]


def shape_extents(shape: Value, b: Builder | None = None) -> list[Extent]:
    """The extents of a ranked shape. Without `b`, one with a `?` must come from `make_ranked_shape`."""
    static = shape.type.shape
    if isinstance(shape.owner, MakeRankedShape) or DYNAMIC not in static:
        return filled(static, getattr(shape.owner, "operands", ()))
    assert b is not None, f"{shape} does not list its extents"
    return [b.emit(RankedDim, shape, index=d) if n == DYNAMIC else n for d, n in enumerate(static)]


def elements(value: Value) -> list[Extent]:
    """The elements of a shape operand, which is a constant or a `tensor.from_elements`."""
    known = constant_of(value)
    if isinstance(known, DenseAttr):
        return [int(element) for element in known.array.flat]
    assert isinstance(value.owner, tensor.FromElements), f"{value} is not made of scalars"
    return [scalar if (n := arith.integer_of(scalar)) is None else n for scalar in value.owner.operands]


def broadcast_extents(b: Builder, given: Sequence[Extent]) -> Extent:
    """The extent that these broadcast to: the first that is not 1."""
    known = [extent for extent in given if isinstance(extent, int) and extent != 1]
    unknown = list(dict.fromkeys(extent for extent in given if not isinstance(extent, int)))
    if known or not unknown:
        return known[0] if known else 1
    joined = unknown[0]
    marked: dict[str, Any] = {BROADCAST: UNIT}
    for extent in unknown[1:]:
        is_one = b.emit(arith.CmpI, joined, arith.constant(b, 1), predicate="eq")
        joined = b.emit(arith.Select, is_one, extent, joined, **marked)
    return joined


def static_shape(given: Sequence[Extent]) -> tuple[int, ...]:
    """The shape that a type spells for these extents."""
    return tuple([extent if isinstance(extent, int) else DYNAMIC for extent in given])


def as_value(b: Builder, extent: Extent) -> Value:
    return arith.constant(b, extent) if isinstance(extent, int) else extent


def make_shape(b: Builder, shape: Sequence[int], given: Sequence[Extent]) -> Value:
    """A ranked shape of the type `shape`, whose `?` take their extents from the same places of `given`."""
    dynamic = [as_value(b, extent) for extent, static in zip(given, shape, strict=True) if static == DYNAMIC]
    type = RankedShapeType(shape)
    if b.anchor is None and dynamic:  # At the end of a block, all that stands in it can be used again.
        for user in islice(reversed(dynamic[-1].uses), _RECENT_USERS):
            is_near = isinstance(user, MakeRankedShape) and user.block is b.block
            if is_near and user.results[0].type is type and list(user.operands) == dynamic:
                return user.results[0]
    return b.emit(MakeRankedShape, dynamic, type=type)


def tie(b: Builder, value: Value, given: Sequence[Extent]) -> Value:
    """The tensor, tied to its extents if its type has a `?`."""
    static = value.type.shape
    if DYNAMIC not in static:
        return value
    for operand in getattr(value.owner, "operands", ()):  # Most results have the shape of an operand.
        made = operand.owner.shape.owner if type(operand.owner) is TieShape else None
        if type(made) is MakeRankedShape and operand.type.shape == static and extents(operand) == list(given):
            return b.emit(TieShape, value, made.results[0])
    return b.emit(TieShape, value, make_shape(b, static, given))


def untied(value: Value) -> Value:
    """The value under any ties."""
    while isinstance(value.owner, TieShape):
        value = value.owner.operand
    return value
