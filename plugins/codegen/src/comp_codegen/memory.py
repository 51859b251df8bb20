"""Loads and stores at a point, by the cheapest access that the address allows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from comp.ir import DTYPES, DenseAttr, Value, VectorType, i1
from comp_affine import ops as affine
from comp_affine import vector
from comp_affine.index import Expr, Var, expr, is_nonnegative, linearize, maximum, minimum
from comp_affine.space import product
from comp_codegen.arithmetic import on_lanes
from comp_codegen.kernel import Function
from comp_codegen.points import Point
from comp_linalg.costs import CostModel
from comp_linalg.indexing import Index
from comp_std import arith


@dataclass
class Buffer:
    """Where a tensor's elements are. `written` is the depth of the scope that fills it, or None if it changes."""

    memref: Value
    address: Callable[[Index], Expr]
    size: Expr
    written: int | None = 0

    @staticmethod
    def dense(memref: Value, shape: Index, written: int | None = 0) -> Buffer:
        return Buffer(memref, lambda at: linearize(at, shape), product(shape), written)

    def contains(self, address: Expr) -> bool:
        return address.low >= 0 and is_nonnegative(self.size - 1 - address)


def load(f: Function, buffer: Buffer, at: Index, point: Point) -> Value:
    """A scalar if all lanes read the same element, or else a vector."""
    if point.parts:
        return joined(f, [load(f, buffer, at, part) for part in point.parts], point.parts[0].width)
    address = buffer.address(at).substitute(point.where)
    if f.varying.isdisjoint(address.variables):
        return _load_scalar(f, buffer, address, point)
    assert point.lane is not None
    width = point.width
    moving, base = address.split(f.varying)
    mask = None if point.mask is None or buffer.contains(address) else point.mask
    if moving.atom is point.lane:
        return _load_run(f, buffer, base, width, mask)
    lane, offsets = point.lane, _offsets(moving, point.lane)

    def gather() -> Value:
        operands, map = f.mapped(base)
        masks = (mask,) if mask else ()
        return f.read(
            vector.Gather,
            *(buffer.memref, on_lanes(f, moving, lane), *operands, *masks),
            type=VectorType((width,), buffer.memref.type.element),
            written=buffer.written,
            map=map,
            operandSegmentSizes=(1, 1, len(operands), len(masks)),
        )

    if offsets is None:
        return gather()
    start, span = base + moving.low, 1 << max(offsets).bit_length()

    def shuffled(mask: Value | None) -> Value:
        return f.shuffle(_load_run(f, buffer, start, span, mask), offsets)

    if mask is None and buffer.contains(start + (span - 1)):
        return shuffled(None)
    if mask is None or len(set(offsets)) == width:
        return shuffled(_spread_mask(f, mask, offsets, span))
    # Lanes that share an element have no mask in common, so only the edges of the buffer are gathered.
    return f.when([start, buffer.size - span - start], lambda: [shuffled(None)], lambda: [gather()])[0]


def joined(f: Function, parts: list[Value], width: int) -> Value:
    """A power of two of vectors, or of scalars that stand for so many lanes, end to end."""
    if len(set(parts)) == 1 and type(parts[0].type) is not VectorType:
        return parts[0]
    parts = [f.broadcast(part, width) for part in parts]
    while len(parts) > 1:
        parts = [f.shuffle(a, range(2 * a.type.size), b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _offsets(moving: Expr, lane: Var) -> list[int] | None:
    """Where each lane lies from the least that `moving` can be, if they all fall within a few vectors."""
    if moving.variables != {lane} or not 0 < moving.high - moving.low < CostModel.widest_step * (lane.high + 1):
        return None
    return [moving.substitute({lane: expr(i)}).offset - moving.low for i in range(lane.high + 1)]


def _spread_mask(f: Function, mask: Value | None, offsets: list[int], span: int) -> Value:
    """The mask over `span` elements that is on at the offsets of the lanes that are on."""
    if mask is None:
        kind = VectorType((span,), i1)
        return f.pure(arith.Constant, type=kind, value=DenseAttr(kind, np.isin(np.arange(span), offsets)))
    lanes = {offset: lane for lane, offset in enumerate(offsets)}
    return f.shuffle(mask, [lanes.get(i, len(offsets)) for i in range(span)], f.constant(0, mask.type))


def _load_run(f: Function, buffer: Buffer, at: Expr, width: int, mask: Value | None) -> Value:
    def run(mask: Value | None) -> list[Value]:
        return [load_vector(f, buffer.memref, at, width, mask, buffer.written)]

    is_wide = DTYPES[buffer.memref.type.element].itemsize >= 4
    if mask is None or f.machine.has_masks or (is_wide and "avx" in f.machine.features):
        return run(mask)[0]
    # The CPU would load lane by lane. Lanes that are off may read what they like, so long as it lies in the buffer.
    return f.when([at, buffer.size - width - at], lambda: run(None), lambda: run(mask))[0]


def _load_scalar(f: Function, buffer: Buffer, address: Expr, point: Point) -> Value:
    element = buffer.memref.type.element

    def plain(address: Expr) -> Value:
        operands, map = f.mapped(address)
        return f.read(affine.Load, buffer.memref, *operands, type=element, written=buffer.written, map=map)

    if not point.guarded or buffer.contains(address):
        return plain(address)
    # Perhaps no lane wants this element, and then there may be none.
    clamped = minimum(maximum(address, 0), buffer.size - 1)
    return f.when([buffer.size - 1], lambda: [plain(clamped)], lambda: [f.constant(0, element)])[0]


def load_vector(
    f: Function, memref: Value, at: Expr, width: int, mask: Value | None = None, written: int | None = 0
) -> Value:
    operands, map = f.mapped(at)
    masks = (mask,) if mask else ()
    kind = VectorType((width,), memref.type.element)
    return f.read(
        vector.Load,
        memref,
        *operands,
        *masks,
        type=kind,
        written=written,
        map=map,
        operandSegmentSizes=(1, len(operands), len(masks)),
    )


def store_vector(f: Function, value: Value, memref: Value, at: Expr, mask: Value | None = None) -> None:
    operands, map = f.mapped(at)
    masks = (mask,) if mask else ()
    f.effect(
        vector.Store, value, memref, *operands, *masks, map=map, operandSegmentSizes=(1, 1, len(operands), len(masks))
    )


def store(f: Function, value: Value, buffer: Buffer, at: Index, point: Point) -> None:
    if point.parts:
        for i, part in enumerate(point.parts):
            own = range(i * part.width, (i + 1) * part.width)
            store(f, f.shuffle(f.broadcast(value, point.width), own), buffer, at, part)
        return
    address = buffer.address(at).substitute(point.where)
    moving, base = address.split(f.varying)
    operands, map = f.mapped(base)
    if point.lane is None:
        f.effect(affine.Store, value, buffer.memref, *operands, map=map)
    elif moving.atom is point.lane:
        store_vector(f, f.broadcast(value, point.width), buffer.memref, base, point.mask)
    elif f.machine.has_masks and (offsets := _offsets(moving, point.lane)):
        span, lanes = 1 << max(offsets).bit_length(), {offset: lane for lane, offset in enumerate(offsets)}
        spread = f.shuffle(f.broadcast(value, point.width), [lanes.get(i, 0) for i in range(span)])
        store_vector(f, spread, buffer.memref, base + moving.low, _spread_mask(f, point.mask, offsets, span))
    else:
        masks = (point.mask,) if point.mask else ()
        f.effect(
            vector.Scatter,
            *(f.broadcast(value, point.width), buffer.memref, on_lanes(f, moving, point.lane), *operands, *masks),
            map=map,
            operandSegmentSizes=(1, 1, 1, len(operands), len(masks)),
        )


def prefetch(f: Function, memref: Value, at: Expr, locality: int = 2, writes: bool = False) -> None:
    operands, map = f.mapped(at)
    f.effect(affine.Prefetch, memref, *operands, map=map, locality=locality, writes=writes)
