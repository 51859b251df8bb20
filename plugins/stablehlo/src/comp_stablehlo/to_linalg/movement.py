"""Constants, iotas, and the ops that move data to places that are known without reading any."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import ComplexType, DenseAttr, FloatType, Op, Value, i32, i64
from comp_affine.index import Expr, expr, minimum
from comp_linalg import build
from comp_linalg.build import Domain
from comp_linalg.ops import Barrier
from comp_shape.extents import Extent, as_value, tie
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic, stored
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.translation import Translation, part_types, rules
from comp_std import arith


def read(
    t: Translation,
    source: Value,
    domain: Domain,
    indices: Sequence[Expr | int],
    guards: Sequence[Expr] = (),
    fallback: Value | None = None,
) -> Value:
    """A view that never refers to a tensor without elements."""
    if 0 in domain.shape or (0 in source.type.shape and fallback is None):
        return build.splat(t.b, 0, domain.shape, source.type.element)
    if fallback is not None and (0 in source.type.shape or any(guard.high < 0 for guard in guards)):
        return fallback if fallback.type.rank else build.broadcast(t.b, fallback, domain.shape)
    return build.view(t.b, source, domain, indices, guards, fallback)


def read_parts(t: Translation, old: Value, domain: Domain, indices: Sequence[Expr | int]) -> list[Value]:
    return [read(t, part, domain, indices) for part in t.parts(old)]


def padded(
    t: Translation,
    source: Value,
    shape: Sequence[Extent],
    lows: Sequence[Extent],
    steps: Sequence[Extent],
    padding: Value,
) -> Value:
    """The source in a tensor of `shape`, with its first element at `lows` and the others `steps` apart."""
    domain, extents = Domain(shape), build.extents(t.b, source)
    if extents == domain.shape and set(lows) <= {0} and set(steps) <= {1}:
        return source
    indices, guards = [], []
    for index, extent, low, step in zip(domain.indices, extents, lows, steps, strict=True):
        position, stride = index - signed(domain, low), domain.extent(step)
        guards += [position, (domain.extent(extent) - 1) * stride - position, -(position % stride)]
        indices.append(position // stride)
    return read(t, source, domain, indices, guards, padding)


def padded_extent(t: Translation, extent: Extent, low: Extent, high: Extent, step: int) -> Extent:
    if isinstance(extent, int) and isinstance(low, int) and isinstance(high, int):
        return max(max((extent - 1) * step + 1, 0) + low + high, 0)
    if (low, high, step) == (0, 0, 1):
        return extent
    e = Arithmetic(t.b)
    spread = e(arith.MaxSI, e(arith.SubI, e(arith.MulI, as_value(t.b, extent), step), step - 1), 0)
    return e(arith.MaxSI, e(arith.AddI, e(arith.AddI, spread, low), high), 0)


def signed(domain: Domain, value: Extent) -> Expr:
    return expr(value) if isinstance(value, int) else domain.symbol(value)


def index_type(extent: Extent) -> Any:
    return i32 if isinstance(extent, int) and extent < 1 << 31 else i64


@rules.on(hlo.Constant, arith.Constant)
def constant(op: Any, t: Translation) -> list[Value] | None:
    value = op.value
    if not isinstance(value, DenseAttr):
        return [arith.constant(t.b, value, stored(op.result.type))]
    type = part_types(value.type)[0]
    if type is value.type:
        parts = [value]
    elif isinstance(value.type.element, ComplexType):
        parts = [DenseAttr(type, value.data.real.copy()), DenseAttr(type, value.data.imag.copy())]
    else:
        parts = [DenseAttr(type, value.data.view(DenseAttr(type, 0).data.dtype))]
    if t.scalar:
        return [Arithmetic(t.b).constant(part.data.tolist(), type.element) for part in parts]
    return [arith.constant(t.b, part) for part in parts]


@rules.pattern
def iota(op: hlo.Iota | hlo.DynamicIota, t: Translation) -> list[Value]:
    domain, element = Domain(t.shape(op.result)), op.result.type.element
    e, part = TensorArithmetic(t.b, domain.shape), stored(element)
    counted = index_type(domain.shape[op.dim]) if isinstance(part, FloatType) else part
    result = e.convert(build.iota(t.b, domain, domain.indices[op.dim], counted), counted, part)
    return [result, e.constant(0, part)] if isinstance(element, ComplexType) else [result]


@rules.pattern
def broadcast(op: hlo.BroadcastInDim | hlo.DynamicBroadcastInDim, t: Translation) -> Sequence[Value]:
    if not op.result.type.rank:
        return t.parts(op.operand)
    domain = Domain(t.shape(op.result))
    indices: list[Expr | int] = []
    for dim, extent in zip(op.dims, t.shape(op.operand), strict=True):
        index = domain.indices[dim]
        indices.append(
            0 if extent == 1 else index if extent == domain.shape[dim] else _stretched(domain, index, extent)
        )
    return read_parts(t, op.operand, domain, indices)


def _stretched(domain: Domain, index: Expr, extent: Extent) -> Expr:
    """The extent may turn out to be 1."""
    return index if isinstance(extent, int) else minimum(index, domain.extent(extent) - 1)


@rules.pattern
def reshape(op: hlo.Reshape | hlo.DynamicReshape, t: Translation) -> list[Value]:
    shape = t.shape(op.result)
    if 0 in shape or 0 in op.operand.type.shape:
        return read_parts(t, op.operand, Domain(shape), ())
    return [part if t.scalar else build.reshape(t.b, part, shape) for part in t.parts(op.operand)]


@rules.pattern
def transpose(op: hlo.Transpose, t: Translation) -> list[Value]:
    return [build.transpose(t.b, part, op.dims) for part in t.parts(op.operand)]


@rules.pattern
def reverse(op: hlo.Reverse, t: Translation) -> list[Value]:
    domain = Domain(t.shape(op.operand))
    indices = list(domain.indices)
    for dim in op.dims:
        indices[dim] = domain.extent(domain.shape[dim]) - 1 - indices[dim]
    return read_parts(t, op.operand, domain, indices)


@rules.pattern
def slice_(op: hlo.Slice | hlo.RealDynamicSlice, t: Translation) -> list[Value]:
    domain = Domain(t.shape(op.result))
    starts, strides = (t.integers(x) if isinstance(x, Value) else x for x in (op.start_indices, op.strides))
    triples = zip(starts, domain.indices, strides, strict=True)
    indices = [domain.extent(start) + index * domain.extent(stride) for start, index, stride in triples]
    return read_parts(t, op.operand, domain, indices)


@rules.pattern
def pad(op: hlo.Pad | hlo.DynamicPad, t: Translation) -> list[Value]:
    lows, interiors = (t.integers(x) if isinstance(x, Value) else x for x in (op.low, op.interior))
    steps = [gap + 1 if isinstance(gap, int) else Arithmetic(t.b)(arith.AddI, gap, 1) for gap in interiors]
    pairs = zip(t.parts(op.operand), t.parts(op.padding_value), strict=True)
    return [padded(t, part, t.shape(op.result), lows, steps, padding) for part, padding in pairs]


@rules.on(hlo.OptimizationBarrier)
def barrier(op: Op, t: Translation) -> list[Value]:
    if t.scalar:
        return t.flat(op.operands)
    return [tie(t.b, t.b.emit(Barrier, part), t.shape(value)) for value in op.operands for part in t.parts(value)]
