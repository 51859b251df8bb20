"""The pass `convert-shape-to-std`: the shape dialect becomes arithmetic on one scalar per extent."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations, zip_longest
from typing import Any

from comp.context import Context
from comp.ir import UNIT, Builder, Op, TensorType, Value, i1, index
from comp.rewrite import PatternSet, apply_patterns, fold_op
from comp_shape import shape
from comp_shape.extents import BROADCAST, as_value, broadcast_extents, extents
from comp_std import arith, cf, tensor
from comp_std.regions import splice

patterns = PatternSet()


def run(root: Op, context: Context) -> None:
    if any(cls.dialect is shape.shape for cls in {type(op) for op in root.walk()}):
        apply_patterns(root, patterns)


def _emit(b: Builder, cls: Any, *operands: Any, **attrs: Any) -> Value:
    """Folding at once keeps static extents visible to the next op."""
    op = b.create(cls, *operands, **attrs)
    folded = fold_op(op, b)
    return folded[0] if isinstance(folded, list) else folded or op.results[0]


def _scalars(b: Builder, op: Op, value: Value) -> list[Value]:
    while isinstance(value.owner, tensor.Cast) and not value.type.is_static:
        value = value.owner.source
    if not isinstance(value.type, TensorType) or value.type.rank != 1 or not value.type.is_static:
        raise op.error(f"needs a shape of known rank, got {value.type}")
    if isinstance(value.owner, tensor.FromElements) and value.type.element is index:
        return list(value.owner.operands)
    found = [_emit(b, tensor.Extract, value, [arith.constant(b, d)]) for d in range(value.type.size)]
    return [_emit(b, arith.IndexCast, scalar, types=[index]) for scalar in found]


def _pack(b: Builder, op: Op, scalars: Sequence[Value]) -> Value:
    packed = b.emit(tensor.FromElements, scalars, type=TensorType([len(scalars)], index))
    wanted = op.results[0].type
    if not isinstance(wanted, TensorType) or wanted is packed.type:
        return packed
    if wanted.rank != 1 or wanted.element is not index or wanted.is_static:
        raise op.error(f"gives {packed.type}, but its result is declared as {wanted}")
    return b.emit(tensor.Cast, packed, type=wanted)


def _aligned(b: Builder, op: Op) -> list[list[Value]]:
    """For each dimension of the broadcast shape, the extents that meet in it and are not known to be 1."""
    columns = zip_longest(*(reversed(_scalars(b, op, operand)) for operand in op.operands))
    return [[n for n in column if n is not None and arith.integer_of(n) != 1] for column in columns][::-1]


def _equal(b: Builder, x: Value, y: Value) -> Value:
    return b.emit(arith.CmpI, x, y, predicate="eq")


def _all(b: Builder, conditions: Sequence[Value]) -> Value:
    return reduce(lambda x, y: _emit(b, arith.AndI, x, y), conditions, arith.constant(b, 1, i1))


def _witness(b: Builder) -> Value:
    """Checks become assertions, which leaves a witness with nothing to say."""
    return b.emit(shape.AssumingAll, [])


@patterns.pattern
def constant_shape(op: shape.ConstShape, b: Builder) -> Value:
    return _pack(b, op, [arith.constant(b, extent) for extent in op.extents])


@patterns.on(shape.ShapeOf)
def shape_of(op: shape.Query, b: Builder) -> Value:
    if not isinstance(op.operand.type, TensorType):
        raise op.error(f"needs a tensor of known rank, got {op.operand.type}")
    return _pack(b, op, [as_value(b, extent) for extent in extents(op.operand, b)])


@patterns.on(shape.ToExtentTensor, shape.AnyOf)
def same_shape(op: Op, b: Builder) -> Value:
    return _pack(b, op, _scalars(b, op, op.operands[0]))


@patterns.on(shape.Rank)
def rank(op: shape.Query, b: Builder) -> Value:
    return arith.constant(b, len(_scalars(b, op, op.operand)))


@patterns.on(shape.NumElements)
def element_count(op: shape.Query, b: Builder) -> Value:
    return reduce(lambda x, y: _emit(b, arith.MulI, x, y), _scalars(b, op, op.operand), arith.constant(b, 1))


@patterns.on(shape.GetExtent)
def extent_of_shape(op: shape.Lookup, b: Builder) -> Value:
    return _emit(b, tensor.Extract, op.operand, [op.position])


@patterns.on(shape.Dim)
def extent_of_tensor(op: shape.Lookup, b: Builder) -> Value:
    return _emit(b, tensor.Dim, op.operand, op.position)


@patterns.on(shape.Broadcast)
def broadcast(op: Op, b: Builder) -> Value:
    columns = [[n if (known := arith.integer_of(n)) is None else known for n in column] for column in _aligned(b, op)]
    return _pack(b, op, [as_value(b, broadcast_extents(b, column)) for column in columns])


@patterns.on(shape.IsBroadcastable, shape.CstrBroadcastable)
def broadcastable(op: Op, b: Builder) -> Value:
    one = arith.constant(b, 1)
    conditions = []
    for x, y in (pair for column in _aligned(b, op) for pair in combinations(column, 2)):
        if x is y or (arith.integer_of(x) or -1) == arith.integer_of(y):
            continue
        stretches = b.emit(arith.OrI, _equal(b, x, one), _equal(b, y, one))
        conditions.append(b.emit(arith.OrI, _equal(b, x, y), stretches))
        if not op.pure:
            message = "the extents {0} and {1} do not broadcast together"
            b.create(cf.Assert, conditions[-1], [x, y], message=message).attrs[BROADCAST] = UNIT
    return _all(b, conditions) if op.pure else _witness(b)


@patterns.on(shape.ShapeEq, shape.CstrEq)
def equal_shapes(op: Op, b: Builder) -> Value:
    first, *others = (_scalars(b, op, operand) for operand in op.operands)
    same_rank = arith.constant(b, all(len(other) == len(first) for other in others), i1)
    holds = _all(b, [same_rank, *(_equal(b, x, y) for other in others for x, y in zip(first, other, strict=False))])
    if op.pure:
        return holds
    b.create(cf.Assert, holds, [], message="shapes that must be equal differ")
    return _witness(b)


@patterns.pattern
def require(op: shape.CstrRequire, b: Builder) -> Value:
    b.create(cf.Assert, op.condition, [], message=op.message)
    return _witness(b)


@patterns.pattern
def known_constraint(op: shape.ConstWitness, b: Builder) -> Value:
    if not op.passing:
        b.create(cf.Assert, arith.constant(b, 0, i1), [], message="a constraint on shapes fails")
    return _witness(b)


@patterns.pattern
def inline_assuming(op: shape.Assuming, b: Builder) -> Sequence[Value]:
    return splice(op.body.entry, op)
