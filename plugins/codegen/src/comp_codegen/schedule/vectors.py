"""What an element costs with vectors along each axis, and how wide those vectors should be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from comp_affine.index import ZERO
from comp_affine.space import Axis, estimate
from comp_codegen.analysis.accesses import Accesses, Level
from comp_codegen.schedule.choice import Choice


def own_axes(level: Level) -> Sequence[Axis]:
    """Those of a reduction's axes that its own vectors may run along: all, if it may be reordered."""
    return level.axes if level.reduction and (level.reduction.operator or level.reduction.any_order) else ()


def vector_options(axes: Sequence[Axis]) -> dict[tuple[int, ...], Axis | None]:
    """The axis for each value of a schedule's `vector`. Those that are better at equal cost come first."""
    return {(): None, **{(position,): axes[position] for position in reversed(range(len(axes)))}}


def element_cycles(accesses: Accesses, axis: Axis | None) -> float:
    """With no axis, long reductions may still run vectors along their own."""
    if axis is not None:
        return sum(level.trips * step_cycles(accesses, level, axis) for level in accesses.levels)
    return sum(
        level.trips * min(step_cycles(accesses, level, own) for own in (None, *own_axes(level)))
        for level in accesses.levels
    )


def step_cycles(accesses: Accesses, level: Level, axis: Axis | None) -> float:
    """For one element, in one trip through a level."""
    costs = accesses.body.costs
    if axis is None:
        loads = sum([access.repeats for access in level.accesses]) * costs.scalar_access_cycles
        return level.cycles + loads + costs.serial_step_cycles * bool(level.axes)
    extent = max(estimate(axis.extent), 1)
    lanes = min(accesses.full_lanes, _power_above(extent))
    total = level.cycles
    for address, tensor, repeats in level.accesses:
        step = address.factor(axis.var)
        total += repeats * (costs.index_cycles(step) if tensor is None else costs.access_cycles(step, lanes))
    folding = costs.horizontal_cycles / level.trips if axis in level.axes else 0
    return total * math.ceil(extent / lanes) / extent + folding


def choose_lanes(
    choice: Choice[Any], accesses: Accesses, levels: Sequence[Level], axis: Axis | None, waits: bool
) -> int:
    """Several registers at once hide the latency of what `waits` and spread the cost of tests, but make more code."""
    if axis is None:
        return choice.take("lanes", 1, [1], "only 1 while no loop has vectors")
    costs, full, extent = accesses.body.costs, accesses.full_lanes, axis.extent
    touched = [access for level in levels for access in level.accesses]
    size, lanes = _size(levels), full
    is_chain = size >= costs.least_chain_cycles and costs.most_vectors_at_once * size <= costs.unrolled_chain_ops
    is_chain = is_chain and not extent.terms and extent.offset >= costs.least_chained_elements
    waits, most_ops = waits or is_chain, costs.unrolled_chain_ops if is_chain else costs.unrolled_body_ops
    if waits and all(access.address.factor(axis.var) in (0, 1) for access in touched):
        for count in (2, costs.most_vectors_at_once):
            wide = count * full
            is_filled = extent.offset >= wide and -extent.offset % wide <= extent.offset * costs.most_idle_share
            if count * size <= most_ops and (extent.terms or is_filled):
                lanes = wide
        count, summing = costs.most_summed_vectors, _size(levels[1:])
        is_short = count * max(summing, size - summing) <= costs.unrolled_body_ops  # the sum's loop, and what follows
        if summing and extent % (count * full) is ZERO and is_short:
            lanes = count * full
    return choice.take("lanes", min(lanes, _power_above(extent.high)), possible_lanes(accesses))


def _size(levels: Sequence[Level]) -> float:
    return sum(level.cycles + len(level.accesses) for level in levels)


def possible_lanes(accesses: Accesses) -> list[int]:
    return [1 << bits for bits in range((2 * accesses.body.costs.machine.vector_bytes).bit_length())]


def _power_above(count: int) -> int:
    return 1 << (max(count, 1) - 1).bit_length()
