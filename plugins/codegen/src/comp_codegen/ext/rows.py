"""Splits an op that works along its last dimension into tasks of whole rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeVar

from comp.ir import Builder, Op, Value
from comp_shape.extents import Extent, as_value, extents
from comp_std import arith, cf

_TASK_ELEMENTS = 1024  # enough work to be worth another thread
_LONGEST_ROW = (1 << 31) - 1  # positions are held in 32 bits

Count = TypeVar("Count", int, Extent)


class Rows:
    """The rows of an op's first operand. The host's arithmetic on dynamic extents goes before the op."""

    def __init__(self, op: Op) -> None:
        b = Builder.before(op)
        self.shape = extents(op.operands[0], b)
        self.dynamic = [extent for extent in self.shape if isinstance(extent, Value)]
        self.length = self.shape[-1]
        _check_length(b, op, self.length)
        self.count = product(b, self.shape[:-1])
        self.per_task = (_TASK_ELEMENTS // (self.length or 1) if isinstance(self.length, int) else 0) or 1
        self.tasks = ceil_divide(b, self.count, self.per_task)
        self.header: list[Extent] = [self.count, self.per_task, self.length]


def product(b: Builder, factors: Sequence[Extent]) -> Extent:
    total: Extent = math.prod(factor for factor in factors if isinstance(factor, int))
    for factor in factors:
        if isinstance(factor, Value):
            total = b.emit(arith.MulI, as_value(b, total), factor)
    return total


def ceil_divide(b: Builder, count: Count, size: int) -> Count:
    return -(-count // size) if isinstance(count, int) else b.emit(arith.CeilDivUI, count, as_value(b, size))


def _check_length(b: Builder, op: Op, length: Extent) -> None:
    message = f"takes rows of at most {_LONGEST_ROW} elements"
    if isinstance(length, Value):
        fits = b.emit(arith.CmpI, length, as_value(b, _LONGEST_ROW), predicate="ule")
        b.create(cf.Assert, fits, (), message=f"{op.op_name} {message}")
    elif length > _LONGEST_ROW:
        raise op.error(message)
