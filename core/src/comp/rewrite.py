"""Rewrite patterns, and the worklist that applies them until nothing changes.

A pattern is a function `(op, b)`, where `b` builds just before `op`. It matches first, then builds, and returns:

    a Value, a sequence of them, or an Op   what replaces the op's results; `()` erases an op that has none
    True                                    it changed the op in place, or erased it
    None                                    it does not apply, and the IR is untouched
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, get_args

from comp.ir import Block, Builder, Op, Value

Pattern = Callable[[Any, Any], Any]
AnyPattern = TypeVar("AnyPattern", bound=Pattern)

_REWRITES_PER_OP = 2000  # Far more than any expansion takes: only patterns that undo each other get there.


class PatternSet:
    """Patterns by the class of their root op. Those for a base class apply to its whole family, and come last."""

    def __init__(self, *parts: PatternSet) -> None:
        self._declared: dict[type, list[Pattern]] = {}
        self._by_class: dict[type, tuple[Pattern, ...]] = {}
        for part in parts:
            for root, patterns in part._declared.items():
                self._declared.setdefault(root, []).extend(patterns)

    def __or__(self, other: PatternSet) -> PatternSet:
        return PatternSet(self, other)

    def pattern(self, function: AnyPattern) -> AnyPattern:
        """Add a pattern for the class, or union of classes, that annotates its first parameter."""
        root = function.__annotations__[function.__code__.co_varnames[0]]
        if isinstance(root, str):
            root = eval(root, function.__globals__)
        return self.on(*(get_args(root) or (root,)))(function)

    def on(self, *roots: type[Op]) -> Callable[[AnyPattern], AnyPattern]:
        """Add a pattern for the classes given."""

        def add(function: AnyPattern) -> AnyPattern:
            for root in roots:
                self._declared.setdefault(root, []).append(function)
            self._by_class.clear()
            return function

        return add

    def for_class(self, cls: type[Op]) -> tuple[Pattern, ...]:
        if cls not in self._by_class:
            self._by_class[cls] = tuple(pattern for base in cls.__mro__ for pattern in self._declared.get(base, ()))
        return self._by_class[cls]


def fold_op(op: Op, b: Builder) -> Value | list[Value] | None:
    """`op.fold()` as a pattern: constants become ops of its dialect."""
    folded = op.fold()
    if folded is None or type(folded) is Value:
        return None if op.results and folded is op.results[0] else folded
    values = []
    for item, result in zip(folded if type(folded) is list else [folded], op.results, strict=True):
        if type(item) is not Value:
            assert op.dialect.make_constant, f"{op.op_name} folds to a constant, which its dialect cannot make"
            item = op.dialect.make_constant(b, item, result.type)
        values.append(item)
    return values


def apply_patterns(root: Op, patterns: PatternSet, *, fold: bool = False, max_iterations: int = 10) -> bool:
    """Rewrite the ops inside `root`, erasing those that are dead. Returns whether anything changed.

    With `fold`, each op's own `fold` is tried first. An op whose regions changed is tried again in a later
    iteration; everything else settles in the first.
    """
    return Rewriter(patterns, Builder(Block()), fold).run(root, max_iterations)


class Rewriter:
    """Visits ops in program order. What a rewrite creates or affects is visited next, so one sweep is enough."""

    def __init__(self, patterns: PatternSet, builder: Builder, fold: bool) -> None:
        self.patterns = patterns
        self.builder = builder
        self.fold = fold
        self._stack: list[Op] = []
        self._waiting: set[Op] = set()
        self._parents: dict[Op, None] = {}

    def patterns_for(self, cls: type[Op]) -> tuple[Pattern, ...]:
        folds = self.fold and cls.fold is not Op.fold and not cls.constant
        return (fold_op, *self.patterns.for_class(cls)) if folds else self.patterns.for_class(cls)

    def replacements(self, op: Op, values: Sequence[Value]) -> Sequence[Value]:
        """A value for each result, from those that a pattern gave."""
        return values

    def replace(self, result: Value, value: Value) -> None:
        result.replace_uses(value)

    def run(self, root: Op, max_iterations: int) -> bool:
        ops = root.walk()[1:]
        budget = _REWRITES_PER_OP * (len(ops) + 10)
        changed = False
        for _ in range(max_iterations):
            changed |= self._sweep(ops, budget)
            self._parents.pop(root, None)
            ops, self._parents = list(self._parents), {}
            if not ops:
                break
        return changed

    def _sweep(self, ops: list[Op], budget: int) -> bool:
        stack = self._stack = ops[::-1]
        waiting = self._waiting = set(ops)
        by_class: dict[type[Op], tuple[Pattern, ...]] = {}
        b = self.builder
        created: list[Op] = []
        b.created = created
        changed = False
        while stack:
            op = stack.pop()
            waiting.discard(op)
            block = op.block
            if block is None:
                continue
            results = op.results
            if op.pure and not (results and results[0].uses) and is_dead(op):
                self._erase(op)
                changed = True
                continue
            patterns = by_class.get(type(op))
            if patterns is None:
                patterns = by_class[type(op)] = self.patterns_for(type(op))
            if not patterns:
                continue
            operands = op.operands
            b.block, b.anchor, b.loc = block, op, op.loc
            for pattern in patterns:
                outcome = pattern(op, b)
                if outcome is not None and outcome is not False:
                    changed = True
                    budget -= 1
                    if budget < 0:
                        raise op.error(f"is rewritten without end, last by the pattern {pattern.__name__}")
                    self._commit(op, outcome, operands)
                    break
            if created:
                self._visit_next(inner for new in created for inner in (new.walk() if new.regions else (new,)))
                created.clear()
        return changed

    def _commit(self, op: Op, outcome: Any, old_operands: Sequence[Value]) -> None:
        for result in op.results:
            self._revisit_users(result)
        if outcome is True:
            self._visit_next(op.walk() if op.regions else (op,))
        else:
            values = (outcome,) if type(outcome) is Value else outcome.results if isinstance(outcome, Op) else outcome
            for result, value in zip(op.results, self.replacements(op, values), strict=True):
                self.replace(result, value)
            self._erase(op)
        if op.operands is not old_operands:
            self._release(old_operands)

    def _revisit_users(self, value: Value) -> None:
        for user in value.uses:
            if user.terminator:
                self._revisit_parent(user.block)
            if user not in self._waiting:
                self._waiting.add(user)
                self._stack.append(user)

    def _revisit_parent(self, block: Block | None) -> None:
        parent = block.parent_op if block else None
        if parent is not None and not parent.isolated:
            self._parents[parent] = None

    def _visit_next(self, ops: Iterable[Op]) -> None:
        fresh = [op for op in dict.fromkeys(ops) if op not in self._waiting]
        self._waiting.update(fresh)
        self._stack += reversed(fresh)

    def _erase(self, op: Op) -> None:
        operands = [value for inner in op.walk() for value in inner.operands] if op.regions else op.operands
        if not op.pure:
            self._revisit_parent(op.block)
        op.erase()
        self._release(operands)

    def _release(self, values: Iterable[Value]) -> None:
        """Whatever defines a value that lost its last user may now be dead, or simpler."""
        for value in values:
            if not value.uses:
                owner = value.owner
                if isinstance(owner, Block):
                    self._revisit_parent(owner)
                elif len(owner.results) > 1 and not is_dead(owner):
                    self._parents[owner] = None  # Once, however many of its results die.
                elif owner not in self._waiting:
                    self._waiting.add(owner)
                    self._stack.append(owner)


def is_dead(op: Op) -> bool:
    for result in op.results:
        if result.uses:
            return False
    return not op.terminator and op.is_effect_free


def erase_dead(root: Op) -> None:
    """Erase the ops inside `root` that have no effect and no user."""
    for op in root.walk()[:0:-1]:
        if op.pure and op.block is not None and is_dead(op):
            op.erase()
