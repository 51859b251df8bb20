"""Moves work that every iteration would repeat, such as packing a weight, in front of its loop."""

from __future__ import annotations

from comp.context import Context
from comp.ir import Op, TensorType, Value
from comp_hal.host import DIVISIONS, host_functions
from comp_hal.ops import Dispatch
from comp_hal.storage import ALIASES
from comp_shape.shapex import MakeRankedShape
from comp_std import arith, scf

_FREE = ALIASES | {arith.Constant, MakeRankedShape}


def run(module: Op, context: Context) -> None:
    for function in host_functions(module):
        for loop in reversed(function.walk()):  # inner loops first, so that work can leave a whole nest
            if isinstance(loop, (scf.While, scf.For)):
                _hoist(loop)


def _hoist(loop: Op) -> None:
    blocks = [region.entry for region in loop.regions]
    is_checked = False  # whether an assertion may stand between the loop's start and this op
    for op in [op for block in blocks for op in block.ops[:-1]]:
        is_checked = is_checked or not op.is_effect_free
        if _may_run_early(op, is_checked) and not any(value.block in blocks for value in op.operands):
            op.move_before(loop)


def _may_run_early(op: Op, is_checked: bool) -> bool:
    """Whether it is harmless, and no loss, to run an op although the loop might not reach it."""
    if not isinstance(op, Dispatch):
        is_scalar = op.dialect is arith.arith and not isinstance(op, DIVISIONS)
        return is_scalar or type(op) in _FREE
    if op.unbounded or (is_checked and not all(map(_is_static, op.operands))):
        return False
    is_fill = not any(isinstance(value.type, TensorType) for value in op.arguments)
    return not (is_fill and any(map(_is_overwritten, op.results)))


def _is_static(value: Value) -> bool:
    return value.type.is_static if isinstance(value.type, TensorType) else type(value.owner) is arith.Constant


def _is_overwritten(value: Value) -> bool:
    """A hoisted value that is updated in place would be copied in each iteration."""
    return any(tied is value for user in value.uses if isinstance(user, Dispatch) for _, tied in user.ties)
