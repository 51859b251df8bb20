"""Rules for loads and stores, of scalars and vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import DenseAttr, Value, VectorType, constant_of, element_bytes, element_type, i1
from comp_affine import ops as affine
from comp_affine import vector
from comp_llvm.emit.addresses import address_of
from comp_llvm.emit.emitter import Emitter, rule
from comp_llvm.emit.types import LLVM, in_memory
from comp_llvm.numerics.numbers import Numbers, vector_of
from comp_std import memref


@rule(affine.Prefetch)
def _prefetch(e: Emitter, op: affine.Prefetch) -> None:
    e.lines.append(
        f"call void @llvm.prefetch.p0(ptr {address_of(e, op)}, i32 {int(op.writes)}, i32 {op.locality}, i32 1)"
    )


def _stored_like(e: Emitter, type: Any) -> Numbers:
    """Zeros of the type that holds a value in memory."""
    count = type.shape[0] if isinstance(type, VectorType) else 0
    return Numbers(e, "zeroinitializer", in_memory(element_type(type)), count)


def _unpacked(loaded: Numbers, type: Any) -> str:
    element = element_type(type)
    return (loaded.differs(0) if element is i1 else loaded.cast("trunc", LLVM[element])).ref


def _packed(e: Emitter, value: Value) -> Numbers:
    return e.numbers(value).cast("zext", in_memory(element_type(value.type)))


def _mask(e: Emitter, op: Any, count: int) -> str:
    return e.typed(op.mask) if op.mask is not None else f"<{count} x i1> splat (i1 true)"


def _lane_addresses(e: Emitter, op: Any, data: Numbers) -> str:
    addresses = e.put(f"getelementptr {data.element}, ptr {address_of(e, op)}, {e.typed(op.offsets)}")
    return f"{vector_of('ptr', data.count)} align {data.width // 8} {addresses}"


def _avx_masked_load(address: str, mask: Numbers) -> Numbers:
    """By naming the instruction. Given its general intrinsic, LLVM 22 can load a whole register for a mask of zeros."""
    size, count = mask.count * mask.width, mask.count
    if size < 128:
        padded = mask.shuffle([min(lane, count) for lane in range(128 // mask.width)], mask.like(0))
        return _avx_masked_load(address, padded).shuffle(range(count))
    if size > 256:
        middle = mask.code.put(f"getelementptr i8, ptr {address}, i64 {size // 16}")
        low = _avx_masked_load(address, mask.shuffle(range(count // 2)))
        return low.shuffle(range(count), _avx_masked_load(middle, mask.shuffle(range(count // 2, count))))
    element, letter = ("float", "s") if mask.width == 32 else ("double", "d")
    callee = f"llvm.x86.avx.maskload.p{letter}{'.256' * (size == 256)}"
    return mask.derive(f"call {vector_of(element, count)} @{callee}(ptr {address}, {mask})", element)


def _avx_known_load(address: str, zeros: Numbers, wanted: Sequence[bool]) -> Numbers:
    """Under a constant mask, most registers are loaded whole or not at all."""
    code, half = zeros.code, zeros.count // 2
    if all(wanted):
        return zeros.derive(f"load {zeros.type}, ptr {address}, align {zeros.width // 8}")
    if not any(wanted):
        return zeros
    if zeros.count * zeros.width <= 256:
        lanes = ", ".join([f"i{zeros.width} {-int(each)}" for each in wanted])
        mask = Numbers(code, f"<{lanes}>", f"i{zeros.width}", zeros.count)
        return _avx_masked_load(address, mask).cast("bitcast", zeros.element)
    part = Numbers(code, zeros.ref, zeros.element, half)
    middle = code.put(f"getelementptr {zeros.element}, ptr {address}, i64 {half}") if any(wanted[half:]) else address
    low, high = _avx_known_load(address, part, wanted[:half]), _avx_known_load(middle, part, wanted[half:])
    return low.shuffle(range(zeros.count), high)


@rule(affine.Load, memref.Load, vector.Load)
def _load(e: Emitter, op: Any) -> str:
    type, address = op.results[0].type, address_of(e, op)
    masked = isinstance(op, vector.Load) and op.mask is not None
    if not masked and element_type(type).width >= 8:
        return e.put(f"load {LLVM[type]}, ptr {address}, align {element_bytes(type)}")
    zeros, alignment = _stored_like(e, type), element_bytes(type)
    if masked and zeros.width >= 32 and "avx2" in e.machine.features and not e.machine.has_masks:
        if isinstance(known := constant_of(op.mask), DenseAttr):
            return _avx_known_load(address, zeros, known.array.tolist()).ref
        return (
            _avx_masked_load(address, e.numbers(op.mask).cast("sext", f"i{zeros.width}"))
            .cast("bitcast", zeros.element)
            .ref
        )
    if masked:
        arguments = f"ptr align {alignment} {address}, {e.typed(op.mask)}, {zeros}"
        return _unpacked(zeros.derive(f"call {zeros.type} @llvm.masked.load({arguments})"), type)
    return _unpacked(zeros.derive(f"load {zeros.type}, ptr {address}, align {alignment}"), type)


@rule(affine.Store, memref.Store, vector.Store)
def _store(e: Emitter, op: Any) -> None:
    value = op.operands[0]
    data, address, alignment = _packed(e, value), address_of(e, op), element_bytes(value.type)
    if data.count and op.mask is not None:
        arguments = f"{data}, ptr align {alignment} {address}, {e.typed(op.mask)}"
        e.lines.append(f"call void @llvm.masked.store({arguments})")
    else:
        e.lines.append(f"store {data}, ptr {address}, align {alignment}")


@rule(memref.Copy)
def _copy(e: Emitter, op: memref.Copy) -> None:
    type = op.source.type
    if not type.is_static:
        raise op.error(f"needs a static shape in a kernel, got {type}")
    size = type.size * element_bytes(type)
    e.lines.append(f"call void @llvm.memmove({e.typed(op.target)}, {e.typed(op.source)}, i64 {size}, i1 false)")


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
