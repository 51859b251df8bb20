"""Emits tensor ops and their control flow as scalar code, with each small tensor in registers.

A big tensor stays in memory. It may be read through views and, if it is loop state, updated in place.
Assertions are left out: a kernel cannot fail, so they are for the caller to place.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from comp.ir import Block, DenseAttr, Op, Region, TensorType, Type, Value, constant_of, element_type
from comp_affine.index import UNBOUNDED, Expr, expr, linearize
from comp_codegen import memory
from comp_codegen.arithmetic import resized
from comp_codegen.elements import Elements
from comp_codegen.kernel import Kernel, Values, flat
from comp_codegen.matrices.lower import in_registers
from comp_codegen.memory import Buffer
from comp_codegen.points import Point
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scatter
from comp_linalg.indexing import Index, Indexer, Mapped
from comp_linalg.matrices import MatrixOp
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import Reduce, View
from comp_shape.extents import extents, untied
from comp_shape.shapex import MakeRankedShape, TieShape
from comp_std import arith, cf, scf, tensor


class Unsuitable(Exception):
    """The ops cannot run as scalar code."""


@dataclass(eq=False)
class Version:
    """What a buffer holds between two of its updates."""

    memref: Value


Held = list[Value] | Version


def is_small(value: Value) -> bool:
    type = value.type
    return not isinstance(type, TensorType) or (type.is_static and type.size <= CostModel.most_held_elements)


def positions(value: Value) -> list[Index]:
    """The indices of a small tensor or a scalar, in row-major order."""
    return list(itertools.product(*[map(expr, range(extent)) for extent in getattr(value.type, "shape", ())]))


class Scalarizer:
    """A value that is not `held` comes from outside, and becomes an input of the kernel."""

    def __init__(self, f: Kernel) -> None:
        self.f = f
        self.held: dict[Value, Held] = {}
        self._newest: dict[Value, Version] = {}  # by buffer
        self._lazy: set[Value] = set()  # big views
        self._scalars = Elements(f, Indexer())

    def renew(self, memref: Value) -> Version:
        """Note that a buffer's contents have changed."""
        self._newest[memref] = Version(memref)
        return self._newest[memref]

    def whole(self, value: Value) -> Held:
        if not is_small(value):
            return self._version(value)
        return self.held.get(value) or [self.at(value, at) for at in positions(value)]

    def loop(self, op: scf.While, inits: Sequence[Held]) -> list[Held]:
        f, start = self.f, dict(self._newest)
        kinds = [
            [element_type(v.type) for v in vs if is_small(v) for _ in positions(v)] for vs in (op.inits, op.results)
        ]
        before, after = map(Block, kinds)
        passed: list[Held] = []

        def test() -> Values:
            passed[:] = self._block(op.before.entry, self._regroup(inits, before.args))
            return _scalars_of(passed)

        def step() -> Values:
            carried = self._block(op.after.entry, self._regroup(passed[1:], after.args))
            _expect_same_buffers(carried, inits)
            return _scalars_of(carried)

        before.insert(scf.Condition(f.inside(before, True, test), loc=op.loc))
        after.insert(scf.Yield(f.inside(after, False, step), loc=op.loc))
        state = [each.memref for each in inits if isinstance(each, Version)]
        if any(self._newest[memref] is not start[memref] for memref in start if memref not in state):
            raise Unsuitable  # Each iteration would need the contents from before the loop.
        regions = [Region([before]), Region([after])]
        return self._regroup(
            passed[1:], f.effect(scf.While, *_scalars_of(inits), types=kinds[1], regions=regions).results
        )

    def _choose(self, condition: Value, *sides: Callable[[], list[Held]]) -> list[Held]:
        start, outcomes, changed = dict(self._newest), [], set[Value]()

        def run(side: Callable[[], list[Held]]) -> Values:
            self._newest = dict(start)
            outcomes.append(side())
            changed.update(memref for memref in start if self._newest[memref] is not start[memref])
            return _scalars_of(outcomes[-1])

        results = self.f.branch(condition, *(partial(run, side) for side in sides))
        _expect_same_buffers(*outcomes)
        for memref in changed:
            self.renew(memref)
        return self._regroup(outcomes[0], results)

    def _switch(self, op: scf.IndexSwitch, case: int = 0) -> list[Held]:
        if case == len(op.cases):
            return self._block(op.default.entry)
        matches = self.f.pure(arith.CmpI, self._scalar(op.selector), self.f.constant(op.cases[case]), predicate="eq")
        return self._choose(
            matches, partial(self._block, op.case_regions[case].entry), partial(self._switch, op, case + 1)
        )

    def _regroup(self, like: Sequence[Held], scalars: Iterable[Value]) -> list[Held]:
        """State on the far side of a jump: the same buffers, and these scalars."""
        memrefs, rest = [each.memref for each in like if isinstance(each, Version)], iter(scalars)
        if len(set(memrefs)) < len(memrefs):
            raise Unsuitable
        return [self.renew(each.memref) if isinstance(each, Version) else [next(rest) for _ in each] for each in like]

    def _block(self, block: Block, arguments: Sequence[Held] = ()) -> list[Held]:
        self.held.update(zip(block.args, arguments, strict=True))
        self.run(block.ops[:-1])
        return [self.whole(value) for value in block.terminator.operands]

    def store(self, result: Value, scalars: Any) -> None:
        """Make a small value the kernel's next result."""
        buffer = Buffer.dense(self.f.output(element_type(result.type)), (expr(len(scalars)),))
        for number, scalar in enumerate(scalars):
            memory.store(self.f, scalar, buffer, (expr(number),), Point())

    def run(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if op.constant or type(op) in (TieShape, MakeRankedShape, cf.Assert):
                continue
            if isinstance(op, View) and not is_small(op.result):
                self._lazy.add(op.result)
            else:
                self.held.update(zip(op.results, self._op(op), strict=True))

    def _op(self, op: Op) -> Sequence[Held]:
        match op:
            case scf.While():
                return self.loop(op, [self.whole(value) for value in op.inits])
            case scf.If() if op.results:
                return self._choose(self._scalar(op.condition), *(partial(self._block, r.entry) for r in op.regions))
            case scf.IndexSwitch():
                return self._switch(op)
            case Scatter() if is_small(op.updates[0]):
                return self._scatter(op)
            case tensor.FromElements() if is_small(op.result):
                return [list(map(self._scalar, op.elements))]
            case tensor.Extract():
                return [[self.at(op.source, tuple(map(self._bound, op.indices)))]]
            case MatrixOp() if op.problems == 1 and op.problem_steps <= CostModel.most_unrolled_matrix_steps:
                return in_registers(self.f, op, [[self.at(x, at) for at in positions(x)] for x in op.operands])
        meaning = meaning_of(op)
        if not meaning.has_elements or not is_small(meaning.domain(op)) or not is_small(op.results[0]):
            raise Unsuitable
        return [[meaning.element(value, op, at, self, None) for at in positions(value)] for value in op.results]

    def _scatter(self, op: Scatter) -> list[Held]:
        f, captured = self.f, [self._scalar(value) for value in op.captured]
        targets: list[Any] = [self.whole(target) for target in op.targets]
        if len(set(map(untied, op.targets))) < len(targets):
            raise Unsuitable
        shape = self._shape(op.targets[0])
        # Everything is read first, since the updates or their places may be views of a target.
        steps = [(self.mapped(op, at), [self.at(u, at) for u in op.updates]) for at in positions(op.updates[0])]

        def combined(old: Callable[[], Values], new: Values) -> Values:
            return self._scalars.call(op.body.entry, [*old(), *new, *captured]) if op.body.blocks else new

        def write(at: Index, new: Values) -> None:
            buffers = [Buffer.dense(target.memref, shape, None) for target in targets]
            for value, buffer in zip(combined(lambda: [memory.load(f, b, at, Point()) for b in buffers], new), buffers):
                memory.store(f, value, buffer, at, Point())

        def replaced(at: Index, new: Values) -> list[list[Value]]:
            offset = linearize(at, shape)
            values = combined(lambda: [self._pick(target, offset) for target in targets], new)
            return [
                [self._if_at(offset, number, value, old) for number, old in enumerate(target)]
                for target, value in zip(targets, values)
            ]

        for (at, guards), new in steps:
            if not is_small(op.targets[0]):
                f.when(guards, partial(write, at, new))
            elif all(guard.high >= 0 for guard in guards) and targets[0]:
                fresh, doubts = replaced(at, new), [guard for guard in guards if guard.low < 0]
                keep = partial(f.pure, arith.Select, f.holds(doubts)) if doubts else lambda value, _: value
                targets = [list(map(keep, *pair)) for pair in zip(fresh, targets)]
        return [self.renew(target.memref) if isinstance(target, Version) else target for target in targets]

    # What `comp_linalg.meaning` asks of an evaluator. Straight code is at no particular point.

    def apply(self, op: Op, operands: Values) -> Values:
        return self._scalars.apply(op, operands)

    def constant(self, number: Any, type: Type) -> Value:
        return self.f.constant(number, type)

    def integer(self, number: Expr, type: Type, point: None) -> Value:
        return resized(self.f, self.f.index(number), type)

    def guarded(self, guards: Sequence[Expr], point: None, then: Any, otherwise: Any) -> Values:
        return self.f.when(guards, partial(then, point), partial(otherwise, point))

    def fold(self, op: Reduce, at: Index, point: None) -> Values:
        totals, captured = ([self._scalar(value) for value in values] for values in (op.inits, op.captured))
        for rest in itertools.product(*[map(expr, range(extent)) for extent in op.inputs[0].type.shape[len(at) :]]):
            items = [self.at(value, at + rest) for value in op.inputs]
            totals = self._scalars.call(op.body.entry, [*totals, *items, *captured])
        return totals

    def mapped(self, op: Any, at: Index, point: None = None) -> Mapped:
        values = dict(zip(op.map.variables, at))
        for var, symbol in zip(op.map.variables[len(at) :], op.symbols, strict=True):
            values[var] = self.f.bind(self.at(symbol, at), var.low, var.high)
        return Mapped(*(tuple([each.substitute(values) for each in part]) for part in (op.map.results, op.map.guards)))

    def at(self, value: Any, at: Index, point: None = None) -> Value:
        f, source = self.f, untied(value)
        held, known = self.held.get(source), constant_of(source)
        if not isinstance(value.type, TensorType):
            if isinstance(held, list):
                return held[0]
            return f.input(value, value.type) if known is None else f.constant(known, value.type)
        at = at if value.type.rank else ()
        if source in self._lazy:
            return meaning_of(source.owner).element(source, source.owner, at, self, None)
        shape = self._shape(value)
        offset = linearize(at, shape)
        if isinstance(held, list):
            return self._pick(held, offset) if held else f.constant(0, value.type.element)
        if isinstance(known, DenseAttr) and (
            known.is_splat or (not offset.terms and 0 <= offset.offset < known.data.size)
        ):
            return f.constant(known.data.item(0 if known.is_splat else offset.offset), value.type.element)
        if held is not None:
            return memory.load(f, Buffer.dense(self._version(value).memref, shape, None), at, Point())
        return memory.load(f, Buffer.dense(f.input(source, flat(value.type.element)), shape), at, Point())

    def _pick(self, scalars: list[Value], offset: Expr) -> Value:
        first = min(max(offset.low, 0), len(scalars) - 1)
        picked = scalars[first]
        for number in range(first + 1, min(offset.high + 1, len(scalars))):
            picked = self._if_at(offset, number, scalars[number], picked)
        return picked

    def _if_at(self, offset: Expr, number: int, there: Value, elsewhere: Value) -> Value:
        if not offset.terms or not offset.low <= number <= offset.high:
            return there if offset is expr(number) else elsewhere
        is_there = self.f.pure(arith.CmpI, self.f.index(offset), self.f.constant(number), predicate="eq")
        return self.f.pure(arith.Select, is_there, there, elsewhere)

    def _version(self, value: Value) -> Version:
        version = self.held.get(untied(value))
        if not isinstance(version, Version) or self._newest[version.memref] is not version:
            raise Unsuitable
        return version

    def _shape(self, value: Value) -> Index:
        if not value.type.is_static and type(value.owner) is not TieShape:
            raise Unsuitable
        return tuple([expr(extent) if isinstance(extent, int) else self._bound(extent) for extent in extents(value)])

    def _scalar(self, value: Value) -> Value:
        return self.at(value, ())

    def _bound(self, value: Value) -> Expr:
        return self.f.bind(self._scalar(value), -UNBOUNDED, UNBOUNDED)


def _scalars_of(state: Iterable[Held]) -> list[Value]:
    return [scalar for each in state if isinstance(each, list) for scalar in each]


def _expect_same_buffers(these: Sequence[Held], those: Sequence[Held]) -> None:
    if any(
        isinstance(a, Version) and isinstance(b, Version) and a.memref is not b.memref for a, b in zip(these, those)
    ):
        raise Unsuitable
