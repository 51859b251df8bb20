"""Rules for `arith` and `math`, on scalars and vectors alike."""

from __future__ import annotations

import math as numbers
from collections.abc import Callable
from functools import partial
from typing import Any

from comp.ir import DenseAttr, Op, Value, constant_of, element_type
from comp_affine import vector
from comp_llvm.emit.emitter import RULES, Emitter, rule
from comp_llvm.emit.types import LLVM, constant, holds_storage_floats
from comp_llvm.numerics import conversions, elementary, extrema, integers, libm, widened
from comp_llvm.numerics.lanes import Lanes
from comp_std import arith, math

Routine = Callable[..., Lanes]

INSTRUCTIONS = {
    arith.AddF: "fadd",
    arith.SubF: "fsub",
    arith.MulF: "fmul",
    arith.DivF: "fdiv",
    arith.AddI: "add",
    arith.SubI: "sub",
    arith.MulI: "mul",
    arith.DivSI: "sdiv",
    arith.DivUI: "udiv",
    arith.RemSI: "srem",
    arith.RemUI: "urem",
    arith.AndI: "and",
    arith.OrI: "or",
    arith.XOrI: "xor",
    arith.ShLI: "shl",
    arith.ShRSI: "ashr",
    arith.ShRUI: "lshr",
}

INTRINSICS = {
    arith.MaxSI: "smax",
    arith.MinSI: "smin",
    arith.MaxUI: "umax",
    arith.MinUI: "umin",
    arith.MaxNumF: "maximumnum",
    arith.MinNumF: "minimumnum",
    math.AbsF: "fabs",
    math.Ceil: "ceil",
    math.CopySign: "copysign",
    math.CtPop: "ctpop",
    math.Floor: "floor",
    math.Round: "round",
    math.RoundEven: "roundeven",
    math.Sqrt: "sqrt",
    math.Trunc: "trunc",
}


def _total_intrinsic(name: str) -> Routine:
    """For those with a flag that would leave one input undefined."""
    return lambda x: x.derive(f"call {x.type} @llvm.{name}({x}, i1 false)")


def _intrinsic(name: str) -> Routine:
    return lambda x, *others: x.intrinsic(name, *others)


ROUTINES: dict[type[Op], Routine] = {
    **{op: _intrinsic(name) for op, name in INTRINSICS.items()},
    arith.NegF: Lanes.__neg__,
    arith.RemF: partial(libm.call, "fmod"),
    arith.FloorDivSI: integers.floor_divide,
    arith.CeilDivSI: integers.ceil_divide,
    arith.CeilDivUI: integers.ceil_divide_unsigned,
    vector.DotPairs: integers.dot_pairs,
    math.AbsI: _total_intrinsic("abs"),
    math.CountLeadingZeros: _total_intrinsic("ctlz"),
    math.CountTrailingZeros: _total_intrinsic("cttz"),
    math.IPowI: integers.power,
    math.Erf: elementary.erf,
    math.Erfc: elementary.erfc,
    math.Exp: elementary.exp,
    math.ExpM1: elementary.expm1,
    math.Log: elementary.log,
    math.Log1p: elementary.log1p,
    math.Rsqrt: elementary.rsqrt,
    math.Tanh: elementary.tanh,
    math.Atan: widened.atan,
    math.Atan2: widened.atan2,
    math.Cbrt: widened.cbrt,
    math.Cos: widened.cos,
    math.Exp2: widened.exp2,
    math.Log2: widened.log2,
    math.Log10: widened.log10,
    math.PowF: widened.pow,
    math.Sin: widened.sin,
    math.Tan: widened.tan,
}


def _computable(e: Emitter, value: Value) -> Lanes:
    """A value in a type that the CPU computes in."""
    x = e.lanes(value)
    return conversions.extend(x, element_type(value.type)) if holds_storage_floats(value.type) else x


def _result(op: Op, computed: Lanes) -> str:
    type = op.results[0].type
    return (conversions.truncate(computed, element_type(type)) if holds_storage_floats(type) else computed).ref


@rule(arith.Constant)
def _constant(e: Emitter, op: arith.Constant) -> str:
    return constant(op.value, op.result.type)


@rule(*INSTRUCTIONS)
def _instruction(e: Emitter, op: Op) -> str:
    (lhs, rhs), instruction = op.operands, INSTRUCTIONS[type(op)]
    if not holds_storage_floats(lhs.type):
        return e.put(f"{instruction} {e.typed(lhs)}, {e.refs[rhs]}")
    x = _computable(e, lhs)
    return _result(op, x.derive(f"{instruction} {x}, {_computable(e, rhs).ref}"))


@rule(math.Fma)
def _fma(e: Emitter, op: Op) -> str:
    """The commonest op of all gets a short cut. LLVM's parser completes the intrinsic's name."""
    type = op.results[0].type
    if e.machine.has_fma and not holds_storage_floats(type):
        return e.put(f"call {LLVM[type]} @llvm.fma({', '.join(map(e.typed, op.operands))})")
    return _result(op, Lanes.fma(*[_computable(e, operand) for operand in op.operands]))


@rule(*ROUTINES)
def _routine(e: Emitter, op: Op) -> str:
    return _result(op, ROUTINES[type(op)](*[_computable(e, operand) for operand in op.operands]))


def _number(value: Value) -> float | None:
    """The number, other than NaN, that is known to be in every lane."""
    known = constant_of(value.owner.source if isinstance(value.owner, vector.Broadcast) else value)
    if isinstance(known, DenseAttr):
        known = float(known.data) if known.is_splat else None
    return None if known is None or numbers.isnan(known) else known


def _extremum(general: Routine, with_constant: Routine, e: Emitter, op: Op) -> str:
    lhs, rhs = op.operands
    for value, other in ((lhs, rhs), (rhs, lhs)):
        if (bound := _number(other)) is not None:
            return _result(op, with_constant(_computable(e, value), bound))
    return _result(op, general(_computable(e, lhs), _computable(e, rhs)))


RULES[arith.MaximumF] = partial(_extremum, extrema.maximum, extrema.maximum_with)
RULES[arith.MinimumF] = partial(_extremum, extrema.minimum, extrema.minimum_with)


@rule(arith.CmpI, arith.CmpF)
def _compare(e: Emitter, op: Any) -> str:
    lhs, rhs = (_computable(e, operand) for operand in op.operands)
    return e.put(f"{'fcmp' if lhs.is_float else 'icmp'} {op.predicate} {lhs}, {rhs.ref}")


@rule(arith.Select)
def _select(e: Emitter, op: Op) -> str:
    return e.put(f"select {', '.join(map(e.typed, op.operands))}")


def _ends(op: Any) -> tuple[Any, Any]:
    return element_type(op.operand.type), element_type(op.result.type)


@rule(arith.ExtSI, arith.ExtUI, arith.TruncI, arith.IndexCast, arith.IndexCastUI)
def _resize(e: Emitter, op: Any) -> str:
    source, target = _ends(op)
    extension = "zext" if isinstance(op, (arith.ExtUI, arith.IndexCastUI)) else "sext"
    return e.lanes(op.operand).cast("trunc" if target.width < source.width else extension, LLVM[target]).ref


@rule(arith.Bitcast)
def _bitcast(e: Emitter, op: Any) -> str:
    return e.lanes(op.operand).cast("bitcast", LLVM[_ends(op)[1]]).ref


def _is_computed_from(value: Value, narrow: Any) -> bool:
    """Whether one instruction made it of widened values and numbers. A NaN is then one of theirs, or the CPU's own."""
    op = value.owner
    return isinstance(op, (arith.AddF, arith.SubF, arith.MulF, arith.DivF)) and all(
        _ends(each.owner)[0] is narrow if isinstance(each.owner, arith.ExtF) else _number(each) is not None
        for each in op.operands
    )


@rule(arith.ExtF, arith.TruncF)
def _change_precision(e: Emitter, op: Any) -> str:
    x, target = _computable(e, op.operand), _ends(op)[1]
    if holds_storage_floats(target):
        return conversions.truncate(x, target, nans_fit=_is_computed_from(op.operand, target)).ref
    return x.cast("fpext" if target.width > x.width else "fptrunc", LLVM[target]).ref


@rule(arith.SIToFP, arith.UIToFP)
def _to_float(e: Emitter, op: Any) -> str:
    x, target, signed = e.lanes(op.operand), _ends(op)[1], isinstance(op, arith.SIToFP)
    if holds_storage_floats(target):
        return _result(op, conversions.integer_for_rounding(x, signed=signed))
    return x.cast("sitofp" if signed else "uitofp", LLVM[target]).ref


@rule(arith.FPToSI, arith.FPToUI)
def _to_integer(e: Emitter, op: Any) -> str:
    return conversions.to_integer(_computable(e, op.operand), _ends(op)[1].width, signed=type(op) is arith.FPToSI).ref
