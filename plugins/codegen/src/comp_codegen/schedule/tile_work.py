"""What a contraction's register tile does in its task: its loop, what it fetches and skips, and how it is finished."""

from __future__ import annotations

import math
from typing import Any

from comp_affine.space import Space
from comp_codegen.analysis.product import LISTED_AT_ONCE
from comp_codegen.schedule.choice import Choice
from comp_codegen.schedule.strategies import Sizes, Strategy
from comp_linalg.indexing import is_loaded


def choose_loop(choice: Choice[Any], strategy: Strategy, row_tiles: int, panels: int) -> None:
    """The order of the tiles in a task, and the loop that multiplies."""
    sizes, costs, problem = strategy.sizes, strategy.costs, strategy.product
    rows = row_tiles * sizes.rows
    is_low = rows <= costs.most_rows_per_panel
    # With the rows outside, the next ones can be fetched, and a list of steps is used while it is in the first cache.
    suits_outside = strategy.name == "ahead" and (strategy.is_alone or problem.op.skips_zeros)
    pays = row_tiles > 1 and is_low and 2 * rows <= panels * sizes.width and not suits_outside
    shares = _choose_fetching(choice, strategy, choice.take("rows_inside", pays, [False, is_low]))
    innermost = Space(problem.summed, [problem.row_address]).merge().axes[-1:]
    steps = costs.unrolled_steps
    is_long = any(axis.extent.high >= 2 * steps for axis in innermost)
    # An unrolled loop fetches only once in a turn.
    is_crowded = costs.machine.registers < 32 and not problem.step.body and is_long and not 0 < shares < steps
    choice.take("unroll", steps if is_crowded else 1, range(1, 2 * steps + 1))


def _choose_fetching(choice: Choice[Any], strategy: Strategy, has_rows_inside: bool) -> int:
    """Returns how many row tiles share the fetching of the next panel."""
    sizes, costs, problem = strategy.sizes, strategy.costs, strategy.product
    may_prefetch, far = strategy.is_alone and not problem.k.terms, costs.least_prefetched_bytes
    is_far = sizes.column_bytes >= far or strategy.name in ("laid_out", "ahead")
    shares = min(sizes.row_tiles, costs.most_prefetch_shares) if is_far else 0
    shares = choice.take("prefetch", shares * may_prefetch, range(costs.most_prefetch_shares * may_prefetch + 1))
    is_in_streams = strategy.name == "laid_out" and sizes.vectors > 1
    is_unaided = is_in_streams and sizes.k * sizes.width_bytes >= costs.least_unaided_bytes
    choice.take("prefetch_alone", not is_unaided, [False, True])
    may_fetch_rows = may_prefetch and not has_rows_inside and problem.step.row_element is problem.step.column_element
    is_dense = 0 < problem.row_stride <= costs.most_fetched_row_ratio * sizes.k * problem.step.row_words
    pays = is_dense and sizes.row_tiles > shares and sizes.batch * sizes.m * sizes.row_bytes >= far
    choice.take("prefetch_rows", may_fetch_rows and pays, [False, may_fetch_rows and problem.row_stride > 0])
    largest = max([problem.body.indexer.size(tensor) for tensor, _ in problem.tiled_tensors], default=0)
    choice.take("prefetch_finish", largest * problem.item_bytes >= far, [False, True])
    return shares


def choose_finish(choice: Choice[Any], sizes: Sizes) -> None:
    """Several vectors at once save a loop, and hide the latency of an activation."""
    problem, costs, accesses = sizes.product, sizes.costs, sizes.product.accesses
    size = sum(level.cycles + len(level.accesses) for level in accesses.levels)
    addresses = [access.address.substitute(problem.moves) for access in accesses.all]
    is_ragged, widths = problem.is_ragged(sizes.width), [count for count in (1, 2, 4) if sizes.vectors % count == 0]
    fitting = [
        count
        for count in widths[1:]
        if count * size <= costs.unrolled_body_ops and problem.has_dense_lanes(addresses, count * problem.lanes)
    ]
    vectors = choice.take("finished_vectors", 1 if is_ragged else max(fitting, default=1), widths)
    is_plain = all(access.tensor for access in accesses.all) and not (accesses.has_reductions or is_loaded(addresses))
    heights = [1, 2, 4] if is_plain and not is_ragged else [1]
    most = min(costs.most_vectors_at_once, costs.unrolled_chain_ops // size) if size >= costs.least_chain_cycles else 1
    rows = [count for count in heights if count * vectors <= most and -sizes.rows % count <= sizes.rows // 4]
    choice.take("finished_rows", max(rows, default=1), heights)


def choose_skipping(choice: Choice[Any], strategy: Strategy, panels: int) -> None:
    """Listing the steps that are not zero pays where enough panels go by each list."""
    sizes, costs = strategy.sizes, strategy.costs
    has_whole_groups = not any(0 < choice.chosen[name] < LISTED_AT_ONCE for name in ("run", "slab"))
    is_possible = strategy.name == "ahead" and has_whole_groups and sizes.product.has_listable_steps
    may_keep = is_possible and strategy.is_alone and not sizes.product.batch
    fitting = costs.most_listed_elements // max(sizes.rows * sizes.k, 1)
    most = min(math.ceil(sizes.product.m.extent.high / sizes.rows), fitting)
    sharing = sizes.panels if may_keep and most >= sizes.row_tiles else panels
    pays = sharing >= costs.least_skipping_panels and sizes.k >= costs.least_skipping_steps
    if choice.take("skips_zeros", is_possible and pays, [False, is_possible]):
        choice.take("most_live", costs.most_live_sixteenths, range(17))
        choice.take("kept_lists", most if sharing > panels else 0, range(most + 1) if may_keep else [0])
