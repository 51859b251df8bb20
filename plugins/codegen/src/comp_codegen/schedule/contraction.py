"""Schedules a contraction: its micro-kernel and register tile, then a strategy, then its tasks.

Only `run` decides the order of an element's sum, and so its bits. All else may follow the number of threads.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from comp.ir import FloatType
from comp_affine.space import product, volume
from comp_codegen.analysis.pieces import Pieces
from comp_codegen.analysis.product import Product
from comp_codegen.attributes import ContractionSchedule
from comp_codegen.micro_kernels.specs import MicroKernelSpec
from comp_codegen.schedule.choice import ANY_COUNT, Choice, shown
from comp_codegen.schedule.folds import schedule_folds
from comp_codegen.schedule.strategies import STRATEGIES, Sizes, Strategy, likely_extents, tile_cycles
from comp_codegen.schedule.tile_work import choose_finish, choose_loop, choose_skipping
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
        sizes = self._register_tile(choice, problem, problem.body.costs.machine.threads if is_alone else 1)
        strategies = {kind.name: each for kind in STRATEGIES if (each := kind(sizes, is_alone)).is_possible()}
        strategy = strategies[choice.cheapest("strategy", list(strategies), lambda name: strategies[name].cycles())]
        _choose_edge(choice, sizes)
        slab = _cut_sum(choice, strategy)
        _choose_turn(choice, strategy, slab)
        row_tiles, panels = sizes.row_tiles, sizes.panels
        if is_alone:
            row_tiles, panels = _cut_tasks(choice, strategy, slab)
        choose_loop(choice, strategy, row_tiles if is_alone else math.ceil(problem.m.extent.high / sizes.rows), panels)
        choose_finish(choice, sizes)
        choose_skipping(choice, strategy, panels)
        for accesses in (problem.accesses, problem.columns):
            schedule_folds(accesses, has_lanes=True)
        batch = product(axis.extent for axis in problem.batch)
        choice.write(extents=shown([batch, problem.m.extent, problem.n.extent, problem.k]))
        return sizes.batch * (
            sizes.panels * sizes.row_tiles * sizes.tile_cycles + strategy.fetch_cycles(panels) * sizes.panels / panels
        )

    def _register_tile(self, choice: Choice[Any], problem: Product, threads: int) -> Sizes:
        op, costs, step = problem.op, problem.body.costs, problem.step
        kernels = {name: each for name, each in self._micro_kernels.items() if each.takes(step.multiplied, op.holds)}
        if not kernels:
            held = f" that holds {' and '.join(op.holds)}" if op.holds else ""
            raise op.error(f"has no micro-kernel for {step.multiplied}{held} on this CPU")
        kernel = kernels[choice.cheapest("micro_kernel", list(kernels), lambda name: kernels[name].cycles)]
        batch, m, n, k = likely_extents(problem)
        fetching = costs.traffic_cycles(k * n * step.column_bytes) / max(k * n, 1) * problem.lanes  # one vector

        def heights(vectors: int) -> range:
            """One register goes to a row's element, and one to each vector of the columns, or two to unpack them."""
            free = costs.machine.registers - (1 + vectors) * (1 + (step.multiply_adds > step.column_words))
            return range(1, min(costs.most_tile_rows, free // vectors) + 1)

        def cycles(rows: int, vectors: int) -> float:
            """With more threads than panels, several fetch the same one."""
            panels = batch * math.ceil(n / (vectors * problem.lanes))
            margin = 1 if (kernel.name, step, rows, vectors) in self._tiles else costs.new_tile_margin
            work = max(panels * math.ceil(m / rows), threads) * tile_cycles(problem, rows, vectors, kernel.cycles, k)
            return margin * work + max(threads - panels, 0) * k * vectors * fetching

        def best(vectors: int) -> float:
            wanted = [rows for rows in heights(vectors) if choice.given.get("rows", rows) == rows]
            return min([cycles(rows, vectors) for rows in wanted], default=math.inf)

        most = min(costs.most_tile_vectors, n // problem.lanes) if step.body else costs.most_tile_vectors
        vectors = choice.cheapest("vectors", range(1, most + 1), best)
        rows = choice.cheapest("rows", heights(vectors), lambda rows: cycles(rows, vectors))
        self._tiles.add((kernel.name, step, rows, vectors))
        return Sizes(problem, rows, vectors, kernel.cycles)


def _choose_edge(choice: Choice[Any], sizes: Sizes) -> None:
    """A lower tile for the last rows. A dynamic count may well be 1, as when a language model takes a step."""
    extent, rows = sizes.product.m.extent, sizes.rows
    edge = 1 if extent.terms else extent.offset % rows
    saved = sizes.tile_cycles - tile_cycles(sizes.product, edge, sizes.vectors, sizes.each, sizes.k)
    pays = (
        extent.low < 2 if extent.terms else saved > sizes.costs.least_edge_saving * sizes.row_tiles * sizes.tile_cycles
    )
    is_big = sizes.batch * sizes.panels * saved > sizes.costs.short_task_cycles / 8
    choice.take("edge_rows", edge % rows if pays and is_big else 0, range(rows))


def _cut_sum(choice: Choice[Any], strategy: Strategy) -> int:
    """Chooses the run, and returns the slab, which is never longer."""
    problem, costs = strategy.product, strategy.costs
    k, is_float = problem.k, isinstance(problem.element, FloatType)
    step = problem.step
    additions = step.multiply_adds if step.multiplied is problem.element else 1
    longest = costs.longest_tile_run if k.high * additions <= costs.long_product else costs.longest_tile_run // 4
    longest = max(longest // additions, 1)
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
    """The row tiles and panels of a task: the largest with which the machine's threads are done about soonest."""
    sizes, costs, problem = strategy.sizes, strategy.costs, strategy.product
    is_static = not any(axis.extent.terms for axis in (*problem.batch, problem.m, problem.n))
    total = sizes.batch * sizes.panels * (sizes.row_tiles * sizes.tile_cycles + strategy.fetch_cycles(1))
    threaded = choice.take("threaded", total > costs.thread_cycles or not is_static, [False, True])
    heights = _shares(sizes.row_tiles, math.ceil(costs.most_waiting_rows / sizes.rows) if slab else _MOST_TILES)
    widths = _shares(sizes.panels, strategy.most_panels())
    height, width = heights[0], widths[0]
    if threaded and not {"row_tiles", "panels"} <= choice.given.keys():
        # A dynamic extent may well be 1, and the threads still need their tasks.
        certain = math.prod(axis.extent.offset for axis in problem.batch if not axis.extent.terms)
        cases = {(sizes.batch, sizes.row_tiles), (certain, 1 if problem.m.extent.terms else sizes.row_tiles)}
        fetching = {width: strategy.fetch_cycles(width) for width in widths}
        times = {
            (height, width): math.prod([_elapsed(sizes, height, width, fetching[width], slab, *case) for case in cases])
            for width in widths
            for height in heights
        }
        good = min(times.values()) * costs.more_tasks_margin
        height, width = next(cut for cut, time in times.items() if time <= good)
    height = choice.take("row_tiles", height, _up_to(problem.m.extent.high, sizes.rows))
    return height, choice.take("panels", width, _up_to(problem.n.extent.high, sizes.width))


def _elapsed(sizes: Sizes, height: int, width: int, fetching: float, slab: int, batch: int, row_tiles: int) -> float:
    costs = sizes.costs
    blocks, row_blocks = batch * -(-sizes.panels // width), -(-row_tiles // height)
    each = min(height, row_tiles) * (width * sizes.tile_cycles + sizes.row_cycles)
    if slab or row_blocks == 1:
        return costs.elapsed_cycles(blocks * row_blocks, each + fetching)
    # A thread keeps its panels from task to task, but two threads may meet in one block.
    return costs.elapsed_cycles(blocks * row_blocks, each) + (blocks / costs.machine.threads + 1) * fetching


def _up_to(extent: int, size: int) -> range:
    return range(1, min(max(math.ceil(extent / size), 1), _MOST_TILES) + 1)


def _shares(count: int, most: int) -> list[int]:
    """Sizes up to `most` that cut a count into nearly equal pieces, largest first."""
    fewest = math.ceil(count / most)
    pieces = [fewest, fewest + 1, *(fewest * factor << bits for bits in range(count.bit_length()) for factor in (2, 3))]
    return list(dict.fromkeys(math.ceil(count / each) for each in pieces))
