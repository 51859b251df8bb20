"""Counts the turns of loops, for ops that must give something new in each."""

from __future__ import annotations

from comp.ir import Block, Builder, IntegerType, Op
from comp_stablehlo.expand.terms import Term
from comp_stablehlo.prepare import building
from comp_std import scf

u64 = IntegerType(64, "u")
_SPREAD = 0x1E3779B97F4A7C15  # odd and irregular, so that the counts of nested loops do not meet


def turn_of(op: Op, b: Builder, counted: set[Block]) -> Term:
    """A number for this turn of the loops around an op. The last argument of each block in `counted` counts them."""
    turn = Term(b, building.constant(b, 0, u64))
    while op.parent_op is not None:
        block, op = op.block, op.parent_op
        if isinstance(op, scf.While):
            if block not in counted:
                op = _with_counter(op)
                counted.update(region.entry for region in op.regions)
            turn = turn * _SPREAD + Term(b, block.args[-1])
    return turn


def _with_counter(loop: scf.While) -> scf.While:
    b = Builder.before(loop)
    zero = building.constant(b, 0, u64)
    before, after = loop.before.entry, loop.after.entry
    before.terminator.set_operands([*before.terminator.operands, before.add_argument(zero.type)])
    following = Term(Builder.before(after.terminator), after.add_argument(zero.type)) + 1
    after.terminator.set_operands([*after.terminator.operands, following.value])
    types = [value.type for value in (*loop.results, zero)]
    wider = b.create(scf.While, [*loop.inits, zero], types=types, regions=[region.take() for region in loop.regions])
    loop.replace_with(wider.results[:-1])
    return wider
