"""Reads tensors that lie across the vectors a block at a time, turning each block in registers instead of gathering."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.ir import Type, Value
from comp_affine.index import ZERO, Expr, ceil_div, expr, minimum
from comp_affine.space import Axis, stride
from comp_codegen import memory
from comp_codegen.analysis.nest import Nest
from comp_codegen.attributes import NestSchedule
from comp_codegen.elements import Elements
from comp_codegen.executable import Library
from comp_codegen.kernel import Function, Kernel, flat
from comp_codegen.memory import Buffer
from comp_codegen.points import Point, across, along
from comp_std import func


class Blocks:
    """A nest whose results lie along the axis `row`, while the accesses `turned` lie along the axis `column`."""

    def __init__(self, f: Kernel, elements: Elements, library: Library, nest: Nest, schedule: NestSchedule) -> None:
        self.f, self.elements, self.library, self.schedule = f, elements, library, schedule
        self.row, self.column = nest.axes[-1], nest.axes[schedule.turn[0]]
        self.outer = [axis for axis in nest.axes if axis is not self.row and axis is not self.column]
        self.turned = [(each.tensor, each.address) for each in nest.far_accesses() if each.tensor]

    def run(self, body: Callable[[Point], Any]) -> None:
        """Blocks at the edges go back over their neighbours."""
        f, sides = self.f, (self.column, self.row)
        unit = f.machine.vector_bytes // 4
        sizes = [min(self.schedule.block, axis.extent.low // unit * unit) for axis in sides]
        blocks = [Axis.named(f"{axis.var}b", ceil_div(axis.extent, size)) for axis, size in zip(sides, sizes)]
        grid = [*self.outer, *blocks]
        copies = [f.scratch(tensor.type.element, sizes[0] * sizes[1]) for tensor, _ in self.turned]

        def block(point: Point) -> None:
            starts = [
                f.settle(minimum(point.where[number.var] * size, axis.extent - size))
                for axis, number, size in zip(sides, blocks, sizes, strict=True)
            ]
            corner = point.where | {self.column.var: starts[0], self.row.var: starts[1]}
            for (tensor, address), copy in zip(self.turned, copies, strict=True):
                self._turn(tensor, address, copy, corner, sizes)
            inner = Axis.named("across", sizes[1])

            def vector(here: Point) -> None:
                body(here.moved({self.row.var: starts[1] + here.where[inner.var]}))

            def line(i: Expr) -> None:
                along(f, point.moved({self.column.var: starts[0] + i}), inner, self.schedule.lanes, vector)

            f.loop(sizes[0], line)
            self.elements.copies.clear()

        if self.schedule.chunks:
            f.tasks([axis.extent for axis in grid], lambda *at: block(Point({a.var: i for a, i in zip(grid, at)})))
        else:
            across(f, Point(), grid, block)

    def _turn(self, tensor: Value, address: Expr, copy: Value, corner: Any, sizes: list[int]) -> None:
        f, element, source = self.f, tensor.type.element, self.elements.buffers[tensor].memref
        lanes, pitch = f.lanes(element), stride(address, self.row.var) or ZERO

        def strip(i: Expr) -> None:
            start, target = (
                f.advance(source, address.substitute(corner) + i * lanes * pitch),
                f.advance(copy, i * lanes),
            )
            transpose(f, self.library, element, start, pitch, target, expr(sizes[1]), expr(sizes[0] // lanes))

        f.loop(sizes[1] // lanes, strip)
        place = (self.column.var.expr - corner[self.column.var]) * sizes[1] + self.row.var.expr - corner[self.row.var]
        self.elements.copies[tensor, address] = Buffer(copy, lambda _: place, expr(sizes[0] * sizes[1]), None)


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
