"""The pass `codegen-schedule`: every choice about how a dispatch runs, written on its ops as attributes.

Each file chooses for one kind of op, from the facts of `analysis` and the numbers of `comp_linalg.costs`.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from comp import Context
from comp.ir import Op
from comp_affine.space import volume
from comp_codegen.analysis.body import Body, structure
from comp_codegen.analysis.product import Product
from comp_codegen.analysis.stages import Tiling
from comp_codegen.analysis.updates import Lines, Updates
from comp_codegen.attributes import SCHEDULE, DispatchSchedule
from comp_codegen.micro_kernels.specs import available
from comp_codegen.schedule.choice import Choice
from comp_codegen.schedule.cold import negligible
from comp_codegen.schedule.contraction import Contractions
from comp_codegen.schedule.nests import schedule_stage
from comp_codegen.schedule.pins import pin
from comp_codegen.schedule.tiles import choose_tiling
from comp_codegen.schedule.updates import schedule_scan, schedule_scatter
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan, Scatter
from comp_linalg.ops import Dispatch, Stage

_FACTS = "codegen-schedule"


def run(module: Op, context: Context, pins: tuple[str, ...]) -> None:
    dispatches = [op for op in module.walk() if isinstance(op, Dispatch)]
    pin(dispatches, pins, context)
    if not dispatches:
        return
    scheduler = Scheduler(module, context)
    distinct: dict[Hashable, Any] = {}
    models: dict[Op, Any] = {each: distinct.setdefault(structure(each), each) for each in dispatches}
    unpinned = {model for model in distinct.values() if "cold" not in Choice(model, DispatchSchedule).given}
    facts = {model: scheduler.schedule(model) for model in distinct.values()}
    for model in unpinned.intersection(negligible(module, models)):
        model.attrs[SCHEDULE] = replace(model.attrs[SCHEDULE], cold=True)
    context.notes[_FACTS] = {model: (_snapshot(model), found) for model, found in facts.items()}
    for dispatch, model in models.items():
        for op, like in zip(dispatch.walk(), model.walk(), strict=True):
            if SCHEDULE in like.attrs:
                op.attrs[SCHEDULE] = like.attrs[SCHEDULE]


def _snapshot(dispatch: Op) -> list[Any]:
    return [(op, op.operands, op.attrs.copy()) for op in dispatch.walk()]


class Scheduler:
    def __init__(self, module: Op, context: Context) -> None:
        self._costs = CostModel.planning_for(module)
        self._contractions = Contractions(available(context.registry, self._costs.machine))
        earlier = context.notes.pop(_FACTS, {})  # Those that nothing has changed since `run` need no second look.
        self._earlier = {op: facts for op, (snapshot, facts) in earlier.items() if snapshot == _snapshot(op)}

    def schedule(self, dispatch: Dispatch) -> tuple[Body, Tiling | Updates | Lines]:
        """Choose what is open, and check what is not. Returns the facts that the choices refer to."""
        if facts := self._earlier.pop(dispatch, None):
            return facts  # type: ignore[no-any-return]
        body, choice = Body(dispatch, self._costs), Choice(dispatch, DispatchSchedule)
        last, flops = body.block.terminator.prev, 0
        work: Tiling | Updates | Lines
        if isinstance(last, Scatter):
            work, cycles = schedule_scatter(body, last)
        elif isinstance(last, Scan):
            work, cycles = schedule_scan(body, last)
        else:
            work = choose_tiling(choice, body, [op for op in body.block.ops if isinstance(op, Stage)])
            cycles, flops = self._stages(work)
        choice.take("cold", cycles < self._costs.cold_cycles and not body.scalars, [False, True])
        is_static = all(value.type.is_static for value in (*body.tensors, *body.results))
        choice.write(cycles=round(cycles), flops=flops * is_static)  # A profile should show no guess.
        return body, work

    def _stages(self, tiling: Tiling) -> tuple[float, int]:
        cycles, flops, indexer, is_alone = 0.0, 0, tiling.body.indexer, tiling.tasks is None
        for stage, _, work in tiling.parts:
            if isinstance(work, Product):
                if SCHEDULE in stage.attrs:
                    raise stage.error("takes no schedule", hint="that of its linalg.contract says how it runs")
                cycles += self._contractions.schedule(work, is_alone)
                flops += 2 * indexer.size(work.op.rows)
            else:
                cycles += schedule_stage(stage, work, is_alone)
                each = sum(level.trips * level.cycles for level in work.accesses.levels)
                flops += int(indexer.size(stage.results[0]) * each)
        return cycles * volume(tiling.tasks or ()), flops
