"""Schedules the long reductions inside a nest."""

from __future__ import annotations

from typing import Any

from comp_affine.index import Expr, ceil_div
from comp_affine.space import product
from comp_codegen.analysis.accesses import Accesses, Level
from comp_codegen.attributes import FoldSchedule
from comp_codegen.schedule.choice import ANY_COUNT, Choice, shown
from comp_codegen.schedule.vectors import choose_lanes, own_axes, step_cycles, vector_options
from comp_linalg.ops import float_sums


def schedule_folds(accesses: Accesses, has_lanes: bool) -> None:
    """`has_lanes` says that the loops around them have taken the vectors already."""
    for level in accesses.folds:
        _schedule(accesses, level, may_have_lanes=not has_lanes and len(accesses.folds) == 1)


def _schedule(accesses: Accesses, level: Level, may_have_lanes: bool) -> None:
    choice = Choice(level.reduction, FoldSchedule)
    axes = vector_options(own_axes(level) if may_have_lanes else ())
    axis = axes[choice.cheapest("vector", list(axes), lambda vector: step_cycles(accesses, level, axes[vector]))]
    lanes = choose_lanes(choice, accesses, [level], axis, waits=True)
    steps = product(ceil_div(each.extent, lanes if each is axis else 1) for each in level.axes)
    choose_run(choice, steps, accesses.body.costs.longest_run)
    choice.write(extents=shown(each.extent for each in level.axes))


def choose_run(choice: Choice[Any], steps: Expr, longest: int) -> None:
    has_sums = bool(float_sums(choice.op))
    choice.take("run", longest if has_sums and steps.high > longest else 0, ANY_COUNT if has_sums else [0])
