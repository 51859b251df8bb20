"""The pass `codegen-unroll`: a few fixed rounds of elementwise work on big tensors become straight code.

Fusion then runs all the rounds on each element in registers, as JAX's random bits need.
"""

from __future__ import annotations

from typing import Any

from comp import Context
from comp.ir import Builder, Op, TensorType, Value
from comp_hal.host import host_functions
from comp_linalg.ops import View
from comp_std import arith, scf
from comp_std.regions import forwards_arguments

_MOST_TRIPS, _MOST_OPS = 8, 800
_LEAST_ELEMENTS = 1 << 14  # Smaller state stays in cache, and the longer compile buys nothing.


def run(module: Op, context: Context) -> None:
    for loop in [op for function in host_functions(module) for op in function.walk() if isinstance(op, scf.While)]:
        trips = _trip_count(loop)
        if trips is None or not any(map(_is_big, loop.inits)):
            continue
        ops = loop.walk()[1:]
        if trips * len(ops) <= _MOST_OPS and all(map(_keeps_elements_apart, ops)):
            b, state = Builder.before(loop), list(loop.inits)
            for _ in range(trips):
                state = b.inline(loop.after.entry, state)
            loop.replace_with(state)


def _trip_count(loop: scf.While) -> int | None:
    """For `for (i = first; i < end; i += 1)` with few trips, whose body needs nothing from its test."""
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
    return None if first is None or end is None or end - first > _MOST_TRIPS else max(end - first, 0)


def _is_big(value: Value) -> bool:
    return isinstance(value.type, TensorType) and (not value.type.is_static or value.type.size >= _LEAST_ELEMENTS)


def _keeps_elements_apart(op: Op) -> bool:
    """A view of big state would read neighbours, which each further round would compute again."""
    if isinstance(op, View):
        return not _is_big(op.source)
    return op.terminator or (op.pure and not op.regions)
