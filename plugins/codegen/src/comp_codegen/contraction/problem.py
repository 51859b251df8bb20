"""A stage that holds a contraction, seen as a batch of matrix products."""

from __future__ import annotations

from collections.abc import Sequence

from comp_affine.index import ZERO, Expr, Var, delinearize
from comp_affine.space import Axis, Space, estimate, product, stride, variables
from comp_codegen.points import Point
from comp_codegen.survey import Survey
from comp_linalg.indexing import Index, Indexer, indices, item_bytes
from comp_linalg.ops import Contract


def _dependencies(indexer: Indexer, op: Contract, at: Index) -> list[frozenset[Var]]:
    whole = at + indices(indexer.reduced_axes(op))
    return [variables(indexer.origin(operand, whole).at) for operand in op.operands]


def row_axes(indexer: Indexer, op: Contract, at: Index, axes: Sequence[Axis]) -> list[Axis]:
    rows, columns = _dependencies(indexer, op, at)
    return [axis for axis in axes if axis.var in rows - columns]


class Problem:
    """Indices are over the axes in `batch` and `summed`, and over `m` and `n`, which count rows and columns."""

    def __init__(self, survey: Survey, axes: Sequence[Axis], at: Index) -> None:
        assert survey.contraction is not None
        elements = self.elements = survey.elements
        indexer = elements.indexer
        op, inner = survey.contraction
        self.op, self.element, self.item_bytes = op, op.result.type.element, item_bytes(op.result)

        space = Space(axes, inner).split()
        rows, columns = _dependencies(indexer, op, tuple(space.watched))
        self.batch = [axis for axis in space.axes if (axis.var in rows) == (axis.var in columns)]
        flat: dict[Var, Expr] = {}
        counters = []
        for name, own in (("m", rows - columns), ("n", columns - rows)):
            group = [axis for axis in space.axes if axis.var in own]
            counters.append(Axis.named(name, product(axis.extent for axis in group)))
            positions = delinearize(counters[-1].index, [axis.extent for axis in group])
            flat.update(zip([axis.var for axis in group], positions, strict=True))
        self.m, self.n = counters
        moves = {var: move.substitute(flat) for var, move in space.moves.items()}
        self.at = tuple([each.substitute(moves) for each in at])

        summed = indexer.reduced_axes(op)
        whole = tuple([each.substitute(moves) for each in inner]) + indices(summed)
        found = elements.stored(op.rows, whole, Point())
        if found is None:
            raise op.error("needs rows that are in memory", hint="run linalg-fuse, which stores them")
        self.rows, place = found
        space = Space(summed, [self.rows.address(place)]).split()
        self.row_address = space.watched[0]
        self.whole = tuple([each.substitute(space.moves) for each in whole])
        # The sum runs through the rows in the order in which they lie.
        self.summed = sorted(space.axes, key=lambda axis: -_distance(self.row_address, axis))
        self.k = product(axis.extent for axis in self.summed)
        self.columns = Survey(elements, [op.columns], self.whole)
        found = elements.stored(op.columns, self.whole, Point())
        self.source = found and (found[0].memref, found[0].address(found[1]))
        """The buffer and address of the columns, if they are plain memory."""

    def is_ragged(self, columns: int) -> bool:
        """Whether a panel of this width may reach past the last column, even if it goes back over its neighbour."""
        return self.n.extent % columns is not ZERO and self.n.extent.low < columns

    def is_readable(self, columns: int) -> bool:
        """Whether tiles of this width can read the columns where they lie."""
        if self.source is None or self.is_ragged(columns):
            return False
        address = self.source[1]
        return address.factor(self.n.var) == 1 and self.strides(address, self.summed) is not None

    def strides(self, address: Expr, axes: Sequence[Axis]) -> list[Expr] | None:
        """The steps of an address along axes, if they are fixed."""
        steps = [stride(address, axis.var) for axis in axes]
        moving = {axis.var for axis in (*axes, self.m, self.n)}
        fixed = [step for step in steps if step is not None and moving.isdisjoint(step.variables)]
        return fixed if len(fixed) == len(steps) else None


def _distance(address: Expr, axis: Axis) -> int:
    step = stride(address, axis.var)
    assert step is not None, "fusion stores rows that cannot be stepped through"
    return estimate(step) if step.terms else abs(step.offset)
