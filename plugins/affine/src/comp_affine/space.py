"""A rectangular iteration space, whose axes can be split and merged to suit the expressions that index through it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from comp_affine.index import ONE, UNBOUNDED, ZERO, Expr, FloorDiv, Mod, Product, Var, counter, expr

ASSUMED_EXTENT = 128
"""What a run-time extent is taken to be when costs are weighed."""


class Axis(NamedTuple):
    var: Var
    extent: Expr

    @staticmethod
    @lru_cache(maxsize=1 << 10)
    def named(name: str, extent: Expr | int) -> Axis:
        return Axis(counter(name, extent), expr(extent))

    @property
    def index(self) -> Expr:  # type: ignore[override]  # No one searches an axis as a tuple.
        return ZERO if self.extent is ONE else self.var.expr


@lru_cache(maxsize=1 << 10)
def estimate(extent: Expr) -> int:
    """Its value if that is known, or else a likely one."""
    if extent.high < UNBOUNDED:
        return max(extent.high, 0)
    return max(extent.substitute(dict.fromkeys(extent.variables, expr(ASSUMED_EXTENT))).low, 1)


def static_part(extent: Expr) -> int:
    """Its value when each run-time extent is 1."""
    return extent.substitute(dict.fromkeys(extent.variables, ONE)).high


def volume(axes: Iterable[Axis]) -> int:
    return math.prod([estimate(axis.extent) for axis in axes])


def product(extents: Iterable[Expr]) -> Expr:
    return math.prod(extents, start=ONE)


def variables(exprs: Iterable[Expr]) -> frozenset[Var]:
    return frozenset().union(*[each.variables for each in exprs])


@lru_cache(maxsize=1 << 12)
def stride(value: Expr, var: Var) -> Expr | None:
    """How much `value` grows when `var` grows by one, or None if that depends on `var`."""
    factor = value.factor(var)
    if factor is not None:
        return expr(factor)
    using = value.split((var,))[0]
    for atom, _ in using.terms:
        parts = atom.parts if type(atom) is Product else (atom.expr,)
        if [part for part in parts if var in part.variables] != [var.expr]:
            return None
    return using.substitute({var: ONE})


class Space:
    """`watched` holds expressions over the axes. `moves` gives each first variable in terms of the present axes."""

    def __init__(self, axes: Iterable[Axis], watched: Iterable[Expr]) -> None:
        self.axes = [axis for axis in axes if axis.extent is not ONE]
        self.watched = list(watched)
        self.moves = {axis.var: axis.var.expr for axis in self.axes}

    def split(self) -> Space:
        """Cut axes where an expression divides them, so that its quotient and remainder become axes."""
        while cut := next(self._cuts(self.watched), None):
            position, size = cut
            var, extent = self.axes[position]
            outer, inner = Axis.named(f"{var}h", extent // size), Axis.named(f"{var}l", size)
            self.axes[position : position + 1] = outer, inner
            self._move({var: outer.var.expr * size + inner.var.expr})
        return self

    def merge(self) -> Space:
        """Join neighbouring axes through which every expression steps evenly."""
        for position in reversed(range(len(self.axes) - 1)):
            outer, inner = self.axes[position : position + 2]
            if all(self._steps_evenly(each, outer, inner) for each in self.watched):
                both = Axis.named(f"{outer.var}m", outer.extent * inner.extent)
                self.axes[position : position + 2] = (both,)
                flat = both.var.expr
                watched = [each.substitute({outer.var: ZERO, inner.var: flat}) for each in self.watched]
                self.watched = []
                self._move({outer.var: flat // inner.extent, inner.var: flat % inner.extent})
                self.watched = watched
        return self

    @staticmethod
    def _steps_evenly(value: Expr, outer: Axis, inner: Axis) -> bool:
        step = stride(value, inner.var)
        return step is not None and outer.var not in step.variables and stride(value, outer.var) is step * inner.extent

    def _cuts(self, exprs: Iterable[Expr]) -> Iterator[tuple[int, int]]:
        for each in exprs:
            for atom, _ in each.terms:
                if not atom.parts:
                    continue
                if type(atom) in (FloorDiv, Mod) and not atom.parts[1].terms:
                    divisor = atom.parts[1].offset
                    for position, (var, extent) in enumerate(self.axes):
                        size = divisor // math.gcd(divisor, atom.parts[0].factor(var) or 0)
                        if size > 1 and extent is not expr(size) and extent.high and extent % size is ZERO:
                            yield position, size
                yield from self._cuts(atom.parts)

    def _move(self, moves: dict[Var, Expr]) -> None:
        self.watched = [each.substitute(moves) for each in self.watched]
        self.moves = {var: each.substitute(moves) for var, each in self.moves.items()}
