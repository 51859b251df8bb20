"""Scalar `arith` ops as VM arithmetic.

The VM has i32 and i64. A narrower integer lives in one of them sign-extended, except that an i1 is 0 or 1.
Each rule sees operands of the original types, and returns what replaces the result.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from comp.ir import Builder, IntegerType, Op, Value, i32, i64
from comp_std import arith
from comp_std.integers import wrap
from comp_vm import ops as vm


def register_type(type: Any) -> IntegerType:
    return i32 if type.width <= 32 else i64


def constant(b: Builder, value: int, type: Any) -> Value:
    held, value = register_type(type), wrap(int(value), type.width)
    if value == 0:
        return b.insert(vm.ZERO[held]((), (held,), loc=b.loc)).results[0]
    return b.insert(vm.NONZERO[held]((), (held,), {"value": value}, loc=b.loc)).results[0]


def binary(b: Builder, name: str, lhs: Value, rhs: Value) -> Value:
    return b.emit(vm.BINARY[name, register_type(lhs.type)], lhs, rhs)


def narrow(b: Builder, value: Value, type: Any) -> Value:
    """The low bits of `value`, as a `type` is held."""
    return b.emit(vm.ExtU if type.width == 1 else vm.ExtS, value, bits=type.width, type=register_type(type))


def _read(b: Builder, value: Value, signed: bool) -> Value:
    """`value` extended, as an op on its whole register must see it."""
    width = value.type.width
    if width in (32, 64) or signed == (width != 1):
        return value
    return b.emit(vm.ExtS if signed else vm.ExtU, value, bits=width, type=register_type(value.type))


def _arithmetic(compute: Callable[[Builder, Value, Value], Value], signed: bool | None, op: Op, b: Builder) -> Value:
    lhs, rhs = op.operands if signed is None else [_read(b, operand, signed) for operand in op.operands]
    result, type = compute(b, lhs, rhs), op.results[0].type
    return result if type.width in (32, 64) else narrow(b, result, type)


def _rounded_division(sign: str, up: bool, b: Builder, lhs: Value, rhs: Value) -> Value:
    quotient, remainder = binary(b, "div" + sign, lhs, rhs), binary(b, "rem" + sign, lhs, rhs)
    zero, one = constant(b, 0, quotient.type), constant(b, 1, quotient.type)
    adjust = binary(b, "cmp.ne", remainder, zero)
    if sign == ".s":  # Truncation has already rounded a negative quotient up, and a positive one down.
        adjust = binary(
            b, "and", adjust, binary(b, "cmp.gte.s" if up else "cmp.lt.s", binary(b, "xor", lhs, rhs), zero)
        )
    return b.emit(vm.Select, adjust, binary(b, "add" if up else "sub", quotient, one), quotient, type=quotient.type)


def _compare(op: arith.CmpI, b: Builder) -> Value:
    predicate = op.predicate
    if predicate in ("eq", "ne"):
        return binary(b, f"cmp.{predicate}", op.lhs, op.rhs)
    # Sign extension keeps the unsigned order.
    lhs, rhs = [_read(b, operand, True) for operand in op.operands] if predicate[0] == "s" else op.operands
    return binary(b, f"cmp.{predicate[1:].replace('e', 'te')}.{predicate[0]}", lhs, rhs)


def _cast(signed: bool, op: arith.Cast, b: Builder) -> Value:
    value, source, target = op.operand, op.operand.type, op.result.type
    same_register = register_type(source) is register_type(target)
    if target.width < source.width:
        return value if same_register and _fits(value, target.width) else narrow(b, value, target)
    if target.width == source.width or (same_register and signed == (source.width != 1)):
        return value
    return b.emit(vm.ExtS if signed else vm.ExtU, value, bits=source.width, type=register_type(target))


def _fits(value: Value, width: int) -> bool:
    """Whether `value` was widened from an integer that is held just as one of `width` bits would be."""
    owner = value.owner
    if type(owner) not in (arith.ExtSI, arith.ExtUI):
        return False
    source = cast(Op, owner).operands[0].type.width
    if type(owner) is arith.ExtSI:
        return bool(source <= width and width != 1)
    return bool(source < width or source == width == 1)


def _named(name: str) -> Callable[[Builder, Value, Value], Value]:
    return lambda b, lhs, rhs: binary(b, name, lhs, rhs)


_SIGNLESS = {arith.AddI: "add", arith.SubI: "sub", arith.MulI: "mul", arith.ShLI: "shl"}
_CLOSED = {arith.AndI: "and", arith.OrI: "or", arith.XOrI: "xor", arith.MinUI: "min.u", arith.MaxUI: "max.u"}
_SIGNED = {arith.DivSI: "div.s", arith.RemSI: "rem.s", arith.ShRSI: "shr.s", arith.MinSI: "min.s", arith.MaxSI: "max.s"}
_UNSIGNED = {arith.DivUI: "div.u", arith.RemUI: "rem.u", arith.ShRUI: "shr.u"}

RULES: dict[type[Op], Callable[[Any, Builder], Value]] = {
    arith.Constant: lambda op, b: constant(b, op.value, op.result.type),
    arith.Select: lambda op, b: b.emit(vm.Select, *op.operands, type=op.result.type),
    arith.CmpI: _compare,
    **{cls: lambda op, b: binary(b, _CLOSED[type(op)], *op.operands) for cls in _CLOSED},
    **{
        cls: partial(_arithmetic, _named(name), signed)
        for names, signed in ((_SIGNLESS, None), (_SIGNED, True), (_UNSIGNED, False))
        for cls, name in names.items()
    },
    arith.FloorDivSI: partial(_arithmetic, partial(_rounded_division, ".s", False), True),
    arith.CeilDivSI: partial(_arithmetic, partial(_rounded_division, ".s", True), True),
    arith.CeilDivUI: partial(_arithmetic, partial(_rounded_division, ".u", True), False),
    **dict.fromkeys((arith.ExtSI, arith.TruncI, arith.IndexCast, arith.Bitcast), partial(_cast, True)),
    **dict.fromkeys((arith.ExtUI, arith.IndexCastUI), partial(_cast, False)),
}
