"""Schedules a contraction: its micro-kernel and register tile, then a strategy, then its tasks.

Only the tasks depend on the number of threads. The order of each element's sum, and so its bits, does not.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from comp.ir import FloatType
from comp_affine.space import Space, product, volume
from comp_codegen.analysis.pieces import Pieces
from comp_codegen.analysis.product import Product
from comp_codegen.attributes import ContractionSchedule
from comp_codegen.micro_kernels.specs import MicroKernelSpec
from comp_codegen.schedule.choice import ANY_COUNT, Choice, shown
from comp_codegen.schedule.folds import schedule_folds
from comp_codegen.schedule.strategies import STRATEGIES, Sizes, Strategy, likely_extents
from comp_codegen.schedule.vectors import element_cycles, vector_options

_MOST_TILES = 1 << 16  # in a task, which bounds its scratch memory


class Contractions:
    """`micro_kernels` are those that the machine can run."""

    def __init__(self, micro_kernels: Mapping[str, MicroKernelSpec]) -> None:
        self._micro_kernels = micro_kernels
        self._tiles: set[tuple[Any, ...]] = set()  # in use already, so that they cost no compile time

    def schedule(self, problem: Product, is_alone: bool) -> float:
        """Returns the cycles that it takes. A contraction that `is_alone` makes its kernel's tasks."""
        choice = Choice(problem.op, ContractionSchedule)
        sizes = self._register_tile(choice, problem)
        strategies = {kind.name: each for kind in STRATEGIES if (each := kind(sizes, is_alone)).is_possible()}
        strategy = strategies[choice.cheapest("strategy", list(strategies), lambda name: strategies[name].cycles())]
        slab = _cut_sum(choice, strategy)
        _choose_turn(choice, strategy, slab)
        row_tiles, panels = sizes.row_tiles, sizes.panels
        if is_alone:
            row_tiles, panels = _cut_tasks(choice, strategy, slab)
        _tune(choice, strategy, row_tiles if is_alone else math.ceil(problem.m.extent.high / sizes.rows), panels)
        for accesses in (problem.accesses, problem.columns):
            schedule_folds(accesses, has_lanes=True)
        batch = product(axis.extent for axis in problem.batch)
        choice.write(extents=shown([batch, problem.m.extent, problem.n.extent, problem.k]))
        return sizes.batch * sizes.panels * (sizes.row_tiles * _tile_cycles(sizes) + _feeding_cycles(strategy))

    def _register_tile(self, choice: Choice[Any], problem: Product) -> Sizes:
        op, costs = problem.op, problem.body.costs
        kernels = {name: each for name, each in self._micro_kernels.items() if each.takes(problem.element, op.holds)}
        if not kernels:
            held = f" that holds {' and '.join(op.holds)}" if op.holds else ""
            raise op.error(f"has no micro-kernel for {problem.element}{held} on this CPU")
        kernel = kernels[choice.cheapest("micro_kernel", list(kernels), lambda name: kernels[name].cycles)]
        _, m, n, k = likely_extents(problem)

        def heights(vectors: int) -> range:
            """One register goes to a row's element, and one to each vector of the columns."""
            return range(1, min(costs.most_tile_rows, (costs.machine.registers - 1 - vectors) // vectors) + 1)

        def cycles(rows: int, vectors: int) -> float:
            tiles = math.ceil(m / rows) * math.ceil(n / (vectors * problem.lanes))
            margin = 1 if (kernel.name, problem.element, rows, vectors) in self._tiles else costs.new_tile_margin
            return (
                tiles
                * margin
                * (costs.tile_cycles(rows, vectors, kernel.cycles) * k + costs.call_cycles(rows * vectors))
            )

        def best(vectors: int) -> float:
            wanted = [rows for rows in heights(vectors) if choice.given.get("rows", rows) == rows]
            return min([cycles(rows, vectors) for rows in wanted], default=math.inf)

        vectors = choice.cheapest("vectors", range(1, costs.most_tile_vectors + 1), best)
        rows = choice.cheapest("rows", heights(vectors), lambda rows: cycles(rows, vectors))
        self._tiles.add((kernel.name, problem.element, rows, vectors))
        return Sizes(problem, rows, vectors, kernel.cycles)


def _tile_cycles(sizes: Sizes) -> float:
    costs = sizes.costs
    return costs.tile_cycles(sizes.rows, sizes.vectors, sizes.each) * sizes.k + costs.call_cycles(
        sizes.rows * sizes.vectors
    )


def _feeding_cycles(strategy: Strategy) -> float:
    """To pack one panel."""
    return strategy.cycles() * strategy.sizes.k if strategy.packs_in_tasks else 0


def _cut_sum(choice: Choice[Any], strategy: Strategy) -> int:
    """Chooses the run, and returns the slab. A run is a whole number of slabs."""
    problem, costs = strategy.product, strategy.costs
    k, is_float = problem.k, isinstance(problem.element, FloatType)
    longest = costs.longest_tile_run if k.high <= costs.long_product else costs.longest_tile_run // 4
    run = choice.take("run", longest if is_float and k.high > longest else 0, ANY_COUNT if is_float else [0])
    if not strategy.is_alone or k.terms:
        return choice.take("slab", 0, [0], "only 0, unless the sum is static and has a dispatch to itself")
    possible = range(run + 1) if run else ANY_COUNT
    return choice.take("slab", min(strategy.slab(), possible[-1]) if k.offset > strategy.slab() else 0, possible)


def _choose_turn(choice: Choice[Any], strategy: Strategy, slab: int) -> None:
    problem = strategy.product
    if strategy.name not in ("ahead", "packed"):
        return
    is_possible = problem.item_bytes >= 4 and not problem.columns.folds and problem.has_columns_along_sum
    is_big = volume([problem.n, *problem.summed]) >= strategy.costs.least_turned_panel_elements
    if not is_possible or not choice.given.get("turn", is_big and not problem.has_dense_columns):
        choice.take("turn", (), [()])
        return
    nest = problem.one_column(Pieces(problem.summed, slab if strategy.packs_in_tasks else 0).any())
    axes = vector_options(nest.axes)
    choice.cheapest(
        "turn", list(axes)[::-1], lambda turn: element_cycles(nest.accesses, axes[turn]) if turn else math.inf
    )


def _cut_tasks(choice: Choice[Any], strategy: Strategy, slab: int) -> tuple[int, int]:
    """The row tiles and panels of a task, with which the machine's threads are done soonest."""
    sizes, costs, problem = strategy.sizes, strategy.costs, strategy.product
    tile, packing = _tile_cycles(sizes), _feeding_cycles(strategy)
    reading = costs.traffic_cycles(sizes.m * sizes.k * problem.item_bytes) / sizes.row_tiles * costs.exposed_miss_share
    if strategy.name == "streamed":  # A narrower slab is more runs of addresses.
        reading += sizes.k * costs.miss_cycles * costs.exposed_miss_share / sizes.row_tiles
    is_static = not any(axis.extent.terms for axis in (*problem.batch, problem.m, problem.n))
    total = sizes.batch * sizes.row_tiles * sizes.panels * tile
    threaded = choice.take("threaded", total > costs.thread_cycles or not is_static, [False, True])
    # A dynamic extent may well be 1, and the threads still need their tasks.
    certain = math.prod(axis.extent.offset for axis in problem.batch if not axis.extent.terms)
    cases = {(sizes.batch, sizes.row_tiles), (certain, 1 if problem.m.extent.terms else sizes.row_tiles)}

    def elapsed(cut: tuple[int, int], batch: int, all_row_tiles: int) -> float:
        row_tiles, panels = cut
        blocks, row_blocks = batch * math.ceil(sizes.panels / panels), math.ceil(all_row_tiles / row_tiles)
        each = min(row_tiles, all_row_tiles) * (panels * tile + reading)
        fetching = panels * (
            packing or costs.traffic_cycles(sizes.column_bytes) / sizes.panels * costs.exposed_miss_share
        )
        if slab or row_blocks == 1:
            return costs.elapsed_cycles(blocks * row_blocks, each + fetching)
        # A thread keeps its panels from task to task, but two threads may meet in one block.
        return costs.elapsed_cycles(blocks * row_blocks, each) + (blocks / costs.machine.threads + 1) * fetching

    most_rows = math.ceil(costs.most_waiting_rows / sizes.rows) if slab else min(sizes.row_tiles, _MOST_TILES)
    heights = [choice.given["row_tiles"]] if "row_tiles" in choice.given else _shares(sizes.row_tiles, most_rows)
    widths = [choice.given["panels"]] if "panels" in choice.given else _shares(sizes.panels, strategy.most_panels())
    cuts = [(max(height, 1), max(width, 1)) for height in heights for width in widths]
    row_tiles, panels = min(cuts if threaded else cuts[:1], key=lambda cut: math.prod(elapsed(cut, *c) for c in cases))
    return choice.take("row_tiles", row_tiles, _up_to(problem.m.extent.high, sizes.rows)), choice.take(
        "panels", panels, _up_to(problem.n.extent.high, sizes.width)
    )


def _up_to(extent: int, size: int) -> range:
    return range(1, min(max(math.ceil(extent / size), 1), _MOST_TILES) + 1)


def _shares(count: int, most: int) -> list[int]:
    """Sizes up to `most` that cut a count into nearly equal pieces, largest first."""
    fewest = math.ceil(count / most)
    pieces = [fewest, fewest + 1, *(fewest * factor << bits for bits in range(count.bit_length()) for factor in (2, 3))]
    return list(dict.fromkeys(math.ceil(count / each) for each in pieces))


def _tune(choice: Choice[Any], strategy: Strategy, row_tiles: int, panels: int) -> None:
    """The order of the tiles in a task, and the loop that multiplies."""
    sizes, costs, problem = strategy.sizes, strategy.costs, strategy.product
    rows = row_tiles * sizes.rows
    is_low = rows <= costs.most_rows_per_panel
    choice.take("rows_inside", row_tiles > 1 and is_low and 2 * rows <= panels * sizes.width, [False, is_low])
    may_prefetch = strategy.is_alone and not problem.k.terms
    shares = (
        min(sizes.row_tiles, costs.most_prefetch_shares) if sizes.column_bytes >= costs.least_prefetched_bytes else 0
    )
    shares = choice.take("prefetch", shares * may_prefetch, range(costs.most_prefetch_shares * may_prefetch + 1))
    innermost = Space(problem.summed, [problem.row_address]).merge().axes[-1:]
    steps = costs.unrolled_steps
    is_long = any(axis.extent.high >= 2 * steps for axis in innermost)
    # An unrolled loop fetches only once in a turn.
    is_crowded = costs.machine.registers < 32 and is_long and not 0 < shares < steps
    choice.take("unroll", steps if is_crowded else 1, range(1, 2 * steps + 1))
