"""Cuts a long sum into slabs, so that a task's panels fit in the cache."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from comp_affine.index import ZERO, Expr, Var, delinearize, expr
from comp_affine.space import Axis, volume
from comp_codegen.contraction.problem import Problem
from comp_codegen.kernel import Function
from comp_codegen.points import piece


class Slab(NamedTuple):
    """`moves` gives the problem's summed axes in terms of `axes`. `number` is None if the slab is the whole sum."""

    axes: list[Axis]
    moves: dict[Var, Expr]
    number: Expr | None = None

    def corner(self) -> dict[Var, Expr]:
        return {axis.var: ZERO for axis in self.axes}


class Slabs:
    """A slab takes one index of the outer summed axes, `size` of the next, and all of the rest.

    `steps` is the length of its sum, or more than that for a slab at the end of the axis that is cut.
    """

    def __init__(self, problem: Problem, most_steps: int | None) -> None:
        self.summed, self.steps, self.count, self.size = problem.summed, problem.k, expr(1), 0
        if most_steps is None or problem.k.terms or problem.k.offset <= most_steps:
            return
        self.cut = next(i for i in range(len(self.summed)) if volume(self.summed[i + 1 :]) <= most_steps)
        extent, inner = self.summed[self.cut].extent.offset, volume(self.summed[self.cut + 1 :])
        least = -(-extent // (most_steps // inner))
        pieces = next((near for near in range(least, 2 * least) if extent % near == 0), least)
        self.size = -(-extent // pieces)
        self.grid = [*(axis.extent for axis in self.summed[: self.cut]), expr(-(-extent // self.size))]
        self.count, self.steps = self.grid[-1] * volume(self.summed[: self.cut]), expr(self.size * inner)

    def each(self, f: Function, body: Callable[[Slab], Any]) -> None:
        if self.size:
            f.loop(self.count, lambda number: body(self.numbered(number)))
        else:
            body(Slab(self.summed, {}))

    def numbered(self, number: Expr) -> Slab:
        *outer, position = delinearize(number, self.grid)
        axis, start = self.summed[self.cut], position * self.size
        part = Axis.named("slab", piece(axis.extent, self.size, start))
        moves = dict(zip([each.var for each in self.summed], [*outer, start + part.index], strict=False))
        return Slab([part, *self.summed[self.cut + 1 :]], moves, number)
