"""Chooses how stages that share loops are cut into tiles, by the same model that fusion asked before it joined them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp_affine.space import volume
from comp_codegen.analysis.accesses import Accesses
from comp_codegen.analysis.body import Body, Layout
from comp_codegen.analysis.stages import Tiling
from comp_codegen.schedule.choice import ANY_COUNT, Choice
from comp_codegen.schedule.vectors import element_cycles
from comp_linalg.indexing import indices, item_bytes
from comp_linalg.ops import Stage
from comp_linalg.tiling import SharedLoops


def choose_tiling(choice: Choice[Any], body: Body, stages: Sequence[Stage]) -> Tiling:
    if len(stages) == 1:
        return Tiling(body, stages, 0, 1)
    is_open = not {"tiled_loops", "tile"} <= choice.given.keys()
    loops, size = _shared_loops(body, stages).tile() if is_open and stages[0].shared else (0, 1)
    shared = len(stages[0].shared)
    if choice.given.get("tile", 1) > 1:
        loops = loops or shared
    loops = choice.take("tiled_loops", loops, range(shared + 1))
    possible = ANY_COUNT[1:] if loops else range(1, 2)
    return Tiling(body, stages, loops, choice.take("tile", min(size, possible[-1]), possible))


def _shared_loops(body: Body, stages: Sequence[Stage]) -> SharedLoops:
    indexer, costs = body.indexer, body.costs
    shared = SharedLoops(costs, [indexer.shape(stages[0].results[0])[dim] for dim in stages[0].shared])
    sizes = {stage: sum(indexer.size(value) * item_bytes(value) for value in stage.results) for stage in stages}
    for stage in stages:
        axes, shape = indexer.axes(stage.results[0]), indexer.shape(stage.results[0])
        accesses = Accesses(body, stage.operands, indices(axes))
        layout = Layout.dense(shape)
        body.layouts |= dict.fromkeys(stage.results, layout)  # until the tile is known
        free = [axis for dim, axis in enumerate(axes) if dim not in stage.shared]
        work = sum(level.trips * (level.cycles + len(level.accesses)) for level in accesses.levels)
        if accesses.contraction:
            op, at = accesses.contraction
            rows = indexer.sides(op, at)[0]
            work += volume(indexer.reduced_axes(op))
            shared.add_contraction(volume(axis for axis in free if axis.var in rows), 0)
        else:
            # Is the last shared loop the only good way for vectors? A long reduction beside a short stage is not.
            accesses.add(layout.address(indices(axes)), stage.operands[0])
            accesses.refine(())
            without = min(element_cycles(accesses, axis) for axis in (None, *free))
            gain = (without - element_cycles(accesses, axes[stage.shared[-1]])) * volume(axes)
            if gain > sum(sizes.values()) / costs.machine.vector_bytes:
                shared.add_vectors()
        shared.add_stage(shape, stage.shared, sizes[stage], volume(axes) * work / costs.lanes())
    return shared
