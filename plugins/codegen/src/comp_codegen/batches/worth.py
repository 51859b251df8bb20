"""Decides whether ops gain from one problem to a lane, and how many problems make a tile."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from comp.ir import DTYPES, Op, Value
from comp_affine.machine import Machine
from comp_codegen.batches.axes import Batch, is_static, shape_of
from comp_codegen.batches.rewrite import is_sparse_read, is_spread, leaving
from comp_codegen.loops.trips import trip_count
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import is_elementwise, item_bytes
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import Reduce, View
from comp_std import arith, scf

_MOVERS = View, Reduce, Scatter, Scan


def _size(value: Value) -> int:
    return math.prod(shape_of(value))


def may_gain(function: Op) -> bool:
    """Without a loop, the only gain is from rows that are too short for vectors, in many ops."""
    ops = function.walk()
    if any(isinstance(op, scf.While) for op in ops):
        return True
    if len(ops) < CostModel.least_batched_ops:
        return False
    shapes = {shape_of(value) for op in ops if type(op) in _MOVERS for value in (*op.operands, *op.results)}
    rows = [[extent for extent in shape if extent != 1] for shape in shapes]
    return any(len(row) > 1 and row[-1] < CostModel.least_run_elements for row in rows)


def is_small(op: Any, batch: Batch) -> bool:
    """Whether an op's work on one problem is too little for vectors, threads and register tiles of its own."""
    if not is_static(op) or not all(map(_can_be_stored, (*op.operands, *op.results))):
        return False
    if op.dialect is scf.scf or not op.results or op.constant or type(op) is View:
        return True
    domain = meaning_of(op).domain(op)
    size = _size(domain) // (batch.extent if domain in batch.dims else 1)
    if type(op) is not Reduce and not all(type(user) is Reduce for user in domain.uses):
        return size <= CostModel.most_problem_elements
    return size <= (CostModel.most_shared_products if _shares_factor(op, batch) else CostModel.most_problem_products)


def _shares_factor(op: Any, batch: Batch) -> bool:
    return is_elementwise(op) and any(_origin(factor) not in batch.dims for factor in op.operands)


def _is_in_contraction(op: Any, batch: Batch) -> bool:
    """Whether it is part of a product with a matrix that all problems share. A register tile suits either order."""
    if type(op) is View:
        return all(type(user) is not View and _is_in_contraction(user, batch) for user in op.result.uses)
    product: Any = op.operands[0].owner if type(op) is Reduce else op
    if type(product) not in (arith.MulF, arith.MulI) or not _shares_factor(product, batch):
        return False
    user, *others = product.result.uses or (None,)
    if others or type(user) is not Reduce:
        return False
    terms, sums = _size(product.result), _size(user.results[0])
    return terms >= CostModel.least_contraction and sums >= batch.extent * CostModel.least_batch


def _can_be_stored(value: Value) -> bool:
    return not shape_of(value) or value.type.element in DTYPES


def _origin(value: Value) -> Value:
    while isinstance(value.owner, View):
        value = value.owner.source
    return value


@dataclass
class Tally:
    """Sums over ops, in which those in a loop count several times. Elements are those of one problem."""

    ops: float = 0
    elements: float = 0
    element_bytes: float = 0
    work: float = 0  # in cycles, for a vector of problems
    shared_work: float = 0  # in cycles: what has no batch, and so is repeated by each tile
    awkward: float = 0  # the short rows that ops move or fold
    contracted: float = 0  # the elements of products with shared matrices
    state_bytes: int = 0
    has_loop: bool = False
    is_open_ended: bool = False

    def add(self, op: Any, batch: Batch, times: float = 1) -> None:
        if op.dialect is scf.scf:
            if isinstance(op, scf.While):
                trips = trip_count(op)
                self.has_loop, times = True, times * (CostModel.likely_trips if trips is None else trips)
                self.is_open_ended |= trips is None
                self.state_bytes += sum(_bytes(v) // batch.extent for v in op.results if v in batch.dims)
            for inner in (inner for region in op.regions for block in region.blocks for inner in block.ops):
                self.add(inner, batch, times)
        elif op.results and not op.constant and shape_of(domain := meaning_of(op).domain(op)):
            cost = meaning_of(op).cycles(op)
            if domain not in batch.dims:
                self.shared_work += times * cost * (1 + _size(domain) // CostModel.least_batch)
                return
            size = times * _size(domain) / batch.extent
            self.ops += times
            self.elements += size
            self.element_bytes += size * max(item_bytes(domain), 4)
            self.work += size * cost
            if _is_in_contraction(op, batch):
                self.contracted += size
            else:
                self.awkward += size * _awkward_rows(op, batch)


def _bytes(value: Value) -> int:
    return _size(value) * item_bytes(value)


def _awkward_rows(op: Any, batch: Batch) -> float:
    """For each element, the rows that it breaks up and that are too short for vectors: masks, shuffles or gathers."""
    if type(op) not in _MOVERS:
        return 0
    rows = {_row(value, batch) for value in (*op.operands, *op.results) if value in batch.dims}
    shortest = min([row[-1] for row in rows if row], default=CostModel.least_run_elements)
    if shortest >= CostModel.least_run_elements or (type(op) is View and len(rows) == 1 and not op.map.guards):
        return 0
    return 1 / max(shortest, CostModel.short_row_elements)


def _row(value: Value, batch: Batch) -> tuple[int, ...]:
    return tuple([extent for extent in value.type.shape[batch.dims[value] + 1 :] if extent > 1])


def _traffic(ops: Sequence[Op], batch: Batch, lanes: int) -> float:
    """The cycles that it takes to copy a vector of problems in and out. Those with rows are transposed on the way."""
    inside = [inner for op in ops for inner in op.walk()]
    own = set(inside)
    read = {
        value
        for op in inside
        if not is_sparse_read(op)
        for value in op.operands
        if value in batch.dims and (value.owner if isinstance(value.owner, Op) else value.owner.parent_op) not in own
    }
    moved = [value for value in (*read, *leaving(ops)[0]) if not is_spread(value.owner)]
    turning = CostModel.gather_lane_cycles * lanes
    return sum(_size(v) * (turning if _is_turned(v, batch) else CostModel.spill_cycles) for v in moved) / batch.extent


def _is_turned(value: Value, batch: Batch) -> bool:
    return value in batch.dims and bool(_row(value, batch))


def tile_size(ops: Sequence[Op], batch: Batch, machine: Machine, is_repeated: bool, may_cut: bool) -> int | None:
    """How many problems should run together; None if the ops are best left as they are."""
    tally = Tally()
    for op in ops:
        tally.add(op, batch)
    if tally.ops < CostModel.least_batched_ops or not tally.elements:
        return None
    if not tally.has_loop and 2 * tally.contracted > tally.elements:
        return None  # A network: its contractions choose the layouts, and want all the problems as their rows.
    lanes = machine.vector_bytes // (8 if tally.element_bytes > 5 * tally.elements else 4)
    is_sole_loop = tally.is_open_ended and not is_repeated  # However little a round does, there may be many.
    traffic = 0 if is_sole_loop else _traffic(ops, batch, lanes)
    margin = CostModel.least_loop_gain if tally.has_loop else CostModel.least_row_gain
    gains_lanes = tally.awkward * lanes * CostModel.awkward_row_cycles > traffic + tally.work * margin
    is_big = tally.work * batch.extent / lanes >= CostModel.least_tiled_cycles
    gains_threads = is_sole_loop or (is_big and (gains_lanes or (tally.has_loop and tally.work > traffic)))
    if may_cut and gains_threads:
        in_flight = CostModel.accumulators_in_flight * tally.ops / tally.elements  # These hide each other's latency.
        vectors = max(in_flight, 2 * tally.shared_work / max(tally.work, 1))
        tiles = max(batch.extent / lanes // math.ceil(vectors), 2 if tally.shared_work < tally.work else 1)
        tile = lanes * math.ceil(batch.extent / tiles / lanes)
        if tile < batch.extent and tile * tally.state_bytes <= CostModel.most_tile_state_bytes:
            return tile
    return batch.extent if gains_lanes and (tally.has_loop or is_repeated or is_big) else None
