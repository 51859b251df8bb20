"""The pass manager: the one driver that runs, verifies and times passes."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from time import perf_counter

from comp.context import Context
from comp.conversion import refusal
from comp.errors import Error
from comp.ir import Op, verify
from comp.ir.collector import collector_paused, freeing_erased_ops
from comp.ir.float_mode import ieee_mode
from comp.pipelines import Step

Observer = Callable[[Step, Op, float], None]
"""Called after each pass, with the module and the seconds that the pass took."""


def run_steps(
    module: Op, steps: Sequence[Step], context: Context, verify_each: bool = False, observers: Sequence[Observer] = ()
) -> None:
    """Run passes on a module, in place. `COMP_VERIFY=1` turns on `verify_each` everywhere."""
    verify_each = verify_each or os.environ.get("COMP_VERIFY") == "1"
    for step in steps:  # A pass that cannot be imported stops the job before it starts.
        step.function  # noqa: B018
    present: set[str] | None = None  # the module's ops and dialects, for as long as no pass runs
    with collector_paused(), ieee_mode():
        for step in steps:
            start = perf_counter()
            if step.spec.needs and (present := present or _names_in(module)).isdisjoint(step.spec.needs):
                if verify_each:
                    _verify_idle(step, module, context)
            else:
                present = None
                with freeing_erased_ops():
                    _run(step, module, context)
            seconds = perf_counter() - start
            for observer in observers:
                observer(step, module, seconds)
            if verify_each:
                _verify_after(step, module)


def _run(step: Step, module: Op, context: Context) -> None:
    for op in _functions_in(module) if step.spec.per_function else (module,):
        step.function(op, context, **step.keywords)


def _names_in(module: Op) -> set[str]:
    classes: set[type[Op]] = {type(op) for op in module.walk()}
    return {name for cls in classes for name in (cls.op_name, cls.dialect.name)}


def _verify_idle(step: Step, module: Op, context: Context) -> None:
    before = module.walk()
    _run(step, module, context)
    if module.walk() != before:
        needs = ", ".join(step.spec.needs)
        raise Error(f"the pass '{step.name}' changed a module with none of what it needs: {needs}", step.node.loc)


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
