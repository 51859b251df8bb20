"""The loops over a rectangle of elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from comp_affine.index import ZERO, Expr, Var, ceil_div
from comp_affine.space import Axis, stride
from comp_codegen.analysis.accesses import Access, Accesses
from comp_linalg.indexing import Index, is_loaded, item_bytes


class Streams(NamedTuple):
    """An axis in equal `stretches`, which the loop `steps` goes through side by side."""

    axis: Axis
    steps: Axis
    stretches: int


class Loops(NamedTuple):
    """A nest's loops, outermost first. `moves` gives the axes that the nest was made with in terms of them."""

    axes: list[Axis]
    moves: dict[Var, Expr]
    vector: Axis | None
    lanes: int
    streams: Streams | None = None

    def moved(self, at: Index) -> Index:
        return tuple([each.substitute(self.moves) for each in at])

    def width(self, axis: Axis) -> int:
        return self.lanes if axis is self.vector else 1


class Nest:
    """With `may_regroup`, the elements are independent, and `axes` are split and merged to suit the addresses."""

    def __init__(self, accesses: Accesses, axes: Sequence[Axis], may_regroup: bool = True) -> None:
        space = accesses.refine(axes if may_regroup else ())
        self.accesses, self.moves, self.may_regroup = accesses, space.moves, may_regroup
        self.axes = space.axes if may_regroup else list(axes)

    def loops(self, order: Sequence[int], vector: Sequence[int], lanes: int, streams: int = 1) -> Loops:
        axes = [self.axes[position] for position in order]
        if streams > 1:
            axis = self.streaming_axes(order)[-1]
            steps = axes[axes.index(axis)] = Axis.named("stretch", ceil_div(axis.extent, streams))
            return Loops(axes, self.moves, None, 1, Streams(axis, steps, streams))
        if len(vector) < 2:
            return Loops(axes, self.moves, self.axes[vector[0]] if vector else None, lanes)
        *rest, outer, inner = axes
        both = Axis.named("both", outer.extent * inner.extent)
        joined = {outer.var: both.index // inner.extent, inner.var: both.index % inner.extent}
        return Loops([*rest, both], {var: each.substitute(joined) for var, each in self.moves.items()}, both, lanes)

    def largest_read(self) -> tuple[int, Expr]:
        """The bytes and the address of the largest tensor that a long reduction reads."""
        indexer, reads = self.accesses.body.indexer, [each for level in self.accesses.folds for each in level.accesses]
        sizes = [(indexer.size(read.tensor) * item_bytes(read.tensor), read.address) for read in reads if read.tensor]
        return max(sizes, key=lambda each: each[0], default=(0, ZERO))

    def streaming_axes(self, order: Sequence[int]) -> list[Axis]:
        """The axes that lead to other rows of that tensor, if the one reduction can run ahead of the rest."""
        accesses, address = self.accesses, self.largest_read()[1]
        if len(accesses.folds) != 1 or accesses.has_guards or is_loaded(accesses.folds[0].at):
            return []
        return [self.axes[position] for position in order if self.axes[position].var in address.variables]

    def far_accesses(self) -> list[Access]:
        """Those that vectors along the last axis would have to gather."""
        near, last = range(-1, self.accesses.body.costs.widest_step + 1), self.axes[-1].var
        return [each for each in self.accesses.all if each.tensor and each.address.factor(last) not in near]

    def turning_axes(self) -> list[int]:
        """The axes along which all of those lie, so that they can be transposed a block at a time."""
        accesses, body = self.accesses, self.accesses.body
        lanes = body.costs.lanes()
        if len(self.axes) < 2 or accesses.folds or accesses.has_guards or self.axes[-1].extent.low < lanes:
            return []
        far, own = self.far_accesses(), {axis.var for axis in self.axes}
        for address, tensor, repeats in far:
            step = stride(address, self.axes[-1].var)
            if step is None or step.variables & own or is_loaded([address]) or repeats > 1:
                return []
            if tensor not in body.layouts or item_bytes(tensor) < accesses.widest:
                return []
        return [
            position
            for position, axis in enumerate(self.axes)
            if far and axis.extent.low >= lanes and all(each.address.factor(axis.var) == 1 for each in far)
        ]
