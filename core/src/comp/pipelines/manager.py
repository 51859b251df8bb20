"""The pass manager: the one driver that runs, verifies and times passes."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from time import perf_counter

from comp.context import Context
from comp.conversion import refusal
from comp.errors import Error
from comp.ir import Op, verify
from comp.ir.collector import collector_paused
from comp.ir.float_mode import ieee_mode
from comp.pipelines import Step

Observer = Callable[[Step, Op, float], None]
"""Called after each pass, with the module and the seconds that the pass took."""


def run_steps(
    module: Op, steps: Sequence[Step], context: Context, verify_each: bool = False, observers: Sequence[Observer] = ()
) -> None:
    """Run passes on a module, in place. `COMP_VERIFY=1` turns on `verify_each` everywhere."""
    verify_each = verify_each or os.environ.get("COMP_VERIFY") == "1"
    functions = [step.function for step in steps]  # A pass that cannot be imported stops the job before it starts.
    with collector_paused(), ieee_mode():
        for step, function in zip(steps, functions, strict=True):
            start = perf_counter()
            for op in _functions_in(module) if step.spec.per_function else (module,):
                function(op, context, **step.keywords)
            seconds = perf_counter() - start
            for observer in observers:
                observer(step, module, seconds)
            if verify_each:
                _verify_after(step, module)


def _functions_in(table: Op) -> list[Op]:
    found = []
    for op in table.regions[0].entry.ops:
        if op.symbol_table:
            found += _functions_in(op)
        elif op.regions and op.regions[0].blocks:
            found.append(op)
    return found


def _verify_after(step: Step, module: Op) -> None:
    try:
        verify(module)
    except Error as error:
        error.notes.append((step.node.loc, f"the pass '{step.name}' left this invalid IR"))
        raise
    removes = set(step.spec.removes)
    if removes and (left := [op for op in module.walk() if op.dialect.name in removes or op.op_name in removes]):
        raise refusal(f"the pass '{step.name}' did not remove", left)
