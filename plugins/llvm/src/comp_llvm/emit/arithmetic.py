"""Rules for `arith` and `math`, on scalars and vectors alike."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from comp.ir import DenseAttr, Op, Value, bf16, element_type
from comp_affine import vector
from comp_llvm.emit.emitter import RULES, Emitter, rule
from comp_llvm.emit.operands import as_result, computable, known_lanes, known_number
from comp_llvm.emit.types import LLVM, constant, holds_storage_floats
from comp_llvm.numerics import angles, elementary, extrema, integers, powers
from comp_llvm.numerics.numbers import Numbers, vector_of
from comp_llvm.numerics.routines import Routine
from comp_std import arith, math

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
    arith.NegF: Numbers.__neg__,
    arith.FloorDivSI: integers.floor_divide,
    arith.CeilDivSI: integers.ceil_divide,
    arith.CeilDivUI: integers.ceil_divide_unsigned,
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
    math.Atan: angles.atan,
    math.Atan2: angles.atan2,
    math.Cbrt: powers.cbrt,
    math.Cos: angles.cos,
    math.Exp2: powers.exp2,
    math.Log2: powers.log2,
    math.Log10: powers.log10,
    math.Sin: angles.sin,
    math.Tan: angles.tan,
}


@rule(arith.Constant)
def _constant(e: Emitter, op: arith.Constant) -> str:
    return constant(op.value, op.result.type)


@rule(*INSTRUCTIONS)
def _instruction(e: Emitter, op: Op) -> str:
    (lhs, rhs), instruction = op.operands, INSTRUCTIONS[type(op)]
    if not holds_storage_floats(lhs.type):
        return e.put(f"{instruction} {e.typed(lhs)}, {e.refs[rhs]}")
    x = computable(e, lhs)
    return as_result(op, x.derive(f"{instruction} {x}, {computable(e, rhs).ref}"))


@rule(math.Fma)
def _fma(e: Emitter, op: Op) -> str:
    """The commonest op of all gets a short cut. LLVM's parser completes the intrinsic's name."""
    type = op.results[0].type
    if e.machine.has_fma and not holds_storage_floats(type):
        return e.put(f"call {LLVM[type]} @llvm.fma({', '.join(map(e.typed, op.operands))})")
    return as_result(op, Numbers.fma(*[computable(e, operand) for operand in op.operands]))


@rule(vector.Intrinsic)
def _named_intrinsic(e: Emitter, op: vector.Intrinsic) -> str:
    def typed(value: Value) -> str:
        if element_type(value.type) is not bf16:
            return e.typed(value)
        spelt = vector_of("bfloat", value.type.size)  # Elsewhere it is held as an integer.
        return f"{spelt} {e.put(f'bitcast {e.typed(value)} to {spelt}')}"

    return e.put(f"call {LLVM[op.result.type]} @llvm.{op.name}({', '.join(map(typed, op.operands))})")


@rule(vector.Bitcast)
def _regrouped(e: Emitter, op: vector.Bitcast) -> str:
    return e.put(f"bitcast {e.typed(op.source)} to {LLVM[op.result.type]}")


@rule(*ROUTINES)
def _routine(e: Emitter, op: Op) -> str:
    return as_result(op, ROUTINES[type(op)](*[computable(e, operand) for operand in op.operands]))


@rule(arith.RemF)
def _remainder(e: Emitter, op: Op) -> str:
    x, period = computable(e, op.operands[0]), known_number(op.operands[1])
    quick = None if period is None else angles.fmod_by(x, period)
    return as_result(op, angles.fmod(x, computable(e, op.operands[1])) if quick is None else quick)


@rule(math.PowF)
def _power(e: Emitter, op: Op) -> str:
    base, exponent = op.operands
    x, known = computable(e, base), known_number(exponent)
    return as_result(op, powers.pow(x, computable(e, exponent)) if known is None else powers.constant_power(x, known))


def _extremum(general: Routine, with_constant: Routine, e: Emitter, op: Op) -> str:
    lhs, rhs = op.operands
    for value, other in ((lhs, rhs), (rhs, lhs)):
        if (bound := known_number(other)) is not None:
            return as_result(op, with_constant(computable(e, value), bound))
    return as_result(op, general(computable(e, lhs), computable(e, rhs)))


RULES[arith.MaximumF] = partial(_extremum, extrema.maximum, extrema.maximum_with)
RULES[arith.MinimumF] = partial(_extremum, extrema.minimum, extrema.minimum_with)


@rule(arith.CmpI, arith.CmpF)
def _compare(e: Emitter, op: Any) -> str:
    left, right = map(known_lanes, op.operands)
    if op.predicate[0] == "s" and isinstance(left, np.ndarray) and right is not None and left.dtype.kind == "i":
        # A CPU without masked accesses needs a branch for each lane, unless LLVM sees that the mask is a constant.
        lanes = getattr(operator, op.predicate[1:])(left, right)
        return constant(DenseAttr(op.result.type, lanes), op.result.type)
    lhs, rhs = (computable(e, operand) for operand in op.operands)
    return e.put(f"{'fcmp' if lhs.is_float else 'icmp'} {op.predicate} {lhs}, {rhs.ref}")


@rule(arith.Select)
def _select(e: Emitter, op: Op) -> str:
    return e.put(f"select {', '.join(map(e.typed, op.operands))}")
