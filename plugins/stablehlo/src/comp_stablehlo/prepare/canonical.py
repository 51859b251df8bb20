"""StableHLO's simplifications. Each holds bit for bit, for NaN, infinities and signed zeros too."""

from __future__ import annotations

import math
from typing import Any

from comp.ir import Builder, FloatType, IntegerType, Op, Value
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.constants import constants, splat_of

canonical = PatternSet(constants)

# x op n is x: the op, then n for integers and for floats.
NEUTRAL: dict[Any, tuple[int | None, float | None]] = {
    hlo.Add: (0, -0.0),
    hlo.Subtract: (0, 0.0),
    hlo.Multiply: (1, 1.0),
    hlo.Divide: (1, 1.0),
    hlo.Power: (1, 1.0),
    hlo.Maximum: (None, -math.inf),
    hlo.Minimum: (None, math.inf),
    hlo.And: (-1, None),
    hlo.Or: (0, None),
    hlo.Xor: (0, None),
    hlo.ShiftLeft: (0, None),
    hlo.ShiftRightArithmetic: (0, None),
    hlo.ShiftRightLogical: (0, None),
}


def _same(op: Op, value: Value) -> Value | None:
    """A value may stand for a result only if their types agree to the letter."""
    return value if value.type is op.results[0].type else None


def _is_neutral(op: Op, value: Value) -> bool:
    splat = splat_of(value)
    if splat is None:
        return False
    element = value.type.element
    for_integers, for_floats = NEUTRAL[type(op)]
    if isinstance(element, FloatType):
        return for_floats is not None and float(splat).hex() == for_floats.hex()
    if not isinstance(element, IntegerType) or for_integers is None:
        return False
    return (int(splat) - for_integers) % (1 << element.width) == 0


@canonical.on(*NEUTRAL)
def drop_neutral(op: Op, b: Builder) -> Value | None:
    """x + 0, x * 1, max(x, -inf), ... -> x"""
    lhs, rhs = op.operands
    if type(rhs.owner) is hlo.Constant and _is_neutral(op, rhs):
        return _same(op, lhs)
    if type(lhs.owner) is hlo.Constant and op.commutes and _is_neutral(op, lhs):
        return _same(op, rhs)
    return None


@canonical.on(hlo.Power)
def square(op: hlo.Binary, b: Builder) -> Value | None:
    """x ** 2 -> x * x"""
    exponent = splat_of(op.rhs)
    if exponent is None or exponent.dtype.kind == "c" or float(exponent) != 2 or not _same(op, op.lhs):
        return None
    return b.emit(hlo.Multiply, op.lhs, op.lhs)


@canonical.on(hlo.Not, hlo.Negate)
def undo_twice(op: hlo.Unary, b: Builder) -> Value | None:
    """not(not(x)) -> x, and -(-x) -> x"""
    inner: Any = op.operand.owner
    twice = type(inner) is type(op) and not isinstance(op.result.type.element, hlo.QuantizedType)
    return _same(op, inner.operand) if twice else None


@canonical.on(hlo.Real, hlo.Imag)
def part_of_complex(op: hlo.Unary, b: Builder) -> Value | None:
    """real(complex(x, y)) -> x, and imag(complex(x, y)) -> y"""
    inner = op.operand.owner
    return _same(op, inner.operands[type(op) is hlo.Imag]) if isinstance(inner, hlo.Complex) else None


@canonical.pattern
def known_choice(op: hlo.Select, b: Builder) -> Value | None:
    """select(true, x, y) -> x, and select(p, x, x) -> x"""
    pred, on_true, on_false = op.operands
    known = True if on_true is on_false else splat_of(pred)
    return None if known is None else _same(op, on_true if known else on_false)


@canonical.on(hlo.Convert, hlo.BitcastConvert)
def convert_to_own_type(op: Op, b: Builder) -> Value | None:
    return _same(op, op.operands[0])


@canonical.pattern
def simplify_reshape(op: hlo.Reshape, b: Builder) -> Value | bool | None:
    """reshape(reshape(x)) -> reshape(x), which is x if the shape is its own."""
    operand = op.operands[0]
    if isinstance(operand.owner, hlo.Reshape):
        op.set_operands(operand.owner.operands)
        return True
    return _same(op, operand)


@canonical.pattern
def simplify_broadcast(op: hlo.BroadcastInDim, b: Builder) -> Value | bool | None:
    """broadcast(broadcast(x, p), q) -> broadcast(x, q[p]), which is x if nothing moves or grows."""
    operand, dims = op.operands[0], op.dims
    inner = operand.owner
    if isinstance(inner, hlo.BroadcastInDim):
        op.set_operands(inner.operands)
        op.dims = tuple([dims[d] for d in inner.dims])
        return True
    return operand if operand.type is op.results[0].type and dims == tuple(range(len(dims))) else None


@canonical.pattern
def simplify_dynamic_broadcast(op: hlo.DynamicBroadcastInDim, b: Builder) -> bool:
    """dynamic_broadcast(broadcast(x, p), q) -> dynamic_broadcast(x, q[p]), where the inner one only adds ones."""
    inner = op.operand.owner
    if not isinstance(inner, hlo.BroadcastInDim) or not inner.operand.type.is_static:
        return False
    if inner.operand.type.size != op.operand.type.size or any(key.startswith("known_") for key in op.attrs):
        return False
    op.set_operand(0, inner.operand)
    op.dims = tuple([op.dims[d] for d in inner.dims])
    return True


@canonical.pattern
def simplify_transpose(op: hlo.Transpose, b: Builder) -> Value | bool | None:
    """transpose(transpose(x, p), q) -> transpose(x, p[q]), which is x if that is in order."""
    operand, dims = op.operands[0], op.dims
    inner = operand.owner
    if isinstance(inner, hlo.Transpose):
        op.set_operands(inner.operands)
        op.dims = tuple([inner.dims[d] for d in dims])
        return True
    return _same(op, operand) if dims == tuple(range(len(dims))) else None


@canonical.pattern
def reverse_nothing(op: hlo.Reverse, b: Builder) -> Value | None:
    """Reversing dimensions of extent 1 moves nothing."""
    return _same(op, op.operand) if all(op.operand.type.shape[d] == 1 for d in op.dims) else None


@canonical.pattern
def simplify_slice(op: hlo.Slice, b: Builder) -> Value | None:
    """A slice of everything is its operand, and one inside a part of a concatenation is a slice of that part."""
    operand = op.operands[0]
    if not operand.type.is_static:
        return None
    joined = operand.owner
    if operand.type is op.result.type or not isinstance(joined, hlo.Concatenate):
        return _same(op, operand)
    starts, limits, dim = list(op.start_indices), list(op.limit_indices), joined.dim
    for part in joined.operands:
        if not part.type.is_static or starts[dim] < 0 or part.type.element is not operand.type.element:
            return None
        if limits[dim] <= part.type.shape[dim]:
            ranges: dict[str, Any] = {"start_indices": tuple(starts), "limit_indices": tuple(limits)}
            return b.emit(hlo.Slice, part, strides=op.strides, type=op.result.type, **ranges)
        starts[dim] -= part.type.shape[dim]
        limits[dim] -= part.type.shape[dim]
    return None


@canonical.pattern
def pad_nothing(op: hlo.Pad, b: Builder) -> Value | None:
    return None if any(op.low + op.high + op.interior) else _same(op, op.operand)


@canonical.pattern
def simplify_concatenate(op: hlo.Concatenate, b: Builder) -> Value | bool | None:
    """Empty parts add nothing, and one part alone is the whole."""
    parts = [part for part in op.operands if part.type.shape[op.dim] != 0 or not part.type.is_static]
    if 0 < len(parts) < len(op.operands):
        op.set_operands(parts)
        return True
    return _same(op, parts[0]) if len(parts) == 1 else None


@canonical.pattern
def known_window(op: hlo.DynamicSlice, b: Builder) -> Value | None:
    """A dynamic_slice whose starts are constants, or cannot matter, is a slice."""
    if not op.operand.type.is_static:
        return None
    starts = []
    for start, size, extent in zip(op.start_indices, op.sizes, op.operand.type.shape, strict=True):
        known = 0 if size == extent else splat_of(start)
        if known is None:
            return None
        starts.append(min(max(int(known), 0), extent - size))
    limits = tuple([start + size for start, size in zip(starts, op.sizes, strict=True)])
    ones = (1,) * len(starts)
    return b.emit(
        hlo.Slice, op.operand, start_indices=tuple(starts), limit_indices=limits, strides=ones, type=op.result.type
    )


@canonical.pattern
def trivial_update(op: hlo.DynamicUpdateSlice, b: Builder) -> Value | None:
    """An update of everything is the result, and an update of nothing leaves the operand."""
    update = op.update.type
    if update is op.operand.type and update.is_static:
        return _same(op, op.update)
    return _same(op, op.operand) if 0 in update.shape else None


@canonical.pattern
def element_of_tuple(op: hlo.GetTupleElement, b: Builder) -> Value | None:
    """get_tuple_element(tuple(x0, x1, ...), i) -> xi"""
    packed = op.operand.owner
    return _same(op, packed.operands[op.index]) if isinstance(packed, hlo.Tuple) else None
