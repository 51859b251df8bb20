"""Which ops each op was made from.

A pass gives a new op the location of the old one, or several fused into one. So once every op has a location object of
its own, the locations that a pass leaves behind tell what it made of what.
"""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from comp.ir import Location, Op


class Lineage:
    """Numbers ops as they appear. `parents` has, by number, those of the ops that each came from."""

    def __init__(self) -> None:
        self.numbers: dict[Op, int] = {}
        self.parents: list[list[int]] = []
        self._owners: dict[Location, int] = {}

    def update(self, ops: Iterable[Op]) -> None:
        for op in ops:
            number = self.numbers.setdefault(op, len(self.parents))
            if number == len(self.parents):
                self.parents.append([])
            if self._owners.get(op.loc) != number:
                sources = (op.loc,) if op.loc in self._owners else op.loc.parts
                self.parents[number] += {self._owners.get(source, number) for source in sources} - {number}
                op.loc = copy(op.loc)
                self._owners[op.loc] = number
