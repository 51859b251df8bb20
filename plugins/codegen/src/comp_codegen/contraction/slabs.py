"""Cuts a long sum into slabs along its outermost axis, so that a task's panels fit in the cache."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from comp_affine.index import ZERO, Expr, Var, ceil_div, expr
from comp_affine.space import Axis, product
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
    def __init__(self, problem: Problem, wanted: int) -> None:
        self.summed = problem.summed
        self.size = -(-self.summed[0].extent.offset // wanted) if wanted > 1 else 0
        self.count = ceil_div(self.summed[0].extent, self.size) if self.size else expr(1)
        self.steps = product([expr(self.size), *(axis.extent for axis in self.summed[1:])]) if self.size else problem.k
        """Of the sum, in any slab but perhaps the last."""

    def each(self, f: Function, body: Callable[[Slab], Any]) -> None:
        if self.size:
            f.loop(self.count, lambda number: body(self.numbered(number)))
        else:
            body(Slab(self.summed, {}))

    def numbered(self, number: Expr) -> Slab:
        outermost, start = self.summed[0], number * self.size
        part = Axis.named("slab", piece(outermost.extent, self.size, start))
        return Slab([part, *self.summed[1:]], {outermost.var: start + part.index}, number)
