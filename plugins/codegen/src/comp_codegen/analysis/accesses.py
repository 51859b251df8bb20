"""What evaluating some tensors at an index takes: the addresses that it touches, and the arithmetic between them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from comp.ir import TensorType, Value
from comp_affine.index import Expr, Var
from comp_affine.space import Axis, Space, volume
from comp_codegen.analysis.body import Body
from comp_linalg.indexing import Index, item_bytes
from comp_linalg.meaning import ELEMENTWISE, meaning_of
from comp_linalg.ops import Contract


class Access(NamedTuple):
    """An address, or with no `tensor` an index that is only computed with."""

    address: Expr
    tensor: Value | None = None
    repeats: int = 1  # by short reductions, which are straight code


@dataclass(eq=False)
class Level:
    """Code that runs once for each element, or with a long `reduction` once for each index of `axes`.

    `moves` gives the reduction's own axes in terms of those, and `at` is the index of its results.
    """

    reduction: Any = None
    axes: Sequence[Axis] = ()
    at: Index = ()
    cycles: float = 0
    accesses: list[Access] = field(default_factory=list)
    moves: dict[Var, Expr] = field(default_factory=dict)

    @property
    def trips(self) -> int:
        return max(volume(self.axes), 1)


class Accesses:
    def __init__(self, body: Body, values: Iterable[Value], at: Index) -> None:
        self.body = body
        self.levels = [Level(cycles=1)]
        self.contraction: tuple[Contract, Index] | None = None
        self.has_guards = self.has_reductions = False
        self.uses_scalars = False  # from the host
        self.widest = 4  # bytes in an element
        seen = set()
        pending = [(value, at, self.levels[0], 1) for value in values]
        while pending:
            value, at, level, repeats = pending.pop()
            if type(value.type) is not TensorType:
                self.uses_scalars = True
            elif (value, at) not in seen:
                seen.add((value, at))
                pending += self._visit(value, at if value.type.shape else (), level, repeats)

    def _visit(self, value: Value, at: Index, level: Level, repeats: int) -> list[tuple[Value, Index, Level, int]]:
        op, layout = value.owner, self.body.layouts.get(value)
        if layout is not None:
            self.widest = max(self.widest, item_bytes(value))
            level.accesses.append(Access(layout.address(at), value, repeats))
            return []
        if isinstance(op, Contract):
            self.contraction = op, at
            return []
        meaning = meaning_of(op)
        reads, guarded_reads, loops, guards, numbers = meaning.needs(op, at, self.body.indexer)
        self.has_reductions |= bool(loops)
        if loops and volume(loops) > self.body.costs.unrolled_reduction:
            if any(other.reduction is op for other in self.levels):
                return []  # another of its results
            level = Level(op, loops, at)
            self.levels.append(level)
        elif loops:
            repeats *= volume(loops)
        if at or loops:
            level.cycles += repeats * meaning.cycles(op)
            if meaning is ELEMENTWISE:
                self.widest = max(self.widest, item_bytes(value))
        if guards or numbers:
            self.has_guards |= bool(guards)
            level.accesses += [Access(each, None, repeats) for each in (*guards, *numbers)]
        return [(operand, below, level, repeats) for operand, below in (*reads, *guarded_reads)]

    def add(self, address: Expr, tensor: Value | None = None) -> None:
        """Note something that is touched besides the values, such as the place that they go to."""
        self.levels[0].accesses.append(Access(address, tensor))
        if tensor is not None:
            self.widest = max(self.widest, item_bytes(tensor))

    @property
    def all(self) -> list[Access]:
        return [access for level in self.levels for access in level.accesses]

    @property
    def folds(self) -> list[Level]:
        return self.levels[1:]

    @property
    def full_lanes(self) -> int:
        """The elements that one register takes at a time."""
        return self.body.costs.lanes(self.widest)

    def refine(self, axes: Sequence[Axis]) -> Space:
        """Split and merge the axes, and then those of the reductions, to suit what is touched."""
        space = _refined(axes, self.levels)
        for level in self.folds:
            own = _refined(level.axes, [level])
            level.axes, level.moves = own.axes, own.moves
        return space


def _refined(axes: Sequence[Axis], levels: list[Level]) -> Space:
    space = Space(axes, [access.address for level in levels for access in level.accesses]).split().merge()
    moved = iter(space.watched)
    for level in levels:
        level.accesses = [Access(next(moved), tensor, repeats) for _, tensor, repeats in level.accesses]
    return space
