"""JAX exports for several platforms with a branch for each, chosen by an argument.

A custom call that no plugin provides is an error only if its branch is taken, since most belong to other platforms.
"""

from __future__ import annotations

from typing import Any, NoReturn

from comp.errors import Error
from comp.ir import Op, Value
from comp.program import CustomCall
from comp_std import func, scf

ABSENT_CALL = "comp.absent_call"


def is_for_one_platform(op: Op) -> bool:
    while (parent := op.parent_op) is not None:
        if isinstance(parent, (scf.If, scf.IndexSwitch)) and _follows_platform(parent.operands[0]):
            return True
        op = parent
    return False


def _follows_platform(choice: Value) -> bool:
    """Whether it is computed from the platform's index alone."""
    work, seen, found = [choice], {choice}, False
    while work:
        value = work.pop()
        if isinstance(value.owner, Op):
            fresh = {*value.owner.operands, *value.owner.captures()} - seen
            seen |= fresh
            work += fresh
            continue
        function = value.owner.parent_op
        described = function.arg_attrs if isinstance(function, func.Func) else None
        found = bool(described) and described[value.index].get("jax.global_constant") == "_platform_index"  # type: ignore[index]
        if not found:
            return False
    return found


def refuse(call: CustomCall, *operands: Any) -> NoReturn:
    raise Error(call.config["backend_config"], hint="is the first argument the index of 'cpu' among the platforms?")
