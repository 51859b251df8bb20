"""Chooses the kernels that are compiled in haste, because all of them together are next to none of a call's time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping

from comp.ir import Op
from comp_codegen.attributes import SCHEDULE
from comp_codegen.loops.trips import trip_count
from comp_linalg.costs import CostModel
from comp_std import func, scf


def negligible(module: Op, models: Mapping[Op, Op]) -> list[Op]:
    """`models` has the scheduled dispatch that each dispatch is like. Returns some of those."""
    certain: dict[Op | None, float] = defaultdict(float)  # cycles in a call, by function
    cycles: dict[Op, float] = defaultdict(float)
    for dispatch, model in models.items():
        function, trips = _place(dispatch)
        is_static = all(getattr(value.type, "is_static", False) for value in (*dispatch.operands, *dispatch.results))
        each = model.attrs[SCHEDULE].cycles + CostModel.cold_cycles
        certain[function] += is_static * each * trips
        cycles[model] += each if is_static and dispatch.parent_op is function else math.inf
    budget, chosen = max(min(certain.values()) * CostModel.most_cold_share, _spare_cycles(module)), []
    for model in sorted(cycles, key=cycles.__getitem__):
        budget -= cycles[model]
        if budget < 0:
            break
        chosen.append(model)
    return chosen


def _spare_cycles(module: Op) -> int:
    """The work that the module's callers would not notice. A function that it calls itself may run many times."""
    spare = module.attrs.get("codegen.spare_cycles")
    return spare if isinstance(spare, int) and not any(isinstance(op, func.Call) for op in module.walk()) else 0


def _place(op: Op) -> tuple[Op | None, int]:
    """Its function, and how often it is likely to run in a call. A branch counts as never taken."""
    parent, trips = op.parent_op, 1
    while parent is not None and parent.dialect is scf.scf:
        count = trip_count(parent) if isinstance(parent, scf.While) else int(isinstance(parent, scf.For))
        parent, trips = parent.parent_op, trips * (CostModel.likely_trips if count is None else count)
    return parent, trips
