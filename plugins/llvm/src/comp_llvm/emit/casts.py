"""Rules for conversions between element types."""

from __future__ import annotations

from typing import Any

from comp.ir import Value, element_type
from comp_llvm.emit.emitter import Emitter, rule
from comp_llvm.emit.operands import as_result, computable, known_number
from comp_llvm.emit.types import LLVM, holds_storage_floats
from comp_llvm.numerics import conversions
from comp_std import arith


def _ends(op: Any) -> tuple[Any, Any]:
    return element_type(op.operand.type), element_type(op.result.type)


@rule(arith.ExtSI, arith.ExtUI, arith.TruncI, arith.IndexCast, arith.IndexCastUI)
def _resize(e: Emitter, op: Any) -> str:
    source, target = _ends(op)
    extension = "zext" if isinstance(op, (arith.ExtUI, arith.IndexCastUI)) else "sext"
    return e.numbers(op.operand).cast("trunc" if target.width < source.width else extension, LLVM[target]).ref


@rule(arith.Bitcast)
def _bitcast(e: Emitter, op: Any) -> str:
    return e.numbers(op.operand).cast("bitcast", LLVM[_ends(op)[1]]).ref


def _is_computed_from(value: Value, narrow: Any) -> bool:
    """Whether one instruction made it of widened values and numbers. A NaN is then one of theirs, or the CPU's own."""
    op = value.owner
    return isinstance(op, (arith.AddF, arith.SubF, arith.MulF, arith.DivF)) and all(
        _ends(each.owner)[0] is narrow if isinstance(each.owner, arith.ExtF) else known_number(each) is not None
        for each in op.operands
    )


@rule(arith.ExtF, arith.TruncF)
def _change_precision(e: Emitter, op: Any) -> str:
    x, target = computable(e, op.operand), _ends(op)[1]
    if holds_storage_floats(target):
        return conversions.truncate(x, target, nans_fit=_is_computed_from(op.operand, target)).ref
    return x.cast("fpext" if target.width > x.width else "fptrunc", LLVM[target]).ref


@rule(arith.SIToFP, arith.UIToFP)
def _to_float(e: Emitter, op: Any) -> str:
    x, target, signed = e.numbers(op.operand), _ends(op)[1], isinstance(op, arith.SIToFP)
    if holds_storage_floats(target):
        return as_result(op, conversions.integer_for_rounding(x, signed=signed))
    return x.cast("sitofp" if signed else "uitofp", LLVM[target]).ref


@rule(arith.FPToSI, arith.FPToUI)
def _to_integer(e: Emitter, op: Any) -> str:
    return conversions.to_integer(computable(e, op.operand), _ends(op)[1].width, signed=type(op) is arith.FPToSI).ref
