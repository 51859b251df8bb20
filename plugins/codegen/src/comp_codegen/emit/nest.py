"""Runs the loops of a nest, here or as a kernel's tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from comp_affine.index import Expr, ceil_div
from comp_affine.space import volume
from comp_codegen.analysis.nest import Loops
from comp_codegen.analysis.pieces import piece
from comp_codegen.kernel import Function, Kernel
from comp_codegen.points import Point, along

Visit = Callable[[Point], Any]


def run(
    f: Function, loops: Loops, point: Point, visit: Visit, overlap: bool = True, steps: Sequence[tuple[Expr, Expr]] = ()
) -> None:
    """With `overlap`, an element may be visited twice. `steps` has the first step and count of some outer loops."""
    if not loops.axes:
        visit(point)
        return
    axis, rest = loops.axes[0], loops._replace(axes=loops.axes[1:])
    inside = partial(run, f, rest, visit=visit, overlap=overlap, steps=steps[1:])
    along(f, point, axis, loops.width(axis), inside, steps=steps[0] if steps else None, overlap=overlap)


def share(kernel: Kernel, loops: Loops, chunks: Sequence[int], visit: Visit, overlap: bool = True) -> None:
    """Each task takes a chunk of the steps of each outer loop."""
    cuts = [(ceil_div(axis.extent, loops.width(axis)), chunk) for axis, chunk in zip(loops.axes, chunks, strict=False)]

    def task(*coordinates: Expr) -> None:
        steps = [(i * size, piece(count, size, i * size)) for i, (count, size) in zip(coordinates, cuts, strict=True)]
        run(kernel, loops, Point(), visit, overlap, steps)

    if volume(loops.axes):
        kernel.tasks([ceil_div(count, size) for count, size in cuts], task)
