"""Schedules scatters and scans."""

from __future__ import annotations

import math

from comp_affine.index import ceil_div
from comp_affine.space import estimate, volume
from comp_codegen.analysis.body import Body
from comp_codegen.analysis.updates import Lines, Updates, separate_dimensions
from comp_codegen.attributes import ScanSchedule, ScatterSchedule
from comp_codegen.schedule.choice import ANY_COUNT, Choice, Such, shown
from comp_codegen.schedule.folds import choose_run
from comp_codegen.schedule.nests import choose_chunks, choose_loops
from comp_codegen.schedule.vectors import element_cycles, possible_lanes, vector_options
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import item_bytes
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import operators


def schedule_scatter(body: Body, op: Scatter) -> tuple[Updates, float]:
    """Updates that may collide keep their order, so any cut of them changes no bit, and may follow the threads."""
    choice, costs = Choice(op, ScatterSchedule), body.costs
    updates = Updates(body, op, (), 1)
    cut: tuple[int, ...] = ()
    if not op.unique:
        parts = {(dim,): _part(body, updates, dim) for dim in separate_dimensions(body, op)}
        cut = choice.take("cut", next((cut for cut, part in parts.items() if part), ()), [(), *parts])
        if cut:
            updates = Updates(body, op, cut, choice.take("part", parts[cut] or 1, Such(lambda n: n > 0), "positive"))
    loops, cycles = choose_loops(choice, updates.nest, updates.may_have_lanes)
    if loops.vector and loops.lanes > 1 and not updates.spreads(loops.vector):
        sizes = range(loops.lanes, 16 * costs.update_block + 1, loops.lanes)
        choice.take("block", costs.update_block, sizes, f"a multiple of {loops.lanes}, up to {sizes[-1]}")
    if op.unique:
        choose_chunks(choice, loops, cycles, costs)
    elif not cut:
        # Each owner looks at every index, which pays only if a row of updates goes with it.
        row = volume(filter(updates.spreads, loops.axes))
        owners = min(costs.machine.threads, 2 * row // costs.least_run_elements) if cycles > costs.thread_cycles else 1
        choice.take("owners", max(owners, 1), ANY_COUNT[1:] if updates.places else [1])
    choice.write(extents=shown(axis.extent for axis in updates.nest.axes))
    return updates, cycles * volume(updates.tasks)


def _part(body: Body, updates: Updates, dim: int) -> int:
    """How many indices of a dimension a task should take, or 0 if cutting it does not pay."""
    costs, nest = body.costs, updates.nest
    axis = body.indexer.axes(updates.op.updates[0])[dim]
    options = [each for each in vector_options(nest.axes).values() if each is None or updates.spreads(each)]
    cycles = volume(nest.axes) * min(element_cycles(nest.accesses, each) for each in options)
    if cycles < costs.thread_cycles and not any(each.extent.terms for each in nest.axes):
        return 0
    extent = estimate(axis.extent)
    is_along_rows = updates.places[-1].factor(axis.var)
    least = costs.least_owned_bytes // item_bytes(updates.op.targets[0]) if is_along_rows else 1
    # Unless the dimension is the outermost, each task goes through all the indices again.
    tasks = costs.tasks_for(cycles) if axis == nest.axes[0] else costs.machine.threads
    part = math.ceil(extent / tasks / least) * least
    return part if part < extent or axis.extent.terms else 0


def schedule_scan(body: Body, op: Scan) -> tuple[Lines, float]:
    choice, costs, lines = Choice(op, ScanSchedule), body.costs, Lines(body, op)
    accesses, step = lines.nest.accesses, lines.step
    across = min(element_cycles(accesses, axis) for axis in vector_options(lines.nest.axes).values())
    lanes = min(accesses.full_lanes, 1 << (max(step.extent.high, 1) - 1).bit_length())
    # Within a register, each doubling of the distance takes a shuffle and the body.
    doublings = lanes.bit_length() * (costs.shuffle_cycles + meaning_of(op).cycles(op))
    along = element_cycles(accesses, step) + doublings / lanes
    possible = possible_lanes(accesses) if all(operators(op)) else [1]
    is_along = along < across + costs.serial_step_cycles / lanes and lanes in possible
    lanes = choice.take("line_lanes", lanes if is_along and not choice.given.get("vector") else 1, possible)
    loops, cycles = choose_loops(choice, lines.nest, lambda axis: lanes == 1, waits=True)
    cycles = (along * volume(loops.axes) if lanes > 1 else cycles) * estimate(step.extent)
    choose_chunks(choice, loops, cycles, costs)
    choose_run(choice, ceil_div(step.extent, lanes), costs.longest_run)
    choice.write(extents=shown(axis.extent for axis in lines.nest.axes))
    return lines, cycles
