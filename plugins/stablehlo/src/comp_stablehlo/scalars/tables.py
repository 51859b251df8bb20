"""Elementwise ops to arith and math. Nothing here may trap, whatever the operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import DTYPES, ComplexType, FloatType, Value, element_type, float_limits, i1
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic, is_unsigned, stored
from comp_std import arith, math


def _width(value: Value) -> int:
    return int(element_type(value.type).width)


def _logistic(e: Arithmetic, x: Value) -> Value:
    small = e(math.Exp, e(arith.NegF, e(math.AbsF, x)))
    return e(arith.DivF, e.select(e.compare("olt", x, 0), small, 1), e(arith.AddF, small, 1))


def _dividing(op: Any, by_zero: Callable[[Value], Any]) -> Any:
    """Dividing by 1 instead gives the right result for the one quotient that overflows."""

    def lower(e: Arithmetic, x: Value, y: Value) -> Value:
        if arith.integer_of(y) not in (None, 0, -1):
            return e(op, x, y)
        unsafe = is_zero = e.compare("eq", y, 0)
        if op in (arith.DivSI, arith.RemSI):
            overflows = e(arith.AndI, e.compare("eq", x, -(1 << _width(x) - 1)), e.compare("eq", y, -1))
            unsafe = e(arith.OrI, is_zero, overflows)
        return e.select(is_zero, by_zero(x), e(op, x, e.select(unsafe, 1, y)))

    return lower


def _shift(op: Any) -> Any:
    def lower(e: Arithmetic, x: Value, y: Value) -> Value:
        width, known = _width(x), arith.integer_of(y)
        if known is not None and 0 <= known < width:
            return e(op, x, y)
        shifted = e(op, x, e(arith.MinUI, y, width - 1))
        return shifted if op is arith.ShRSI else e.select(e.compare("ule", y, width - 1), shifted, 0)

    return lower


def _unsigned_power(e: Arithmetic, x: Value, y: Value) -> Value:
    known, width = arith.integer_of(y), _width(x)
    power = e.constant(1, element_type(x.type))
    for bit in range(width if known is None else (known % (1 << width)).bit_length()):
        x = e(arith.MulI, x, x) if bit else x
        if known is None:
            power = e.select(e.compare("ne", e(arith.AndI, y, 1 << bit), 0), e(arith.MulI, power, x), power)
        elif known >> bit & 1:
            power = e(arith.MulI, power, x)
    return power


def _signed_power(e: Arithmetic, x: Value, y: Value) -> Value:
    known = arith.integer_of(y)
    return e(math.IPowI, x, y) if known is None or known < 0 else _unsigned_power(e, x, y)


def _clamp(maximum: Any, minimum: Any) -> Any:
    return lambda e, low, x, high: e(minimum, e(maximum, x, low), high)


# An entry is an op with the same operands, or a function of an `Arithmetic` and the operands.
FLOAT: dict[Any, Any] = {
    hlo.Add: arith.AddF,
    hlo.Subtract: arith.SubF,
    hlo.Multiply: arith.MulF,
    hlo.Divide: arith.DivF,
    hlo.Remainder: arith.RemF,
    hlo.Maximum: arith.MaximumF,
    hlo.Minimum: arith.MinimumF,
    hlo.Negate: arith.NegF,
    hlo.Abs: math.AbsF,
    hlo.Ceil: math.Ceil,
    hlo.Floor: math.Floor,
    hlo.RoundNearestAfz: math.Round,
    hlo.RoundNearestEven: math.RoundEven,
    hlo.Sqrt: math.Sqrt,
    hlo.Rsqrt: math.Rsqrt,
    hlo.Cbrt: math.Cbrt,
    hlo.Exponential: math.Exp,
    hlo.Exp2: math.Exp2,
    hlo.ExponentialMinusOne: math.ExpM1,
    hlo.Log: math.Log,
    hlo.Log2: math.Log2,
    hlo.Fma: math.Fma,
    hlo.LogPlusOne: math.Log1p,
    hlo.Sine: math.Sin,
    hlo.Cosine: math.Cos,
    hlo.Tan: math.Tan,
    hlo.Tanh: math.Tanh,
    hlo.Atan2: math.Atan2,
    hlo.Power: math.PowF,
    chlo.Erf: math.Erf,
    chlo.Erfc: math.Erfc,
    hlo.Logistic: _logistic,
    hlo.Clamp: _clamp(arith.MaximumF, arith.MinimumF),
    hlo.Sign: lambda e, x: e.select(e.compare("one", x, 0), e(math.CopySign, 1, x), x),
    hlo.IsFinite: lambda e, x: e.compare("olt", e(math.AbsF, x), float("inf")),
}
SIGNED: dict[Any, Any] = {
    hlo.Add: arith.AddI,
    hlo.Subtract: arith.SubI,
    hlo.Multiply: arith.MulI,
    hlo.Divide: _dividing(arith.DivSI, lambda x: -1),
    hlo.Remainder: _dividing(arith.RemSI, lambda x: x),
    hlo.Maximum: arith.MaxSI,
    hlo.Minimum: arith.MinSI,
    hlo.Negate: lambda e, x: e(arith.SubI, 0, x),
    hlo.Abs: lambda e, x: e(arith.MaxSI, x, e(arith.SubI, 0, x)),
    hlo.Power: _signed_power,
    hlo.Clamp: _clamp(arith.MaxSI, arith.MinSI),
    hlo.Sign: lambda e, x: e(arith.MinSI, e(arith.MaxSI, x, -1), 1),
    hlo.And: arith.AndI,
    hlo.Or: arith.OrI,
    hlo.Xor: arith.XOrI,
    hlo.Not: lambda e, x: e(arith.XOrI, x, -1),
    hlo.Popcnt: math.CtPop,
    hlo.CountLeadingZeros: math.CountLeadingZeros,
    hlo.ShiftLeft: _shift(arith.ShLI),
    hlo.ShiftRightLogical: _shift(arith.ShRUI),
    hlo.ShiftRightArithmetic: _shift(arith.ShRSI),
}
UNSIGNED = SIGNED | {
    hlo.Divide: _dividing(arith.DivUI, lambda x: -1),
    hlo.Remainder: _dividing(arith.RemUI, lambda x: x),
    hlo.Maximum: arith.MaxUI,
    hlo.Minimum: arith.MinUI,
    hlo.Power: _unsigned_power,
    hlo.Clamp: _clamp(arith.MaxUI, arith.MinUI),
}
BOOLEAN = UNSIGNED | {
    hlo.Add: arith.OrI,
    hlo.Multiply: arith.AndI,
    hlo.Maximum: arith.OrI,
    hlo.Minimum: arith.AndI,
    hlo.Clamp: _clamp(arith.OrI, arith.AndI),
}
PART_BY_PART = {op: FLOAT[op] for op in (hlo.Add, hlo.Subtract, hlo.Negate)}


def table_for(element: Any) -> dict[Any, Any]:
    if type(element) is FloatType:
        return FLOAT
    if type(element) is ComplexType:
        return PART_BY_PART
    return BOOLEAN if element is i1 else UNSIGNED if is_unsigned(element) else SIGNED


def _compare(op: hlo.Compare, e: Arithmetic, x: Value, y: Value) -> Value:
    element, direction = op.lhs.type.element, op.direction.lower()
    if type(element) is FloatType:
        if op.compare_type != "TOTALORDER":
            return e.compare("une" if direction == "ne" else "o" + direction, e.widen(x), e.widen(y))
        x, y = e.ordered_bits(x), e.ordered_bits(y)
    return e.compare(direction if direction in ("eq", "ne") else "su"[is_unsigned(element)] + direction, x, y)


def _reduce_precision(op: hlo.ReducePrecision, e: Arithmetic, x: Value) -> Value:
    own = float_limits(DTYPES[element_type(x.type)])
    wide = e.widen(x)
    element, bits = element_type(wide.type), e.bits(wide)
    mantissa = float_limits(DTYPES[element]).nmant
    if op.mantissa_bits < own.nmant:
        dropped = mantissa - op.mantissa_bits
        is_odd = e(arith.AndI, e(arith.ShRUI, bits, dropped), 1)
        bits = e(arith.AndI, e(arith.AddI, bits, e(arith.AddI, is_odd, (1 << dropped - 1) - 1)), -(1 << dropped))
    rounded = e.cast(arith.Bitcast, bits, element)
    if op.mantissa_bits < own.nmant and own.minexp > float_limits(DTYPES[element]).minexp:
        # Widening made the type's subnormals normal, but they round to multiples of a fixed step.
        step = 2.0 ** (own.minexp - op.mantissa_bits)
        stepped = e(arith.MulF, e(math.RoundEven, e(arith.MulF, wide, 1 / step)), step)
        rounded = e.select(e.compare("olt", e(math.AbsF, wide), 2.0**own.minexp), stepped, rounded)
    if op.exponent_bits < own.nexp:
        size, bias = e(math.AbsF, rounded), (1 << op.exponent_bits - 1) - 1
        size = e.select(e.compare("oge", size, 2.0 ** (bias + 1)), float("inf"), size)
        rounded = e(math.CopySign, e.select(e.compare("olt", size, 2.0 ** (1 - bias)), 0, size), wide)
    for_nan = wide if op.mantissa_bits else float("inf")  # Without a mantissa there are no NaNs.
    return e.cast(arith.TruncF, e.select(e.compare("uno", wide, wide), for_nan, rounded), element_type(x.type))


def lower_elementwise(op: Any, e: Arithmetic, operands: Sequence[Sequence[Value]]) -> list[Value] | None:
    """`operands` holds the parts of each operand, all of one shape."""
    kind, element, (first, *rest) = type(op), op.operands[-1].type.element, operands
    if (lower := table_for(element).get(kind)) is not None:
        results, target = [], stored(op.results[0].type.element)
        for values in zip(*operands, strict=True):
            wide = [e.widen(value) for value in values]
            result = e.b.emit(lower, *wide) if isinstance(lower, type) else lower(e, *wide)
            results.append(e.cast(arith.TruncF, result, target))
        return results
    if kind is hlo.Select:
        return [e.select(first[0], yes, no) for yes, no in zip(*rest, strict=True)]
    if kind is hlo.Complex:
        return [first[0], rest[0][0]]
    if kind is hlo.Real:
        return [first[0]]
    if kind is hlo.Imag:
        return [first[1] if len(first) == 2 else e.constant(0, element)]
    if kind is hlo.Convert:
        target = op.result.type.element
        parts = [e.convert(part, element, target) for part in first[: 1 + isinstance(target, ComplexType)]]
        return [*parts, e.constant(0, target.element)] if len(first) == 1 and type(target) is ComplexType else parts
    if kind is hlo.Compare and len(first) == 1:
        return [_compare(op, e, first[0], rest[0][0])]
    return [_reduce_precision(op, e, first[0])] if kind is hlo.ReducePrecision else None
