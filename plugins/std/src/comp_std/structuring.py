"""The pass `lift-cf-to-scf`: any graph of blocks becomes one block of loops and branches. No block is copied.

A variable holds the label of the block that runs next. Blocks are laid out so that branches go forward, each under a
test of that label, and a cycle is a loop that runs while the label is one of its own. Where only one label is
possible, there is no test.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from comp.context import Context
from comp.ir import Block, Builder, DenseAttr, FloatType, IndexType, IntegerType, Op, TensorType, Type, Value, i1, index
from comp.text.limits import MAX_DEPTH
from comp_std import arith, cf, func, scf, tensor
from comp_std.flow_graph import components, live_values, postorder, successors

LABEL = "label"


@dataclass(frozen=True)
class _Passed:
    """What the last branch to a block gave for one argument. Until the block runs, the argument keeps its old value."""

    argument: Value


@dataclass
class _State:
    """The blocks that may be next, and the variables: `LABEL`, each `_Passed`, and values that leave their block."""

    labels: dict[Block, None]
    variables: dict[Hashable, Value]

    def copy(self) -> _State:
        return _State(dict(self.labels), dict(self.variables))


def run(root: Op, context: Context) -> None:
    for function in root.regions[0].entry.ops:
        if isinstance(function, func.Func) and len(function.body.blocks) > 1:
            _Lifter(function).run()


class _Lifter:
    def __init__(self, function: func.Func) -> None:
        self.function = function
        self.blocks = postorder([function.entry], successors, set())[::-1]
        self.exit = Block(function.function_type.results)  # A return is a branch to it.
        self.numbers = {block: number for number, block in enumerate([*self.blocks, self.exit])}
        self.live: dict[Block, dict[Value, None]] = live_values(self.blocks) | {self.exit: {}}
        self.types: dict[Hashable, Type] = {LABEL: index}
        self.types |= {value: value.type for values in self.live.values() for value in values}
        self.types |= {_Passed(value): value.type for block in self.numbers for value in block.args}

    def run(self) -> None:
        entry, *rest = self.blocks
        end, state = entry.terminator, _State({}, {})
        b = Builder.before(end)
        self._branch(b, end, {}, state)
        self._sequence(b, rest, None, state, 0)
        b.create(func.Return, self._read(b, state, map(_Passed, self.exit.args)))
        for op in (end, *(op for block in self.function.body.blocks[1:] for op in block.ops)):
            op.erase()
        del self.function.body.blocks[1:]

    def _edges(self, end: Any) -> list[cf.Edge]:
        if isinstance(end, func.Return):
            return [(self.exit, end.operands)]
        if end.dialect is not cf.cf:
            raise end.error("cannot end a block of a function")
        return end.edges  # type: ignore[no-any-return]

    def _needed(self, labels: Iterable[Block]) -> list[Hashable]:
        keys = (key for block in labels for key in (*self.live[block], *map(_Passed, block.args)))
        return [LABEL, *dict.fromkeys(keys)]

    def _sequence(self, b: Builder, blocks: list[Block], header: Block | None, state: _State, depth: int) -> None:
        """Give each block its turn. A branch to `header` is left for the next iteration of the loop around."""
        if depth > MAX_DEPTH // 2:
            raise self.function.error(f"has loops that nest more than {MAX_DEPTH // 2} deep, which is the limit")
        inside = set(blocks) - {header}
        for group in components(blocks, lambda block: [to for to in successors(block) if to in inside]):
            (first, *rest) = group
            if rest or (first in inside and first in successors(first)):
                self._loop(b, group, state, depth)
            elif len(state.labels) == 1:
                self._block(first, b, state)
            else:
                rest_of_labels = partial(_without, first)
                self._choose(b, self._is_among(b, state, group), state, partial(self._block, first), rest_of_labels)

    def _block(self, block: Block, b: Builder, state: _State) -> None:
        mapping: dict[Any, Any] = dict(zip(self.live[block], self._read(b, state, self.live[block]), strict=True))
        mapping |= zip(block.args, self._read(b, state, map(_Passed, block.args)), strict=True)
        for op in block.ops[:-1]:
            b.insert(op.clone(mapping))
        state.variables |= {value: new for value, new in mapping.items() if value in self.types}
        self._branch(b, block.terminator, mapping, state)

    def _branch(self, b: Builder, end: Any, mapping: dict[Any, Any], state: _State) -> None:
        edges = self._edges(end)
        targets = dict.fromkeys(target for target, _ in edges)
        tests = [mapping.get(value, value) for value in end.operands[: len(edges) > 1]]
        if isinstance(end, cf.Switch):
            tests = [
                b.emit(arith.CmpI, tests[0], arith.constant(b, n, end.flag.type), predicate="eq") for n in end.cases
            ]

        def take(edge: cf.Edge, b: Builder, state: _State) -> None:
            state.variables |= {_Passed(to): mapping.get(x, x) for to, x in zip(edge[0].args, edge[1], strict=True)}

        state.labels = targets
        label, taken = arith.constant(b, self.numbers[edges[-1][0]]), {edges[-1][0]}
        take(edges[-1], b, state)
        for test, edge in reversed(list(zip(tests, edges))):
            label = b.emit(arith.Select, test, arith.constant(b, self.numbers[edge[0]]), label, type=index)
            if edge[0] in taken and edge[1]:  # Edges to different blocks can all pass their values, but not these.
                state.variables[LABEL] = label
                self._choose(b, test, state, partial(take, edge), lambda b, state: None)
            else:
                take(edge, b, state)
            taken.add(edge[0])
        state.variables[LABEL] = label

    def _choose(self, b: Builder, test: Value, state: _State, *sides: Callable[[Builder, _State], None]) -> None:
        choice = scf.If.build(b, test)
        builders, outcomes = [b.at(region.entry) for region in choice.regions], [state.copy(), state.copy()]
        for side, inner, outcome in zip(sides, builders, outcomes, strict=True):
            side(inner, outcome)
        state.labels = outcomes[0].labels | outcomes[1].labels
        needed = self._needed(state.labels)
        changed = [key for key in needed if any(o.variables.get(key) is not state.variables.get(key) for o in outcomes)]
        for inner, outcome in zip(builders, outcomes, strict=True):
            inner.create(scf.Yield, self._read(inner, outcome, changed))
        choice.results = tuple(Value(self.types[key], choice, i) for i, key in enumerate(changed))
        kept = {key: state.variables[key] for key in needed if key in state.variables}
        state.variables = kept | dict(zip(changed, choice.results, strict=True))

    def _loop(self, b: Builder, group: list[Block], state: _State, depth: int) -> None:
        header, members = group[0], set(group)
        targets = dict.fromkeys(to for block in group for to, _ in self._edges(block.terminator))
        entries = {header: None} | {block: None for block in state.labels if block in members}
        exits = {block: None for block in state.labels | targets if block not in members}
        assigned = {LABEL, *(_Passed(argument) for block in targets for argument in block.args)}
        assigned |= {value for block in entries | exits for value in self.live[block] if value.block in members}
        carried = [key for key in self._needed(entries | exits) if key in assigned]
        loop = scf.While.build(b, self._read(b, state, carried))
        test, body = b.at(loop.before.entry), b.at(loop.after.entry)
        before = _State(entries | exits, {LABEL: test.block.args[0]})
        test.create(scf.Condition, self._is_among(test, before, entries), test.block.args)
        inner = _State(entries, state.variables | dict(zip(carried, body.block.args, strict=True)))
        self._sequence(body, group, header, inner, depth + 1)
        body.create(scf.Yield, self._read(body, inner, carried))
        state.labels = exits
        state.variables |= zip(carried, loop.results, strict=True)

    def _is_among(self, b: Builder, state: _State, blocks: Iterable[Block]) -> Value:
        numbers = [arith.constant(b, self.numbers[block]) for block in blocks]
        tests = [b.emit(arith.CmpI, state.variables[LABEL], number, predicate="eq", type=i1) for number in numbers]
        return reduce(partial(b.emit, arith.OrI), tests)

    def _read(self, b: Builder, state: _State, keys: Iterable[Hashable]) -> Sequence[Value]:
        return [state.variables.get(key) or self._placeholder(b, self.types[key]) for key in keys]

    def _placeholder(self, b: Builder, type: Type) -> Value:
        """The value of a variable on a path that never reads it."""
        if isinstance(type, (IntegerType, IndexType, FloatType)):
            return arith.constant(b, 0, type)
        if not isinstance(type, TensorType):
            raise self.function.error(f"passes {type} between blocks, where only numbers and tensors can go")
        static = TensorType([max(extent, 0) for extent in type.shape], type.element)
        zeros = arith.constant(b, DenseAttr(static, 0), static)
        return zeros if static is type else b.emit(tensor.Cast, zeros, type=type)


def _without(block: Block, b: Builder, state: _State) -> None:
    del state.labels[block]
