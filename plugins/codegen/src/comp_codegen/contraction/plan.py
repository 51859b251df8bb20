"""Chooses the register tile and the blocks around it, from the description of the CPU."""

from __future__ import annotations

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, NamedTuple

from comp.ir import Type
from comp_affine.index import ONE
from comp_affine.machine import Machine
from comp_affine.space import ASSUMED_EXTENT, estimate, volume
from comp_codegen.contraction.problem import Problem

_MOST_ROWS = 8  # Each row takes an address register.
_MOST_VECTORS = 4
_IN_FLIGHT = 8  # accumulators that it takes to keep the multipliers busy
_NEW_TILE = 1.04  # A tile that no other kernel uses must be this much better, since it has to be compiled.
_TASK_CYCLES = 30_000
_MOST_TASKS = 64
_BLOCK_COLUMN_BYTES = 256  # Rows are read once for each block, so it should not be narrower.
_BLOCKED_ROWS = 512
_IN_PLACE_TILES = 2  # With no more tiles of rows, a copy of the columns would cost more than it saves.
_STREAM_TILES = 12
_STREAM_BYTES = 6144  # the width of a slab that is read in place
_STREAM_STEPS = 8, 64  # its least and greatest height: thin suits memory, and tall spreads the cost of resuming tiles


class Tile(NamedTuple):
    """`rows` by `vectors` accumulators of `lanes` elements."""

    element: Type
    rows: int
    vectors: int
    lanes: int
    pairs: bool

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes


@dataclass
class Plan:
    """A task computes `row_tiles` by `panels` tiles. It takes the sum `slab_steps` at a time."""

    tile: Tile
    panels: int | None  # None for all
    row_tiles: int | None
    slab_steps: int | None
    cycles: float
    in_place: bool  # the columns are not packed


def plan(problem: Problem, machine: Machine, is_alone: bool, is_packed: bool, existing: Container[Any]) -> Plan:
    """`is_alone` says that it has the kernel to itself, and `is_packed` that its panels are made beforehand."""
    m, n, k = (estimate(extent) for extent in (problem.m.extent, problem.n.extent, problem.k))
    if problem.m.extent.terms:  # A batch may well be 1, and the threads still need their tasks.
        fewest = problem.m.extent.substitute(dict.fromkeys(problem.m.extent.variables, ONE)).high
        m = min(m, max(fewest, ASSUMED_EXTENT))
    lanes = machine.vector_bytes // problem.item_bytes

    def cycles(tile: Tile) -> float:
        accumulators = tile.rows * tile.vectors
        each_step = max(accumulators, _IN_FLIGHT, 1.2 * (tile.rows + tile.vectors))
        each_step += 0.1 * tile.rows + 0.5 * tile.vectors + 0.5  # The panel comes from the second cache.
        return math.ceil(m / tile.rows) * math.ceil(n / tile.columns) * (each_step * k + 3 * accumulators + 40)

    tiles = [
        Tile(problem.element, rows, vectors, lanes, problem.op.pairs)
        for vectors in range(1, _MOST_VECTORS + 1)
        for rows in range(1, min(_MOST_ROWS, (machine.registers - 1 - vectors) // vectors) + 1)
    ]
    tile = min(tiles, key=lambda tile: cycles(tile) * (1 if tile in existing else _NEW_TILE))
    batch = volume(problem.batch)
    total = batch * cycles(tile)
    most_tiles = math.ceil(problem.m.extent.high / tile.rows)
    is_readable = not is_packed and problem.is_readable(tile.columns)
    in_place = is_readable and most_tiles <= _IN_PLACE_TILES
    if not is_alone:
        return Plan(tile, None, None, None, total, in_place)

    room = machine.l2_bytes // 2
    all_panels, all_tiles = max(math.ceil(n / tile.columns), 1), max(math.ceil(m / tile.rows), 1)
    # A narrow tile would cross each row of the slab so many times that packing wins again.
    is_few = in_place or (most_tiles <= _STREAM_TILES and tile.columns * problem.item_bytes >= _BLOCK_COLUMN_BYTES // 2)
    if is_readable and is_few and not problem.k.terms:
        # Read in place, in thin and wide slabs, big columns come from memory nearly in order.
        blocks = max(2, min(n * problem.item_bytes // _STREAM_BYTES, _MOST_TASKS) & -2)
        if k * n * problem.item_bytes >= room and all_panels >= 2 * blocks:
            steps = min(max(4 * m, _STREAM_STEPS[0]), _STREAM_STEPS[1])
            return Plan(tile, math.ceil(all_panels / blocks), all_tiles, steps, total, True)
    panel_bytes = max(k, 1) * tile.columns * problem.item_bytes
    panels = max(1, round(_BLOCK_COLUMN_BYTES / (tile.columns * problem.item_bytes)))
    if m * batch >= 4 * n:  # Tall: threads share out the rows, and each row is best read and written once.
        panels = max(panels, room // 2 // panel_bytes)
    blocks = math.ceil(all_panels / panels)
    panels = math.ceil(all_panels / blocks)
    slab_steps = room // (panels * tile.columns * problem.item_bytes)
    wanted = min(_MOST_TASKS, max(2, total / _TASK_CYCLES))
    if k > slab_steps:  # Each task then packs for itself, so there should be few.
        wanted = max(min(wanted, 4), batch * blocks * m / _BLOCKED_ROWS)
    certain = blocks * math.prod(axis.extent.offset for axis in problem.batch if not axis.extent.terms)
    row_blocks = min(math.ceil(wanted / max(certain, 1)), all_tiles)
    return Plan(tile, panels, math.ceil(all_tiles / row_blocks), max(slab_steps, 1), total, in_place)
