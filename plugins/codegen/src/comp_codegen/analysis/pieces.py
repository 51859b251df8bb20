"""Cuts the loops of a long sum into pieces: runs, which bound its error, and slabs, which fit a cache."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from comp_affine.index import ZERO, Expr, Var, ceil_div, delinearize, expr, linearize, minimum
from comp_affine.space import Axis, product
from comp_linalg.indexing import Index


def piece(total: Expr, size: int, start: Expr) -> Expr:
    """The length of the piece at `start`, when `total` is cut into pieces of `size`."""
    return expr(size) if total % size is ZERO else minimum(size, total - start)


class Piece(NamedTuple):
    """`moves` gives the whole sum's axes in terms of `axes`. `number` is None if the piece is the whole."""

    axes: list[Axis]
    moves: dict[Var, Expr]
    number: Expr | None = None

    def moved(self, at: Index) -> Index:
        return tuple([each.substitute(self.moves) for each in at])

    def corner(self) -> dict[Var, Expr]:
        return {axis.var: ZERO for axis in self.axes}


class Pieces:
    """A piece takes one index of the outer axes, `size` of the next, and all of the rest: at most `most_steps` steps,
    each `lanes` wide along the last axis. `grid` counts the pieces, and is empty if the whole is short enough.

    `size` is a power of two, so that shorter pieces lie within longer ones, unless pieces should be `equal`, which
    saves the code for a shorter last one.
    """

    def __init__(self, axes: Sequence[Axis], most_steps: int, lanes: int = 1, equal: bool = False) -> None:
        self.whole = Piece(list(axes), {})
        counts = [ceil_div(axis.extent, lanes if axis is axes[-1] else 1) for axis in axes]
        self.grid: list[Expr] = []
        self.steps = product(counts)  # of the longest piece
        if most_steps and self.steps.high > most_steps:
            self._cut = next(i for i in range(len(axes)) if product(counts[i + 1 :]).high <= most_steps)
            count, inner = counts[self._cut], product(counts[self._cut + 1 :]).high
            size = 1 << (most_steps // inner).bit_length() - 1
            if equal and not count.terms:
                least = -(-count.offset // size)
                size = -(-count.offset // next((n for n in range(least, 2 * least) if count.offset % n == 0), least))
            self.grid, self.steps = [*counts[: self._cut], ceil_div(count, size)], expr(size * inner)
            self._size = size * (lanes if self._cut == len(axes) - 1 else 1)
        self.count = product(self.grid)

    def at(self, coordinates: Sequence[Expr], number: Expr | None = None) -> Piece:
        *outer, position = coordinates
        axes, start = self.whole.axes, position * self._size
        part = Axis.named(f"{axes[self._cut].var}p", piece(axes[self._cut].extent, self._size, start))
        moves = dict(zip([axis.var for axis in axes], [*outer, start + part.index], strict=False))
        return Piece([part, *axes[self._cut + 1 :]], moves, number)

    def numbered(self, number: Expr) -> Piece:
        return self.at(delinearize(number, self.grid), number) if self.grid else self.whole

    def holding(self, shorter: Piece) -> Expr:
        """The number of the piece that a shorter piece of the same axes lies in."""
        corner = [axis.index.substitute(shorter.moves).substitute(shorter.corner()) for axis in self.whole.axes]
        return linearize([*corner[: self._cut], corner[self._cut] // self._size], self.grid)

    def any(self) -> Piece:
        return self.numbered(Axis.named("piece", self.count).index)
