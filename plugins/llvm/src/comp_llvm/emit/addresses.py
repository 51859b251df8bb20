"""Rules for pointers: where a buffer lies, and which element an op means."""

from __future__ import annotations

import math
from typing import Any

from comp.ir import DYNAMIC, Op, Value, i8
from comp_affine import ops as affine
from comp_llvm.emit.emitter import Emitter, rule
from comp_llvm.emit.indices import Indices, offset_pointer, placed, scaled
from comp_llvm.emit.types import in_memory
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
def address_of(e: Emitter, op: Any) -> str:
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
