"""Checks that the verifiers of several dialects share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from comp.ir import DYNAMIC, Op, ShapedType, Type, Value


def types_of(values: Iterable[Value]) -> tuple[Type, ...]:
    return tuple([value.type for value in values])


def expect_types(op: Op, what: str, values: Iterable[Value], expected: Iterable[Type]) -> None:
    found, wanted = types_of(values), tuple(expected)
    if found != wanted:
        raise op.error(f"needs {what} of the types ({', '.join(map(str, wanted))}), got ({', '.join(map(str, found))})")


def expect_indices(op: Op, shaped: ShapedType, indices: Sequence[Value]) -> None:
    if len(indices) != shaped.rank:
        raise op.error(f"needs {shaped.rank} indices for {shaped}, got {len(indices)}")


def expect_extents(op: Op, shaped: ShapedType, extents: Sequence[Value]) -> None:
    if len(extents) != shaped.shape.count(DYNAMIC):
        raise op.error(f"needs one extent for each '?' of {shaped}, got {len(extents)}")
