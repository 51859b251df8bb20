"""Folds StableHLO ops whose operands are small constants or splats.

Only what NumPy computes exactly as the targets do is folded, so a fold never changes a result.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp.ir import DTYPES, Builder, DenseAttr, Op, Value
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import stablehlo as hlo

Array = NDArray[Any]
MAX_FOLDED_ELEMENTS = 64

constants = PatternSet()


def splat_of(value: Value) -> Array | None:
    """The one element of a constant that has no other."""
    owner = value.owner
    if type(owner) is not hlo.Constant:
        return None
    held = owner.attrs["value"]
    return held.data if held.data.ndim == 0 and held.type is value.type else None


def _constant_operands(op: Op) -> list[DenseAttr] | None:
    found = []
    for operand in op.operands:
        owner = operand.owner
        if type(owner) is not hlo.Constant or owner.attrs["value"].type is not operand.type:
            return None
        found.append(owner.attrs["value"])
    result = op.results[0].type
    return found if result.is_static and result.element in DTYPES else None


def _is_small(op: Op) -> bool:
    return all(value.type.size <= MAX_FOLDED_ELEMENTS for value in op.operands + op.results)


def emit_constant(op: Op, b: Builder, data: Any) -> Value:
    """The constant that stands for the result of `op`."""
    type = op.results[0].type
    data = np.asarray(data, DTYPES[type.element])
    if data.size > 1 and data.tobytes() == data.flat[:1].tobytes() * data.size:
        data = data.flat[:1]
    return b.insert(hlo.Constant((), (type,), {"value": DenseAttr(type, data)}, loc=op.loc)).results[0]


def _remainder(x: Array, y: Array) -> Array | None:
    return np.fmod(x, y) if (y > 0).all() else None


def _divide(x: Array, y: Array) -> Array | None:
    if x.dtype.kind == "f":
        return x / y
    return (x - np.fmod(x, y)) // y if (y > 0).all() else None


def _shift(shift: Callable[[Array, Array], Array], kind: str) -> Callable[[Array, Array], Array | None]:
    def fold(x: Array, y: Array) -> Array | None:
        bits = np.dtype(f"{kind}{x.itemsize}")
        within = ((y >= 0) & (y < 8 * x.itemsize)).all()
        return np.asarray(shift(x.view(bits), y.view(bits))).view(x.dtype) if within else None

    return fold


# The op, the kinds of NumPy element for which it folds, and the fold.
ARITHMETIC: dict[Any, tuple[str, Callable[..., Any]]] = {
    hlo.Add: ("biuf", np.add),
    hlo.Subtract: ("iuf", np.subtract),
    hlo.Multiply: ("biuf", np.multiply),
    hlo.Divide: ("iuf", _divide),
    hlo.Remainder: ("iu", _remainder),
    hlo.Negate: ("iuf", np.negative),
    hlo.Abs: ("if", np.abs),
    hlo.Sign: ("i", np.sign),
    hlo.Sqrt: ("f", np.sqrt),
    hlo.Maximum: ("biu", np.maximum),
    hlo.Minimum: ("biu", np.minimum),
    hlo.Clamp: ("iu", lambda low, x, high: np.minimum(np.maximum(x, low), high)),
    hlo.And: ("biu", np.bitwise_and),
    hlo.Or: ("biu", np.bitwise_or),
    hlo.Xor: ("biu", np.bitwise_xor),
    hlo.Not: ("biu", np.invert),
    hlo.ShiftLeft: ("iu", _shift(np.left_shift, "u")),
    hlo.ShiftRightLogical: ("iu", _shift(np.right_shift, "u")),
    hlo.ShiftRightArithmetic: ("iu", _shift(np.right_shift, "i")),
    hlo.Select: ("biuf", np.where),
}
_NATIVE = {np.dtype(name): np.dtype(name).kind for name in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()}  # noqa: SIM905


def _compare(op: hlo.Compare, x: Array, y: Array) -> Array | None:
    natural = {"f": "FLOAT", "i": "SIGNED"}.get(x.dtype.kind, "UNSIGNED")
    return getattr(operator, op.direction.lower())(x, y) if op.compare_type in (None, natural) else None


def _convert(op: Op, x: Array) -> Array | None:
    target = DTYPES[op.results[0].type.element]
    exact = target in _NATIVE and (x.dtype.kind != "f" or target.kind in "bf")
    rounds_once = x.dtype == np.float32 and target.name in ("float16", "bfloat16")
    return x.astype(target) if exact or rounds_once else None


@constants.on(*ARITHMETIC, hlo.Compare, hlo.Convert)
def fold_elementwise(op: Op, b: Builder) -> Value | None:
    if type(op.operands[-1].owner) is not hlo.Constant or (known := _constant_operands(op)) is None:
        return None
    data = [attribute.data for attribute in known]
    kind = _NATIVE.get(data[-1].dtype)
    if kind is None or any(array.size > MAX_FOLDED_ELEMENTS for array in data):
        return None
    with np.errstate(all="ignore"):
        if isinstance(op, hlo.Compare):
            folded = _compare(op, *data)
        elif type(op) is hlo.Convert:
            folded = _convert(op, *data)
        else:
            kinds, compute = ARITHMETIC[type(op)]
            folded = compute(*data) if kind in kinds else None
    return None if folded is None else emit_constant(op, b, folded)


def _broadcast(op: hlo.BroadcastInDim, x: Array) -> Array:
    shape = op.result.type.shape
    aligned = [x.shape[op.dims.index(d)] if d in op.dims else 1 for d in range(len(shape))]
    return np.broadcast_to(x.transpose(np.argsort(op.dims)).reshape(aligned), shape)


MOVEMENT: dict[Any, Any] = {
    hlo.BroadcastInDim: _broadcast,
    hlo.Reshape: lambda op, x: x.reshape(op.result.type.shape),
    hlo.Transpose: lambda op, x: x.transpose(op.dims),
    hlo.Reverse: lambda op, x: np.flip(x, op.dims),
    hlo.Slice: lambda op, x: x[tuple(map(slice, op.start_indices, op.limit_indices, op.strides))],
    hlo.Concatenate: lambda op, *parts: np.concatenate(parts, op.dim),
}


@constants.on(*MOVEMENT)
def fold_movement(op: Op, b: Builder) -> Value | None:
    """A moved splat is a splat, of any size."""
    if type(op.operands[0].owner) is not hlo.Constant or (known := _constant_operands(op)) is None:
        return None
    if len(known) == 1 and known[0].is_splat:
        return emit_constant(op, b, known[0].data)
    if not _is_small(op):
        return None
    return emit_constant(op, b, np.ascontiguousarray(MOVEMENT[type(op)](op, *(attribute.array for attribute in known))))
