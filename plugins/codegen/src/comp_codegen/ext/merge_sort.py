"""Generates a stable merge sort around any comparator. It orders positions, and moves the elements once at the end."""

from __future__ import annotations

from comp.ir import Builder, Value, i1, i32, index
from comp_affine.index import UNBOUNDED, Expr, ceil_div, expr, minimum
from comp_affine.machine import CACHE_LINE
from comp_codegen import memory
from comp_codegen.arithmetic import resized
from comp_codegen.elements import Elements
from comp_codegen.executable import Library
from comp_codegen.ext.rows import Rows, product
from comp_codegen.kernel import Kernel, Values, flat
from comp_codegen.memory import Buffer
from comp_codegen.points import Point
from comp_hal.ops import Dispatch
from comp_linalg.ext import Sort
from comp_linalg.indexing import Indexer
from comp_shape.extents import Extent, as_value
from comp_std import arith

_MOST_PASSES = 31
_POSITION_BYTES = 4


def sort_with_comparator(op: Sort, library: Library) -> None:
    b, rows, f = Builder.before(op), Rows(op), Kernel(library.machine, op.loc)
    wanted = [result for result in op.results if result.uses]

    def known(extent: Extent) -> Expr:
        return expr(extent) if isinstance(extent, int) else f.bind(f.input(extent, index), 0, UNBOUNDED)

    count, length = known(rows.count), known(rows.length)
    sorter = _RowSorter(f, op, length, {result.index: f.output(result.type.element) for result in wanted})

    def task(number: Expr) -> None:
        first = number * rows.per_task
        f.loop(minimum(rows.per_task, count - first), lambda row: sorter.sort(f.settle((first + row) * length)))

    f.tasks([ceil_div(count, rows.per_task)], task)
    launch = f.launch(library.name("sort"))
    library.add(launch.function)
    positions = as_value(b, product(b, [rows.length, 2 * _POSITION_BYTES]))
    scratch = b.emit(arith.AddI, positions, as_value(b, 2 * CACHE_LINE))
    dispatch = b.create(
        Dispatch,
        *(as_value(b, rows.tasks), scratch, launch.inputs, rows.dynamic * len(wanted)),
        types=[result.type for result in wanted],
        kernel=launch.function.sym_name,
    )
    for result, value in zip(wanted, dispatch.results, strict=True):
        result.replace_uses(value)
    op.erase()


class _RowSorter:
    """The scratch has two halves of positions, and each pass merges runs from one into the other."""

    def __init__(self, f: Kernel, op: Sort, length: Expr, outputs: dict[int, Value]) -> None:
        self.f, self.op, self.length, self.outputs = f, op, length, outputs
        self.positions = f.scratch(i32, 2 * length)

    def sort(self, start: Expr) -> None:
        f, length = self.f, self.length
        f.loop(length, lambda i: self._store(resized(f, f.index(i), i32), self.positions, i))
        passes = _MOST_PASSES if length.terms else (length.offset - 1).bit_length()

        def merge_if_needed(_: Expr, run: Value, half: Value) -> Values:
            width, source = f.bind(run, 1, 1 << _MOST_PASSES), f.bind(half, 0, UNBOUNDED)
            return f.when([length - width - 1], lambda: self._merge_runs(start, width, source), lambda: (run, half))

        _, half = f.loop(passes, merge_if_needed, [f.constant(1), f.constant(0)])
        f.loop(length, lambda i: self._move(start + self._position(f.bind(half, 0, UNBOUNDED) + i), start + i))

    def _merge_runs(self, start: Expr, width: Expr, source: Expr) -> Values:
        f, length = self.f, self.length
        target = length - source

        def merge_pair(pair: Expr) -> None:
            low = f.settle(2 * width * pair)
            middle, high = (f.settle(minimum(low + runs * width, length)) for runs in (1, 2))

            def take_one(step: Expr, taken_left: Value) -> Values:
                left = f.bind(taken_left, 0, UNBOUNDED)
                right = f.settle(middle + step - (left - low))
                first, second = (self._position(source + minimum(at, high - 1)) for at in (left, right))
                overtakes = self._goes_before(start + second, start + first)
                is_right = f.pure(arith.OrI, f.holds([left - middle]), f.all([overtakes, f.holds([high - 1 - right])]))
                chosen = f.pure(arith.Select, is_right, f.index(second), f.index(first))
                self._store(resized(f, chosen, i32), self.positions, target + low + step)
                return [f.pure(arith.Select, is_right, taken_left, f.index(left + 1))]

            f.loop(high - low, take_one, [f.index(low)])

        f.loop(ceil_div(length, 2 * width), merge_pair)
        return f.index(2 * width), f.index(target)

    def _goes_before(self, a: Expr, b: Expr) -> Value:
        places = [(value, at) for value in self.op.inputs for at in (a, b)]
        places += [(value, expr(0)) for value in self.op.captured]
        body = self.op.body.entry
        arguments = [
            self._element(*place) if argument.uses else self.f.constant(0, i1)
            for place, argument in zip(places, body.args, strict=True)
        ]
        return Elements(self.f, Indexer()).call(body, arguments)[0]

    def _move(self, source: Expr, target: Expr) -> None:
        for position, output in self.outputs.items():
            self._store(self._element(self.op.inputs[position], source), output, target)

    def _position(self, at: Expr) -> Expr:
        return self.f.bind(memory.load(self.f, _row(self.positions), (at,), Point()), 0, UNBOUNDED)

    def _element(self, tensor: Value, at: Expr) -> Value:
        return memory.load(self.f, _row(self.f.input(tensor, flat(tensor.type.element))), (at,), Point())

    def _store(self, value: Value, buffer: Value, at: Expr) -> None:
        memory.store(self.f, value, _row(buffer), (at,), Point())


def _row(memref: Value) -> Buffer:
    return Buffer.dense(memref, (expr(UNBOUNDED),), written=None)
