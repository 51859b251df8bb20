"""The loops over a rectangle of independent elements: their order, their vectors, and their share-out to threads."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

from comp_affine.index import ZERO, Expr, Var, ceil_div, expr
from comp_affine.space import Axis, estimate, volume
from comp_codegen.kernel import THREAD_CYCLES, Function, Kernel
from comp_codegen.points import Point, along, piece
from comp_codegen.survey import Survey
from comp_linalg.indexing import Index, item_bytes

_TASK_CYCLES = 4000
_MOST_TASKS = 256


class Nest:
    """`cycles` is a guess at the whole nest's time. Vectors may run along the `allowed` axes only, if that is given."""

    def __init__(self, survey: Survey, axes: Sequence[Axis], allowed: Collection[Var] | None = None) -> None:
        self.f: Function = survey.elements.f
        self.moves: dict[Var, Expr] = {}
        self.axes = list(axes)
        if allowed is None:
            space = survey.refine(axes)
            self.moves, self.axes = space.moves, _ordered(survey, space.axes)
        self.lanes = survey.choose(self.axes, allowed)
        self.cycles = self.lanes.cycles * volume(self.axes)
        if allowed is None and len(survey.levels) == 1:
            self._interleave()

    def _interleave(self) -> None:
        """Vectors across pairs would be stored with gaps. Run them through the pairs instead."""
        if len(self.axes) < 2 or self.lanes.axis is not self.axes[-2] or self.axes[-1].extent is not expr(2):
            return
        outer, pair = self.axes[-2:]
        both = Axis.named("paired", outer.extent * 2)
        moves = {outer.var: both.index // 2, pair.var: both.index % 2}
        self.moves = {var: each.substitute(moves) for var, each in self.moves.items()}
        self.axes[-2:], self.lanes = [both], self.lanes._replace(axis=both)

    def moved(self, at: Index) -> Index:
        """An index over the axes that were given, over those that the loops have."""
        return tuple([each.substitute(self.moves) for each in at])

    def _width(self, axis: Axis) -> int:
        return self.lanes.width if axis is self.lanes.axis else 1

    def run(self, point: Point, body: Callable[[Point], Any], overlap: bool = True) -> None:
        """Run all of it here. With `overlap`, `body` may be run twice for an element."""
        self._run(point, body, overlap, {})

    def _run(self, point: Point, body: Any, overlap: bool, steps: dict[Var, tuple[Expr, Expr]], depth: int = 0) -> None:
        if depth == len(self.axes):
            body(point)
            return
        axis = self.axes[depth]
        along(
            self.f,
            point,
            axis,
            self._width(axis),
            lambda here: self._run(here, body, overlap, steps, depth + 1),
            steps=steps.get(axis.var),
            overlap=overlap,
        )

    def share(self, kernel: Kernel, body: Callable[[Point], Any], overlap: bool = True) -> None:
        """Make the outer loops the kernel's tasks."""
        if not volume(self.axes):
            return
        if self.cycles < THREAD_CYCLES and not any(axis.extent.terms for axis in self.axes):
            self.run(Point(), body, overlap)
            return
        wanted, inside = min(_MOST_TASKS, max(2, self.cycles / _TASK_CYCLES)), self.cycles
        chunks: list[tuple[Var, Expr, int]] = []
        for axis in self.axes:
            count = ceil_div(axis.extent, self._width(axis))
            inside /= max(estimate(count), 1)
            if count.terms:  # It may turn out to be 1, so the next axis has to offer tasks as well.
                chunk = max(1, int(_TASK_CYCLES / max(inside, 1)))
            else:
                chunk = _even_chunk(count.offset, max(1, int(count.offset / wanted)))
                wanted /= max(count.offset, 1) / chunk
            chunks.append((axis.var, count, chunk))
            if chunk > 1 or wanted < 1.5 or inside < _TASK_CYCLES:
                break

        def task(*coordinates: Expr) -> None:
            steps = {
                var: (i * chunk, piece(count, chunk, i * chunk))
                for i, (var, count, chunk) in zip(coordinates, chunks, strict=True)
            }
            self._run(Point(), body, overlap, steps)

        kernel.tasks([ceil_div(count, chunk) for _, count, chunk in chunks], task)


def _even_chunk(count: int, size: int) -> int:
    """A size near `size` that divides `count`, if there is one."""
    return next((near for near in range(size, min(2 * size, size + 64)) if count % near == 0 and near < count), size)


def _ordered(survey: Survey, axes: list[Axis]) -> list[Axis]:
    """If a reduction reads a tensor that is too big for the cache, the axes that reuse it go inside."""
    elements = survey.elements
    reduced = [touch for touch in survey.touches if touch.level.axes]
    sizes = [(elements.indexer.size(t.tensor) * item_bytes(t.tensor), t.address) for t in reduced if t.tensor]
    size, address = max(sizes, key=lambda each: each[0], default=(0, ZERO))
    if size < elements.f.machine.l2_bytes // 2:
        return axes
    return sorted(axes, key=lambda axis: axis.var not in address.variables)
