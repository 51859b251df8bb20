"""The ways to feed a contraction's register tile with columns, each with its cost."""

from __future__ import annotations

import math
from dataclasses import dataclass

from comp_affine.space import ASSUMED_EXTENT, estimate, static_part, volume
from comp_codegen.analysis.product import Product
from comp_linalg.costs import CostModel


@dataclass
class Sizes:
    """A product's likely extents, in register tiles of `rows` by `vectors`. `each` is the micro-kernel's cycles."""

    product: Product
    rows: int
    vectors: int
    each: float

    def __post_init__(self) -> None:
        product = self.product
        self.costs: CostModel = product.body.costs
        self.batch, self.m, self.n, self.k = likely_extents(product)
        self.width = self.vectors * product.lanes
        self.width_bytes = self.width * product.step.column_bytes
        self.row_tiles, self.panels = max(math.ceil(self.m / self.rows), 1), max(math.ceil(self.n / self.width), 1)
        self.tile_cycles = tile_cycles(product, self.rows, self.vectors, self.each, self.k)
        self.row_bytes = self.k * product.step.row_words * product.item_bytes
        reading = self.costs.traffic_cycles(self.m * self.row_bytes) * self.costs.exposed_miss_share
        self.row_cycles = reading / self.row_tiles  # to bring in one tile of rows, for each block of panels
        matrices = volume(product.matrices)
        self.column_bytes = self.k * self.n * product.step.column_bytes  # for one product of the batch
        self.is_far = (
            self.column_bytes * matrices >= self.costs.l2_room
            and self.column_bytes >= self.costs.least_prefetched_bytes
        )


def tile_cycles(product: Product, rows: int, vectors: int, each: float, steps: int) -> float:
    costs, step = product.body.costs, product.step
    beside = vectors * (rows * step.other_ops + step.column_ops) * costs.unpacking_cycles
    one = costs.tile_cycles(rows, vectors, each) * step.multiply_adds + beside
    return one * steps + costs.call_cycles(rows * vectors)


def likely_extents(product: Product) -> tuple[int, int, int, int]:
    m = product.m.extent
    likely = min(estimate(m), max(static_part(m), ASSUMED_EXTENT))  # Several dynamic extents are seldom all long.
    return volume(product.batch), likely, estimate(product.n.extent), estimate(product.k)


class Strategy:
    """Costs are for one step of the sum in one panel, and come on top of the register tile's own."""

    name: str
    packs_in_tasks = False

    def __init__(self, sizes: Sizes, is_alone: bool) -> None:
        self.sizes, self.costs, self.product, self.is_alone = sizes, sizes.costs, sizes.product, is_alone

    def is_possible(self) -> bool:
        return not self.product.step.body

    def cycles(self) -> float:
        return 0

    def miss_cycles(self, panels_at_once: float) -> float:
        """Walking down big columns starts a new run of addresses with each step."""
        return self.sizes.is_far * self.costs.miss_cycles * self.costs.exposed_miss_share / panels_at_once

    def fetch_cycles(self, panels: int) -> float:
        """What a thread spends once on a block of panels, however many rows it then meets."""
        sizes = self.sizes
        streaming = sizes.is_far * sizes.width_bytes / self.costs.memory_bytes_per_cycle * self.costs.exposed_miss_share
        return panels * sizes.k * (streaming + self.miss_cycles(panels))

    def least_block_bytes(self) -> int:
        return self.costs.least_block_bytes

    def most_panels(self) -> int:
        """In a task. Few stay in cache, but the rows are read again for each block of them."""
        sizes, costs = self.sizes, self.costs
        panels = max(1, round(self.least_block_bytes() / sizes.width_bytes))
        if sizes.m * sizes.batch >= costs.tall_ratio * sizes.n or sizes.m * sizes.row_bytes > costs.l2_room:
            panels = max(panels, costs.l2_room // 2 // max(sizes.k * sizes.width_bytes, 1))
        return math.ceil(sizes.panels / math.ceil(sizes.panels / panels))

    def slab(self) -> int:
        """The steps of the sum whose panels fit the cache."""
        return max(self.costs.l2_room // (self.most_panels() * self.sizes.width_bytes), 1)


class Ahead(Strategy):
    """A kernel of its own packs columns that outlive the dispatch, and moves out of loops or to load time."""

    name = "ahead"

    def is_possible(self) -> bool:
        return super().is_possible() and self.product.has_steady_columns

    def least_block_bytes(self) -> int:
        return self.costs.least_ready_block_bytes

    def miss_cycles(self, panels_at_once: float) -> float:
        return 0


class InPlace(Strategy):
    """Tiles read the columns where they lie."""

    name = "in_place"

    def is_possible(self) -> bool:
        return super().is_possible() and self.product.is_readable(self.sizes.width)

    def cycles(self) -> float:
        sizes = self.sizes
        row_tiles = math.ceil(min(self.product.m.extent.high, sizes.m * sizes.rows) / sizes.rows)
        return row_tiles * sizes.vectors * self.costs.strided_panel_cycles + self.miss_cycles(1)


class Streamed(InPlace):
    """In place, in thin and wide slabs, so that big columns come from memory nearly in order."""

    name = "streamed"

    def is_possible(self) -> bool:
        return self.is_alone and not self.product.k.terms and super().is_possible()

    def cycles(self) -> float:
        sizes, costs = self.sizes, self.costs
        if not sizes.is_far or sizes.panels < costs.least_streamed_panels:
            return math.inf
        resuming = costs.call_cycles(sizes.rows * sizes.vectors) / self.slab()
        crossing = max(costs.least_block_bytes / sizes.width_bytes - 1, 0) * costs.strided_panel_cycles / 2
        return math.ceil(self.product.m.extent.high / sizes.rows) * (resuming + crossing)

    def most_panels(self) -> int:
        sizes = self.sizes
        return math.ceil(sizes.panels / max(sizes.panels * sizes.width_bytes // self.costs.stream_bytes, 1))

    def slab(self) -> int:
        least, most = self.costs.stream_steps
        return min(max(self.costs.stream_steps_per_row << (self.sizes.m - 1).bit_length(), least), most)


class Packed(Strategy):
    """Each thread copies the panels of its task, through whatever computes them, and keeps them for its next."""

    name = "packed"
    packs_in_tasks = True

    def cycles(self) -> float:
        return self._copy_cycles() + self.miss_cycles(self.most_panels())

    def fetch_cycles(self, panels: int) -> float:
        return super().fetch_cycles(panels) + panels * self.sizes.k * self._copy_cycles()

    def _copy_cycles(self) -> float:
        product = self.product
        kind = "dense" if product.has_dense_columns else "turned" if product.has_columns_along_sum else "gathered"
        return self.sizes.vectors * self.costs.pack_cycles[kind]


class LaidOut(Strategy):
    """The words of a packed contraction were laid out for the tile when the program was compiled."""

    name = "laid_out"

    def is_possible(self) -> bool:
        return bool(self.product.step.body)

    def miss_cycles(self, panels_at_once: float) -> float:
        return 0


STRATEGIES = (LaidOut, Ahead, InPlace, Streamed, Packed)
