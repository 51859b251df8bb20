"""Which tensors on the host are the same bytes, and how many bytes those are."""

from __future__ import annotations

from collections.abc import Iterable

from comp.ir import Op, ShapedType, TensorType, Value, element_bytes
from comp_shape.shapex import TieShape
from comp_std import tensor

ALIASES = frozenset({tensor.Reshape, tensor.Cast, tensor.Bitcast, TieShape})
"""Ops whose result is their first operand's memory, under another type."""


class Storages(dict[Value, Value]):
    """Maps each value of a function to the one that first named its memory."""

    def __init__(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if type(op) in ALIASES:
                self[op.results[0]] = self[op.operands[0]]

    def __missing__(self, value: Value) -> Value:
        return value

    def read_by(self, op: Op) -> list[Value]:
        """The storages that an op reads, itself or in its regions, once for each operand."""
        values = (*op.operands, *op.captures()) if op.regions else op.operands
        return [self[value] for value in values if isinstance(value.type, TensorType)]


def static_bytes(type: ShapedType) -> int:
    return type.size * element_bytes(type)
