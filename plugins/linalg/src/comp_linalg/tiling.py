"""How stages that share loops are cut into tiles. Fusion asks whether that pays, and scheduling asks for the size.

A *slice* is what the stages compute for one index of the shared loops. A *tile* is the slices of one task.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from comp_affine.index import ONE, Expr
from comp_affine.space import estimate
from comp_linalg.costs import CostModel


class SharedLoops:
    """Tell it about each stage, then ask."""

    def __init__(self, costs: CostModel, extents: Sequence[Expr]) -> None:
        self.costs, self.extents = costs, list(extents)
        self.slices = math.prod(map(estimate, extents))
        self.cycles = 0.0
        self.held_bytes = 0
        self._panels: list[int] = []
        self._least_slices = 1.0  # in a tile, for its vectors and register tiles to be full
        self._multiple = 1
        self._is_static = True
        self._has_open_slices = False  # whose size is not known

    def add_stage(self, shape: Sequence[Expr], shared: Sequence[int], bytes: int, cycles: float) -> None:
        """`shared` has the dimension of the row-major stage that each loop runs along."""
        self.cycles += cycles + bytes / self.costs.cache_bytes_per_cycle
        self.held_bytes += bytes
        self._is_static &= not any(extent.terms for extent in shape)
        self._has_open_slices |= any(extent.terms for dim, extent in enumerate(shape) if dim not in shared)
        deepest = max(shared, default=0)
        if any(dim not in shared and shape[dim] is not ONE for dim in range(deepest)):
            # A slice lies in pieces, so a tile needs enough of them side by side. Only the last loop can give that.
            needed = self.costs.least_run_elements / max(math.prod(map(estimate, shape[deepest + 1 :])), 1)
            self._need(needed if needed <= 1 or deepest == shared[-1] else math.inf)

    def add_contraction(self, rows_in_slice: int, panel_bytes: int) -> None:
        rows = self.costs.shared_tile_rows
        self._need(rows / max(rows_in_slice, 1), rows // math.gcd(rows, rows_in_slice))
        self._panels.append(panel_bytes)

    def add_vectors(self) -> None:
        """Some stage runs its vectors along the last shared loop."""
        self._need(self.costs.most_vectors_at_once * self.costs.lanes(), self.costs.lanes())

    def _need(self, slices: float, multiple: int = 1) -> None:
        self._least_slices, self._multiple = max(self._least_slices, slices), max(self._multiple, multiple)

    @property
    def is_one_task(self) -> bool:
        return self._is_static and self.cycles < self.costs.thread_cycles

    def pay(self) -> bool:
        """Whether the smallest useful tile stays in cache, and leaves the threads enough tasks."""
        costs = self.costs
        room = costs.fused_room(self.held_bytes)
        if len(self._panels) > costs.most_fused_contractions or sum(self._panels) > room:
            return False
        if self.is_one_task:
            return True
        tiles = self.slices / self._least_slices
        certain = math.prod(extent.offset for extent in self.extents if not extent.terms)
        # One dynamic loop may be a batch of one, and then a single thread would do products of any size.
        is_batch = sum(bool(extent.terms) for extent in self.extents) == 1 and self._has_open_slices
        if is_batch and self._panels and certain < costs.least_tasks:
            return False
        if min(certain, tiles) < costs.least_tasks and self.cycles > costs.short_task_cycles * max(tiles, 1):
            return False
        return self.slices >= costs.least_tasks and tiles >= 2 and self.held_bytes <= room * tiles

    def tile(self) -> tuple[int, int]:
        """How many of the loops are cut into tasks, and how many indices of the last of them a task takes.

        A tile is as large as fits the first cache and leaves enough tasks, but never smaller than is useful.
        """
        if self.is_one_task or not self.extents:
            return 0, 1
        costs, extents, multiple = self.costs, list(self.extents), self._multiple
        fitting = costs.l1_room / max(self.held_bytes / max(self.slices, 1), 1)
        # A dynamic batch is often 1, and the loops inside it must then give the tasks.
        batch = estimate(extents[0]) if extents[0].terms and len(extents) > 1 else 1
        slices = self.slices / batch
        sharing = slices / max(costs.tasks_for(self.cycles / batch), costs.least_tasks)
        wanted = max(min(fitting, sharing), min(self._least_slices, slices / 2), 1)
        while len(extents) > 1 and not extents[-1].terms and 0 < extents[-1].offset <= wanted:
            dropped = extents.pop().offset
            wanted, multiple = wanted / dropped, multiple // math.gcd(multiple, dropped)
        return len(extents), _rounded(extents[-1], wanted, multiple)


def _rounded(extent: Expr, wanted: float, multiple: int) -> int:
    """A size near the wanted one that is a multiple, and if possible divides the extent."""
    if multiple > 2 * wanted:
        multiple = 1
    size = max(1, round(wanted / multiple)) * multiple
    if extent.terms:
        return size
    even = [near for near in range(multiple, 2 * size, multiple) if extent.offset % near == 0 and 2 * near > size]
    return min(even, key=lambda near: abs(near - size), default=max(min(size, extent.offset), 1))
