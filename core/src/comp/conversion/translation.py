"""A conversion that writes a copy, and leaves the old ops as they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from comp.conversion.types import TypeConverter
from comp.ir import Block, Builder, Op, Region, Value
from comp.rewrite import Pattern, PatternSet


class Translation:
    """Emits at `b` what the ops that it is given become. It is the second argument of its patterns.

    An op for which every pattern returns None is copied, with the parts of its operands and results. What a pattern
    emits is final. `outside` gives the parts of a value that no op has defined so far.
    """

    def __init__(
        self,
        b: Builder,
        patterns: PatternSet,
        converter: TypeConverter,
        outside: Callable[[Value], Sequence[Value]] | None = None,
    ) -> None:
        self.b, self.patterns, self.converter, self.outside = b, patterns, converter, outside
        self.mapping: dict[Value, Sequence[Value]] = {}
        self._blocks: dict[Block, Block] = {}

    def parts(self, value: Value) -> Sequence[Value]:
        if value not in self.mapping:
            self.mapping[value] = (self.outside or self.early)(value)
        return self.mapping[value]

    def early(self, value: Value) -> Sequence[Value]:
        """Translate a value's op out of turn."""
        assert isinstance(value.owner, Op)
        self.op(value.owner)
        return self.mapping[value]

    def __getitem__(self, value: Value) -> Value:
        """The first part, which for most values is the only one."""
        return self.parts(value)[0]

    def flat(self, values: Iterable[Value]) -> list[Value]:
        return [part for value in values for part in self.parts(value)]

    def types(self, values: Iterable[Value]) -> list[Any]:
        return self.converter.flat([value.type for value in values])

    def bind(self, values: Sequence[Value], parts: Sequence[Value]) -> None:
        self.mapping.update(zip(values, self.converter.grouped(values, parts), strict=True))

    def patterns_for(self, op: Op) -> Sequence[Pattern]:
        return self.patterns.for_class(type(op))

    def ops(self, ops: Iterable[Op]) -> None:
        for op in ops:
            if not op.results or op.results[0] not in self.mapping:
                self.op(op)

    def op(self, op: Op) -> None:
        outer, self.b.loc = self.b.loc, op.loc
        for pattern in self.patterns_for(op):
            lowered = pattern(op, self)
            if lowered is not None:
                break
        else:
            lowered = self.copy(op).results
        self.b.loc = outer
        if type(lowered) is Value:
            self.mapping[op.results[0]] = (lowered,)
        elif len(op.results) == 1:
            self.mapping[op.results[0]] = lowered
        else:
            self.bind(op.results, lowered)

    def copy(self, op: Op) -> Op:
        operands, regions = self.flat(op.operands), [self.region(region) for region in op.regions]
        attrs, successors = self.converter.attributes(op), [self._blocks[block] for block in op.successors]
        return self.b.insert(type(op)(operands, self.types(op.results), attrs, regions, successors, op.loc))

    def region(self, region: Region) -> Region:
        """A copy of the blocks that can be reached. Each comes after one that leads to it, so after its dominators."""
        outer, copy = self.b, Region()
        reached = region.blocks[:1]
        for block in reached:
            reached += [to for to in dict.fromkeys(block.last.successors if block.last else ()) if to not in reached]
            self._blocks[block] = copy.append(Block(self.types(block.args)))
        for block, twin in zip(reached, copy.blocks, strict=True):
            self.b = outer.at(twin)
            self.bind(block.args, twin.args)
            self.ops(block.ops)
        self.b = outer
        return copy
