"""Chooses the register tile and the blocks around it, from the description of the CPU."""

from __future__ import annotations

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, NamedTuple

from comp.ir import Type
from comp_affine.machine import Machine
from comp_affine.space import estimate, volume
from comp_codegen.contraction.problem import READ_IN_PLACE_TILES, Problem

_MOST_ROWS = 8  # Each row takes an address register.
_MOST_VECTORS = 4
_IN_FLIGHT = 8  # accumulators that it takes to keep the multipliers busy
_NEW_TILE = 1.04  # A tile that no other kernel uses must be this much better, since it has to be compiled.
_TASK_CYCLES = 30_000
_MOST_TASKS = 64
_BLOCK_COLUMN_BYTES = 256  # Rows are read once for each block, so it should not be narrower.
_BLOCKED_ROWS = 512
_STREAM_BYTES, _STREAM_STEPS = 3072, 32  # the width and height of a slab that is read in place


class Tile(NamedTuple):
    """`rows` by `vectors` accumulators of `lanes` elements."""

    element: Type
    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes


@dataclass
class Plan:
    """A task computes `row_tiles` by `panels` tiles. It takes the outermost summed axis in `slabs` pieces."""

    tile: Tile
    panels: int | None  # None for all
    row_tiles: int | None
    slabs: int
    cycles: float
    streams: bool = False
    """Whether the columns are read in place in thin slabs, so that memory is read nearly in order."""


def plan(problem: Problem, machine: Machine, is_alone: bool, is_packed: bool, existing: Container[Any]) -> Plan:
    """`is_alone` says that it has the kernel to itself, and `is_packed` that its panels are made beforehand."""
    m, n, k = (estimate(extent) for extent in (problem.m.extent, problem.n.extent, problem.k))
    lanes = machine.vector_bytes // problem.item_bytes

    def cycles(tile: Tile) -> float:
        accumulators = tile.rows * tile.vectors
        each_step = max(accumulators, _IN_FLIGHT, 1.2 * (tile.rows + tile.vectors)) + 0.1 * (tile.rows + tile.vectors) + 0.5
        return math.ceil(m / tile.rows) * math.ceil(n / tile.columns) * (each_step * k + 3 * accumulators + 40)

    tiles = [
        Tile(problem.element, rows, vectors, lanes)
        for vectors in range(1, _MOST_VECTORS + 1)
        for rows in range(1, min(_MOST_ROWS, (machine.registers - 1 - vectors) // vectors) + 1)
    ]
    tile = min(tiles, key=lambda tile: cycles(tile) * (1 if tile in existing else _NEW_TILE))
    batch = volume(problem.batch)
    total = batch * cycles(tile)
    if not is_alone:
        return Plan(tile, None, None, 1, total)

    room = machine.l2_bytes // 2
    all_panels, all_tiles = max(math.ceil(n / tile.columns), 1), max(math.ceil(m / tile.rows), 1)
    if not is_packed and problem.is_readable(tile.rows, tile.columns) and len(problem.summed) == 1 and not problem.k.terms:
        blocks = max(2, min(n * problem.item_bytes // _STREAM_BYTES, _MOST_TASKS) & -2)
        if k * n * problem.item_bytes >= room and all_panels >= 2 * blocks and all_tiles <= READ_IN_PLACE_TILES:
            return Plan(tile, math.ceil(all_panels / blocks), all_tiles, math.ceil(k / _STREAM_STEPS), total, k > _STREAM_STEPS)
    panel_bytes = max(k, 1) * tile.columns * problem.item_bytes
    panels = max(1, round(_BLOCK_COLUMN_BYTES / (tile.columns * problem.item_bytes)))
    if m * batch >= 4 * n:  # Tall: threads share out the rows, and each row is best read and written once.
        panels = max(panels, room // 2 // panel_bytes)
    blocks = math.ceil(all_panels / panels)
    panels = math.ceil(all_panels / blocks)
    outermost = problem.summed[0].extent if problem.summed else problem.k
    slabs = 1 if problem.k.terms else min(math.ceil(panels * panel_bytes / room), estimate(outermost))
    slabs = next((near for near in range(slabs, 2 * slabs) if estimate(outermost) % near == 0), slabs)
    wanted = min(_MOST_TASKS, max(2, total / _TASK_CYCLES))
    if slabs > 1:  # Each task then packs for itself, so there should be few.
        wanted = max(min(wanted, 4), batch * blocks * m / _BLOCKED_ROWS)
    certain = blocks * math.prod(axis.extent.offset for axis in problem.batch if not axis.extent.terms)
    row_blocks = min(math.ceil(wanted / max(certain, 1)), all_tiles)
    return Plan(tile, panels, math.ceil(all_tiles / row_blocks), max(slabs, 1), total)
