"""Reads tensors that lie across the vectors a block at a time, turning each block in registers instead of gathering."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.ir import Type, Value
from comp_affine.index import ZERO, Expr, ceil_div, expr, minimum
from comp_affine.space import Axis, stride, volume
from comp_codegen import memory
from comp_codegen.job import Library
from comp_codegen.kernel import THREAD_CYCLES, Function, Kernel, flat
from comp_codegen.memory import WIDEST_STEP, Buffer
from comp_codegen.points import Point, across, along
from comp_codegen.survey import Survey, Touch
from comp_linalg.indexing import is_plain, item_bytes
from comp_std import func

_BLOCK = 64  # elements on a side
_LEAST_ELEMENTS = 1 << 14  # Fewer are gathered, which saves compiling the subroutine.


class Blocks:
    """A nest whose results lie along the axis `row`, while the touches `turned` lie along the axis `column`."""

    def __init__(self, survey: Survey, axes: list[Axis], row: Axis, column: Axis, turned: list[Touch]) -> None:
        self.elements, self.row, self.column, self.turned = survey.elements, row, column, turned
        self.outer = [axis for axis in axes if axis is not row and axis is not column]
        self.lanes = survey.elements.f.machine.vector_bytes // survey.widest
        self.cycles = volume(axes) * (survey.levels[0].cycles + 4 * len(survey.touches)) / self.lanes

    @staticmethod
    def find(survey: Survey, axes: list[Axis]) -> Blocks | None:
        if len(axes) < 2 or len(survey.levels) > 1 or survey.has_guards or volume(axes) < _LEAST_ELEMENTS:
            return None
        row, lanes = axes[-1], survey.elements.f.machine.vector_bytes // 4
        turned = [
            t
            for t in survey.touches
            if t.tensor is not None and t.address.factor(row.var) not in range(-1, WIDEST_STEP + 1)
        ]
        if not turned or row.extent.low < lanes:
            return None
        known = {axis.var for axis in axes}
        bound = known | survey.elements.f.values.keys()
        for touch in turned:
            assert touch.tensor is not None
            step = stride(touch.address, row.var)
            if step is None or step.variables & known or not is_plain([touch.address], bound):
                return None
            if item_bytes(touch.tensor) < survey.widest or touch.tensor not in survey.elements.buffers:
                return None
        columns = [a for a in axes if a.extent.low >= lanes and all(t.address.factor(a.var) == 1 for t in turned)]
        return Blocks(survey, axes, row, columns[0], turned) if columns else None

    def run(self, kernel: Kernel, library: Library, body: Callable[[Point], Any], as_tasks: bool) -> None:
        """Blocks at the edges go back over their neighbours."""
        unit = kernel.machine.vector_bytes // 4
        sides = (self.column, self.row)
        sizes = [min(_BLOCK, axis.extent.low // unit * unit) for axis in sides]
        grid = [
            *self.outer,
            *(Axis.named(f"{axis.var}b", ceil_div(axis.extent, size)) for axis, size in zip(sides, sizes, strict=True)),
        ]
        copies = [
            kernel.scratch(touch.tensor.type.element, sizes[0] * sizes[1]) for touch in self.turned if touch.tensor
        ]

        def block(point: Point) -> None:
            starts = [
                kernel.settle(minimum(point.where[number.var] * size, axis.extent - size))
                for axis, number, size in zip(sides, grid[-2:], sizes, strict=True)
            ]
            corner = point.where | {self.column.var: starts[0], self.row.var: starts[1]}
            for touch, copy in zip(self.turned, copies, strict=True):
                self._turn(kernel, library, touch, copy, corner, sizes)
            inner = Axis.named("across", sizes[1])

            def line(i: Expr) -> None:
                here = point.moved({self.column.var: starts[0] + i})
                along(
                    kernel,
                    here,
                    inner,
                    self.lanes,
                    lambda p: body(p.moved({self.row.var: starts[1] + p.where[inner.var]})),
                )

            kernel.loop(sizes[0], line)
            self.elements.copies.clear()

        if as_tasks:
            kernel.tasks(
                [axis.extent for axis in grid],
                lambda *at: block(Point(dict(zip([axis.var for axis in grid], at, strict=True)))),
                threaded=self.cycles > THREAD_CYCLES,
            )
        else:
            across(kernel, Point(), grid, block)

    def _turn(self, f: Kernel, library: Library, touch: Touch, copy: Value, corner: Any, sizes: list[int]) -> None:
        assert touch.tensor is not None
        element, source = touch.tensor.type.element, self.elements.buffers[touch.tensor].memref
        lanes, pitch = f.lanes(element), stride(touch.address, self.row.var) or ZERO

        def strip(i: Expr) -> None:
            start = f.advance(source, touch.address.substitute(corner) + i * lanes * pitch)
            transpose(
                f, library, element, start, pitch, f.advance(copy, i * lanes), expr(sizes[1]), expr(sizes[0] // lanes)
            )

        f.loop(sizes[1] // lanes, strip)
        place = (self.column.var.expr - corner[self.column.var]) * sizes[1] + self.row.var.expr - corner[self.row.var]
        self.elements.copies[touch.tensor, touch.address] = Buffer(
            copy, lambda _: place, expr(sizes[0] * sizes[1]), None
        )


def transpose(
    f: Function,
    library: Library,
    element: Type,
    source: Value,
    source_stride: Expr,
    target: Value,
    target_stride: Expr,
    count: Expr,
) -> None:
    """Transpose `count` squares, a vector wide, that lie side by side in `source` to one below the other."""
    name = library.subroutine("transpose", ("transpose", element), f.loc, lambda g: _build_transpose(g, element))
    f.effect(func.Call, source, target, *map(f.index, (source_stride, target_stride, count)), callee=name)


def _build_transpose(f: Function, element: Type) -> None:
    source, target = (f.entry.add_argument(flat(element)) for _ in range(2))
    source_stride, target_stride, count = f.parameter(), f.parameter(), f.parameter(0)
    lanes = f.lanes(element)
    half = lanes // 2

    def square(i: Expr) -> None:
        start = f.advance(source, i * lanes)
        rows = [memory.load_vector(f, start, source_stride * r, lanes, written=None) for r in range(lanes)]
        for _ in range(lanes.bit_length() - 1):  # Each round of perfect shuffles moves one bit of the index.
            rows = [
                f.shuffle(rows[r], [first + k // 2 + k % 2 * lanes for k in range(lanes)], rows[r + half])
                for r in range(half)
                for first in (0, half)
            ]
        start = f.advance(target, i * lanes * target_stride)
        for r, row in enumerate(rows):
            memory.store_vector(f, row, start, target_stride * r)

    f.loop(count, square)
