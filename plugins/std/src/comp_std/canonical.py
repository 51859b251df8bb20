"""Simplifications of control flow and of checks."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Builder, Op, Value
from comp.rewrite import PatternSet
from comp_std import arith, cf, scf
from comp_std.regions import drop_carried, drop_operands, drop_results, forwards_arguments, splice

canonical = PatternSet()


@canonical.pattern
def drop_true_assertion(op: cf.Assert, b: Builder) -> Sequence[Value] | None:
    """assert(true) -> nothing"""
    return () if arith.integer_of(op.condition) else None


@canonical.pattern
def take_known_branch(op: scf.If | scf.IndexSwitch, b: Builder) -> Sequence[Value] | None:
    """A branch on a constant is the region that it picks."""
    known = arith.integer_of(op.operands[0])
    if known is None:
        return None
    if isinstance(op, scf.If):
        region = op.then_region if known else op.else_region
    else:
        region = dict(zip(op.cases, op.case_regions, strict=True)).get(known, op.default)
    return splice(region.entry, op) if region.blocks else ()


@canonical.pattern
def drop_idle_results(op: scf.If | scf.IndexSwitch, b: Builder) -> bool:
    """A result that nothing reads, or that is the same value in every branch, need not be yielded."""
    if not op.results:
        return False
    yields = [region.entry.terminator for region in op.regions]
    idle = set()
    for position, result in enumerate(op.results):
        choices = {end.operands[position] for end in yields}
        if len(choices) == 1 and len(yields) > 1:
            result.replace_uses(choices.pop())
        if not result.uses:
            idle.add(position)
    if idle:
        for end in yields:
            drop_operands(end, idle)
        drop_results(op, idle)
    return bool(idle)


@canonical.pattern
def skip_empty_range(op: scf.For, b: Builder) -> Sequence[Value] | None:
    """A loop that never runs gives its initial values."""
    lower, upper = arith.integer_of(op.lower), arith.integer_of(op.upper)
    return op.inits if op.lower is op.upper or (lower is not None and upper is not None and lower >= upper) else None


@canonical.pattern
def skip_false_loop(op: scf.While, b: Builder) -> Sequence[Value] | None:
    """while(false) runs its first region once."""
    if arith.integer_of(op.before.entry.terminator.operands[0]) != 0:
        return None
    return splice(op.before.entry, op, op.inits)[1:]


@canonical.pattern
def drop_unchanging_values(op: scf.While, b: Builder) -> bool:
    """A carried value that every iteration passes on as it came is its initial value."""
    if not forwards_arguments(op):
        return False
    before, after = op.before.entry, op.after.entry
    yielded = after.terminator.operands
    fixed = {i for i, init in enumerate(op.operands) if yielded[i] is after.args[i] or yielded[i] is init}
    for position in fixed:
        for value in (before.args[position], after.args[position], op.results[position]):
            value.replace_uses(op.operands[position])
    if fixed:
        drop_carried(op, fixed)
    return bool(fixed)


@canonical.pattern
def drop_unread_values(op: scf.While, b: Builder) -> bool:
    """A carried value that reaches no result, effect or condition need not be computed."""
    if all(result.uses for result in op.results) or not forwards_arguments(op):
        return False
    inside = [*op.before.entry.ops[:-1], *op.after.entry.ops[:-1]]
    needed_ops, needed_positions = _needed(op, inside)
    unread = set(range(len(op.results))) - needed_positions
    if unread:
        drop_carried(op, unread)
        for inner in reversed(inside):
            if inner not in needed_ops:
                inner.erase()
    return bool(unread)


def _needed(loop: scf.While, inside: list[Op]) -> tuple[set[Op], set[int]]:
    blocks = before, after = loop.before.entry, loop.after.entry
    yielded = after.terminator.operands
    ops = {op for op in inside if not op.is_effect_free}
    work = [before.terminator.operands[0], *(before.args[result.index] for result in loop.results if result.uses)]
    work += [value for op in ops for value in _reads(op)]
    positions: set[int] = set()
    while work:
        value = work.pop()
        owner = value.owner
        if isinstance(owner, Op):
            if owner.block in blocks and owner not in ops:
                ops.add(owner)
                work += _reads(owner)
        elif owner in blocks and value.index not in positions:
            positions.add(value.index)
            work.append(yielded[value.index])
    return ops, positions


def _reads(op: Op) -> Sequence[Value]:
    return [*op.operands, *op.captures()] if op.regions else op.operands
