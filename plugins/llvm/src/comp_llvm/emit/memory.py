"""Rules for buffers: addresses, and loads and stores of scalars and vectors."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

from comp.ir import DYNAMIC, Op, Value, VectorType, element_type, i1, i8
from comp_affine import ops as affine
from comp_affine import vector
from comp_llvm.emit.emitter import Emitter, rule
from comp_llvm.emit.indices import Indices, offset_pointer, placed, scaled
from comp_llvm.emit.types import LLVM, in_memory
from comp_llvm.numerics.lanes import Lanes, vector_of
from comp_std import memref


def _strides(op: Op, buffer: Value) -> list[int]:
    shape = buffer.type.shape
    if len(shape) == 1:
        return [1]
    if DYNAMIC in shape[1:]:
        raise op.error(f"needs a buffer whose inner extents are static, got {buffer.type}")
    return [math.prod(shape[dimension + 1 :]) for dimension in range(len(shape))]


def _indexed_address(e: Emitter, op: memref.Load | memref.Store) -> str:
    terms = [scaled(e, placed(e, index), stride) for index, stride in zip(op.indices, _strides(op, op.buffer))]
    return offset_pointer(e, placed(e, op.buffer), op.buffer.type.element, terms).ref


def _mapped_pointer(e: Emitter, op: Any) -> tuple[str, int]:
    """An address, and a constant number of elements to add to it."""
    buffer, indices = op.memref, Indices(e, op)
    parts = [indices.terms(result, stride) for result, stride in zip(op.map.results, _strides(op, buffer))]
    pointer = offset_pointer(e, placed(e, buffer), buffer.type.element, [term for terms, _ in parts for term in terms])
    return pointer.ref, sum(offset for _, offset in parts)


@rule(affine.Advance)
def _address(e: Emitter, op: Any) -> str:
    map = op.attrs.get("map")
    if map is None:
        return _indexed_address(e, op)
    buffer = op.memref
    if len(map.results) == 1:
        # The accesses of an unrolled tile differ only in their constants.
        position, known = map.results[0], e.scopes[-1].pointers
        key = buffer, op.indices, map.variables, position.terms
        if key not in known:
            pointer, offset = _mapped_pointer(e, op)
            known[key] = pointer, offset - position.offset
        pointer, offset = known[key]
        offset += position.offset
    else:
        pointer, offset = _mapped_pointer(e, op)
    if not offset:
        return pointer
    # In the innermost scope, where instruction selection folds it into the addressing mode of its user.
    return e.hoist(f"getelementptr {in_memory(buffer.type.element)}, ptr {pointer}, i64 {offset}", len(e.scopes) - 1)


@rule(affine.Apply)
def _apply(e: Emitter, op: affine.Apply) -> str:
    return Indices(e, op).value(op.map.results[0]).ref


@rule(memref.View)
def _view(e: Emitter, op: memref.View) -> str:
    return offset_pointer(e, placed(e, op.source), i8, [placed(e, op.offset)]).ref


@rule(memref.Alloca)
def _alloca(e: Emitter, op: memref.Alloca) -> str:
    type, ref = op.result.type, e.name()
    if not type.is_static:
        raise op.error(f"needs a static shape in a kernel, got {type}")
    e.stack_slots.append(f"{ref} = alloca [{type.size} x {in_memory(type.element)}], align {op.alignment or 64}")
    return ref


@rule(affine.Prefetch)
def _prefetch(e: Emitter, op: affine.Prefetch) -> None:
    e.lines.append(f"call void @llvm.prefetch.p0(ptr {_address(e, op)}, i32 0, i32 {op.locality}, i32 1)")


@cache
def _alignment(type: Any) -> int:
    return max(element_type(type).width // 8, 1)


def _stored_like(e: Emitter, type: Any) -> Lanes:
    """Zeros of the type that holds a value in memory."""
    count = type.shape[0] if isinstance(type, VectorType) else 0
    return Lanes(e, "zeroinitializer", in_memory(element_type(type)), count)


def _unpacked(loaded: Lanes, type: Any) -> str:
    element = element_type(type)
    return (loaded.differs(0) if element is i1 else loaded.cast("trunc", LLVM[element])).ref


def _packed(e: Emitter, value: Value) -> Lanes:
    return e.lanes(value).cast("zext", in_memory(element_type(value.type)))


def _mask(e: Emitter, op: Any, count: int) -> str:
    return e.typed(op.mask) if op.mask is not None else f"<{count} x i1> splat (i1 true)"


def _lane_addresses(e: Emitter, op: Any, data: Lanes) -> str:
    addresses = e.put(f"getelementptr {data.element}, ptr {_address(e, op)}, {e.typed(op.offsets)}")
    return f"{vector_of('ptr', data.count)} align {data.width // 8} {addresses}"


@rule(affine.Load, memref.Load, vector.Load)
def _load(e: Emitter, op: Any) -> str:
    type, address = op.results[0].type, _address(e, op)
    masked = isinstance(op, vector.Load) and op.mask is not None
    if not masked and element_type(type).width >= 8:
        return e.put(f"load {LLVM[type]}, ptr {address}, align {_alignment(type)}")
    zeros, alignment = _stored_like(e, type), _alignment(type)
    if masked:
        arguments = f"ptr align {alignment} {address}, {e.typed(op.mask)}, {zeros}"
        return _unpacked(zeros.derive(f"call {zeros.type} @llvm.masked.load({arguments})"), type)
    return _unpacked(zeros.derive(f"load {zeros.type}, ptr {address}, align {alignment}"), type)


@rule(affine.Store, memref.Store, vector.Store)
def _store(e: Emitter, op: Any) -> None:
    value = op.operands[0]
    data, address, alignment = _packed(e, value), _address(e, op), _alignment(value.type)
    if data.count and op.mask is not None:
        arguments = f"{data}, ptr align {alignment} {address}, {e.typed(op.mask)}"
        e.lines.append(f"call void @llvm.masked.store({arguments})")
    else:
        e.lines.append(f"store {data}, ptr {address}, align {alignment}")


@rule(vector.Gather)
def _gather(e: Emitter, op: vector.Gather) -> str:
    zeros = _stored_like(e, op.result.type)
    arguments = f"{_lane_addresses(e, op, zeros)}, {_mask(e, op, zeros.count)}, {zeros}"
    loaded = zeros.derive(f"call {zeros.type} @llvm.masked.gather({arguments})")
    return _unpacked(loaded, op.result.type)


@rule(vector.Scatter)
def _scatter(e: Emitter, op: vector.Scatter) -> None:
    data = _packed(e, op.value)
    arguments = f"{data}, {_lane_addresses(e, op, data)}, {_mask(e, op, data.count)}"
    e.lines.append(f"call void @llvm.masked.scatter({arguments})")
