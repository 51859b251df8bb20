"""What each op does to one pair of elements."""

from __future__ import annotations

from typing import Any, NamedTuple

from comp.ir import Builder, FloatType, IntegerType, Op, Type, Value, i1
from comp_lmhlo import ops
from comp_std import arith


class ByKind(NamedTuple):
    floats: Any
    signed: Any
    unsigned: Any
    booleans: Any


SCALAR_OPS: dict[type[Op], ByKind] = {
    ops.Add: ByKind(arith.AddF, arith.AddI, arith.AddI, arith.OrI),
    ops.And: ByKind(None, arith.AndI, arith.AndI, arith.AndI),
    ops.Divide: ByKind(arith.DivF, arith.DivSI, arith.DivUI, None),
    ops.Maximum: ByKind(arith.MaximumF, arith.MaxSI, arith.MaxUI, arith.OrI),
    ops.Minimum: ByKind(arith.MinimumF, arith.MinSI, arith.MinUI, arith.AndI),
    ops.Multiply: ByKind(arith.MulF, arith.MulI, arith.MulI, arith.AndI),
    ops.Subtract: ByKind(arith.SubF, arith.SubI, arith.SubI, None),
}


def scalar_op(cls: type[Op], element: Type) -> Any:
    """The arith op for elements of this type, or None if there is none."""
    row = SCALAR_OPS[cls]
    if isinstance(element, IntegerType):
        return row.booleans if element is i1 else row.unsigned if element.is_unsigned else row.signed
    return row.floats if isinstance(element, FloatType) else None


def combine(b: Builder, cls: type[Op], lhs: Value, rhs: Value) -> Value:
    chosen = scalar_op(cls, lhs.type)
    return _divide(b, chosen, lhs, rhs) if chosen in (arith.DivSI, arith.DivUI) else b.emit(chosen, lhs, rhs)


def _divide(b: Builder, division: Any, lhs: Value, rhs: Value) -> Value:
    """The CPU would trap on x / 0 and on the least integer / -1."""

    def equals(value: Value, number: int) -> Value:
        return b.emit(arith.CmpI, value, arith.constant(b, number, value.type), predicate="eq")

    traps = by_zero = equals(rhs, 0)
    if division is arith.DivSI:
        overflows = b.emit(arith.AndI, equals(lhs, -(1 << lhs.type.width - 1)), equals(rhs, -1))
        traps = b.emit(arith.OrI, by_zero, overflows)
    quotient = b.emit(division, lhs, b.emit(arith.Select, traps, arith.constant(b, 1, rhs.type), rhs))
    return b.emit(arith.Select, by_zero, arith.constant(b, -1, lhs.type), quotient)
