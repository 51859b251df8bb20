"""Schedules a nest: the order of its loops, its vectors, and its share-out to tasks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp_affine.index import ceil_div, expr
from comp_affine.space import Axis, estimate, volume
from comp_codegen.analysis.nest import Loops, Nest
from comp_codegen.attributes import SCHEDULE, NestSchedule
from comp_codegen.schedule.choice import Choice, Such, shown
from comp_codegen.schedule.folds import schedule_folds
from comp_codegen.schedule.vectors import choose_lanes, element_cycles, vector_options
from comp_linalg.costs import CostModel
from comp_linalg.ops import Stage


def schedule_stage(stage: Stage, nest: Nest, is_alone: bool) -> float:
    """Returns the cycles that it takes. A stage that `is_alone` makes its kernel's tasks."""
    choice, costs = Choice(stage, NestSchedule), nest.accesses.body.costs
    is_big = volume(nest.axes) >= costs.least_turned_elements
    turns = [(position,) for position in nest.turning_axes()] if is_big or choice.given.get("turn") else []
    if (turns or "turn" in choice.given) and choice.take("turn", [*turns, ()][0], [(), *turns]):
        cycles = _in_blocks(choice, nest, is_alone)
    else:
        loops, cycles = choose_loops(choice, nest)
        loops = _choose_streams(choice, nest, loops)
        if is_alone:
            choose_chunks(choice, loops, cycles, costs)
    choice.write(extents=shown(axis.extent for axis in nest.axes))
    return cycles


def _choose_streams(choice: Choice[Any], nest: Nest, loops: Loops) -> Loops:
    """The rows of a matrix that comes from memory are reduced a few at a time, as far as the registers go."""
    accesses, costs = nest.accesses, nest.accesses.body.costs
    order = [nest.axes.index(axis) for axis in loops.axes] if loops.vector is None else []
    axes = nest.streaming_axes(order)
    if not axes or not (fold := accesses.folds[0]).reduction.attrs[SCHEDULE].vector:
        if "streams" in choice.given:
            choice.take("streams", 1, [1], "only 1, unless the vectors run along one reduction")
        return loops
    registers = len(fold.reduction.results) * -(-fold.reduction.attrs[SCHEDULE].lanes // accesses.full_lanes)
    most = max(min(costs.most_streams, costs.machine.registers * 3 // 4 // registers), 1)
    is_light = fold.cycles <= costs.most_streamed_cycles and estimate(axes[-1].extent) >= costs.least_streamed_rows
    pays = is_light and nest.largest_read()[0] >= costs.l2_room
    return nest.loops(order, (), 1, choice.take("streams", most if pays else 1, range(1, 2 * costs.most_streams + 1)))


def _in_blocks(choice: Choice[Any], nest: Nest, is_alone: bool) -> float:
    accesses, costs = nest.accesses, nest.accesses.body.costs
    sides = range(costs.lanes(), 4 * costs.turned_block_side + 1, costs.lanes())
    choice.take("block", costs.turned_block_side, list(sides))
    lanes = choice.take("lanes", accesses.full_lanes, [accesses.full_lanes])
    cycles = volume(nest.axes) * (accesses.levels[0].cycles + costs.spill_cycles * len(accesses.all)) / lanes
    if is_alone:
        choice.take("chunks", (1,) * (cycles > costs.thread_cycles), [(), (1,)])
    return cycles


def choose_loops(
    choice: Choice[Any], nest: Nest, may_have_lanes: Callable[[Axis], bool] = lambda axis: True, waits: bool = False
) -> tuple[Loops, float]:
    """Chooses `order`, `vector` and `lanes`. Returns the loops, and the cycles that they take."""
    accesses, axes, plain = nest.accesses, nest.axes, tuple(range(len(nest.axes)))
    if nest.may_regroup:
        is_order = Such(lambda order: tuple(sorted(order)) == plain)
        order = choice.take("order", _order(nest), is_order, f"any order of {list(plain)}")
    else:
        order = choice.take("order", plain, [plain], f"only {list(plain)}, since updates may collide")
    options = {vector: axis for vector, axis in vector_options(axes).items() if axis is None or may_have_lanes(axis)}
    # Vectors across pairs would be stored with gaps. Run them through the pairs instead, at much the same cost.
    if nest.may_regroup and not accesses.folds and len(axes) > 1 and axes[order[-1]].extent is expr(2):
        options = {order[-2:] if vector == order[-2:-1] else vector: axis for vector, axis in options.items()} | options
    vector = choice.cheapest("vector", list(options), lambda vector: element_cycles(accesses, options[vector]))
    waits = waits or bool(accesses.folds) or accesses.has_guards
    lanes = choose_lanes(choice, accesses, accesses.levels, options[vector], waits)
    schedule_folds(accesses, has_lanes=lanes > 1)
    return nest.loops(order, vector, lanes), element_cycles(accesses, options[vector]) * volume(axes)


def _order(nest: Nest) -> tuple[int, ...]:
    """If a reduction reads a tensor that is too big for the cache, the axes that reuse it go inside."""
    size, address = nest.largest_read()
    inside = [size >= nest.accesses.body.costs.l2_room and axis.var not in address.variables for axis in nest.axes]
    return tuple(sorted(range(len(inside)), key=inside.__getitem__))


def choose_chunks(choice: Choice[Any], loops: Loops, cycles: float, costs: CostModel) -> None:
    """Outer loops are cut into tasks until there are enough of them, or they would be too short."""
    chunks: list[int] = []
    wanted, inside = max(2, costs.tasks_for(cycles)), cycles
    is_short = cycles < costs.thread_cycles and not any(axis.extent.terms for axis in loops.axes)
    for axis in () if is_short else loops.axes:
        count = ceil_div(axis.extent, loops.width(axis))
        inside /= max(estimate(count), 1)
        if count.terms:  # It may turn out to be 1, so the next axis has to offer tasks as well.
            chunks.append(max(1, int(costs.task_cycles / max(inside, 1))))
        else:
            chunks.append(_even_chunk(count.offset, max(1, int(count.offset / wanted))))
            wanted /= max(count.offset, 1) / chunks[-1]
        if chunks[-1] > 1 or round(wanted) < 2 or inside < costs.task_cycles:
            break
    fits = Such(lambda chunks: len(chunks) <= len(loops.axes) and all(0 < each < 1 << 48 for each in chunks))
    choice.take("chunks", tuple(chunks), fits, f"up to {len(loops.axes)} positive numbers")


def _even_chunk(count: int, size: int) -> int:
    """A size near `size` that divides `count`, if there is one."""
    nearby = range(size, min(2 * size, size + 64))
    return next((near for near in nearby if count % near == 0 and near < count), size)
