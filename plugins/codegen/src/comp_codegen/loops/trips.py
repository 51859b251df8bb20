"""How often a loop runs, where that is plain from its counter."""

from __future__ import annotations

from typing import Any

from comp_std import arith, scf
from comp_std.regions import forwards_arguments


def trip_count(loop: scf.While) -> int | None:
    """For `for (i = first; i < end; i += 1)`, whose body needs nothing from its test."""
    test: Any = loop.before.entry.terminator.operands[0].owner
    if not isinstance(test, arith.CmpI) or test.predicate != "slt" or not forwards_arguments(loop):
        return None
    if test.lhs.owner is not loop.before.entry:
        return None
    position, body = test.lhs.index, loop.after.entry
    step = body.terminator.operands[position].owner
    if not isinstance(step, arith.AddI) or step.lhs is not body.args[position] or arith.integer_of(step.rhs) != 1:
        return None
    first, end = arith.integer_of(loop.inits[position]), arith.integer_of(test.rhs)
    return None if first is None or end is None else max(end - first, 0)
