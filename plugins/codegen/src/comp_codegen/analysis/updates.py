"""The loops of the two ops that have a dispatch to themselves: the updates of a scatter, and the lines of a scan."""

from __future__ import annotations

from comp_affine.index import ONE, ZERO, ceil_div
from comp_affine.space import Axis
from comp_codegen.analysis.accesses import Accesses
from comp_codegen.analysis.body import Body, Layout
from comp_codegen.analysis.nest import Nest
from comp_codegen.analysis.pieces import piece
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import indices
from comp_linalg.meaning import meaning_of


def separate_dimensions(body: Body, op: Scatter) -> list[int]:
    """Those of the updates whose indices meet different elements, whatever the symbols are."""
    axes = body.indexer.axes(op.updates[0])
    own = [(place - place.offset).atom for place in body.indexer.apply(op, indices(axes)).results]
    return [dim for dim, axis in enumerate(axes) if axis.extent is not ONE and axis.var in own]


class Updates:
    """Those at `at`. If a dimension is `cut`, a task takes `part` indices of it, and `tasks` has their axis."""

    def __init__(self, body: Body, op: Scatter, cut: tuple[int, ...], part: int) -> None:
        axes = body.indexer.axes(op.updates[0])
        at = list(indices(axes))
        self.tasks = []
        for dim in cut:
            self.tasks.append(Axis.named("part", ceil_div(axes[dim].extent, part)))
            start = self.tasks[0].index * part
            axes[dim] = Axis.named("rest", piece(axes[dim].extent, part, start))
            at[dim] = start + axes[dim].index
        self.op, self.at = op, tuple(at)
        self.places, guards = body.indexer.apply(op, self.at)
        accesses = Accesses(body, [*op.updates, *op.symbols], self.at)
        for guard in guards:
            accesses.add(guard)
        for target in op.targets:
            accesses.add(Layout.dense(body.indexer.shape(target)).address(self.places), target)
        self.nest = Nest(accesses, [axis for axis in axes if axis.extent is not ONE], may_regroup=op.unique)

    def spreads(self, axis: Axis) -> bool:
        """Whether neighbours along an axis of the nest meet different elements."""
        return self.op.unique or any(place.factor(axis.var) for place in self.places)

    def may_have_lanes(self, axis: Axis) -> bool:
        """Along the last axis, lanes that may collide are computed together, and then applied in their order."""
        return self.spreads(axis) or axis is self.nest.axes[-1]


class Lines:
    """The element at `at` is number `step` of its line, in the order of the scan."""

    def __init__(self, body: Body, op: Scan) -> None:
        axes = body.indexer.axes(op.results[0])
        at = list(indices(axes))
        self.step = axes.pop(op.dimension)
        if op.reverse:
            at[op.dimension] = self.step.extent - 1 - self.step.index
        self.op, self.at = op, tuple(at)
        self.start = tuple([ZERO if dim == op.dimension else each for dim, each in enumerate(at)])
        accesses = Accesses(body, op.inputs, self.at)
        for value in op.results:
            accesses.add(body.layouts[value].address(self.at), value)
        accesses.levels[0].cycles += meaning_of(op).cycles(op)
        self.nest = Nest(accesses, axes)
