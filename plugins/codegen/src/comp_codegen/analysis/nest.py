"""The loops over a rectangle of elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from comp_affine.index import Expr, Var
from comp_affine.space import Axis, stride
from comp_codegen.analysis.accesses import Access, Accesses
from comp_linalg.indexing import Index, is_loaded, item_bytes


class Loops(NamedTuple):
    """A nest's loops, outermost first. `moves` gives the axes that the nest was made with in terms of them."""

    axes: list[Axis]
    moves: dict[Var, Expr]
    vector: Axis | None
    lanes: int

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

    def loops(self, order: Sequence[int], vector: Sequence[int], lanes: int) -> Loops:
        axes = [self.axes[position] for position in order]
        if len(vector) < 2:
            return Loops(axes, self.moves, self.axes[vector[0]] if vector else None, lanes)
        *rest, outer, inner = axes
        both = Axis.named("both", outer.extent * inner.extent)
        joined = {outer.var: both.index // inner.extent, inner.var: both.index % inner.extent}
        return Loops([*rest, both], {var: each.substitute(joined) for var, each in self.moves.items()}, both, lanes)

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
        for address, tensor, _ in far:
            step = stride(address, self.axes[-1].var)
            if step is None or step.variables & own or is_loaded([address]):
                return []
            if tensor not in body.layouts or item_bytes(tensor) < accesses.widest:
                return []
        return [
            position
            for position, axis in enumerate(self.axes)
            if far and axis.extent.low >= lanes and all(each.address.factor(axis.var) == 1 for each in far)
        ]
