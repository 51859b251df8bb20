"""Makes `stablehlo.rng` draw anew each time: each call has its own key, and the turns of its loops are counted."""

from __future__ import annotations

from comp.context import Context
from comp.ir import Block, Builder, IntegerType, Op, enclosing_table
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand import random
from comp_stablehlo.expand.terms import Term
from comp_stablehlo.prepare import building, outline_calls
from comp_std import scf

u64 = IntegerType(64, "u")
_SPREAD = 0x1E3779B97F4A7C15  # odd and irregular, so that the counts of nested loops do not meet


def expand(function: Op, context: Context) -> None:
    draws = [op for op in function.walk() if isinstance(op, hlo.Rng)]
    if not draws:
        return
    entry, module = function.regions[0].entry, enclosing_table(function)
    assert module is not None
    start = Builder(entry, entry.first, draws[0].loc)
    key = start.emit(hlo.CustomCall, (), target="rng.next_key", has_side_effect=True, type=hlo.scalar(u64))
    counted: set[Block] = set()
    for number, op in enumerate(draws):
        b = Builder.before(op)
        drawn = random.distribution(op, b, Term(b, key) + number, _turn_of(op, b, counted))
        op.replace_with([building.cast(b, drawn, op.result.type)])
    outline_calls.run(module, context)


def _turn_of(op: Op, b: Builder, counted: set[Block]) -> Term:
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
