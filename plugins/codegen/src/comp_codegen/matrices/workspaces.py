"""Where a routine keeps its matrices, and how its loops run. A routine is written once for all three.

| Workspace | A matrix lies in | Vectors run along |
|---|---|---|
| `Unrolled` | registers | the batch, if there is one |
| `Looped` | scratch | the batch |
| `RowWise` | scratch | the rows of one matrix |
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comp.ir import DenseAttr, Type, Value, VectorType, i1, i32
from comp_affine.index import Expr, ceil_div, expr, minimum
from comp_codegen import memory
from comp_codegen.arithmetic import resized
from comp_codegen.kernel import Function, Kernel, Values
from comp_codegen.matrices.numbers import Number, exchanged, in_any_lane, where
from comp_codegen.memory import Buffer
from comp_codegen.points import Point
from comp_linalg.matrices import Size
from comp_std import arith

At = Expr | int
Carried = Sequence[Number]

_GROUP = 4
_LONG_ROW = 12  # elements, for which it pays to ask whether any lane needs the row


@dataclass(frozen=True)
class Run:
    """A vector's worth of neighbouring columns from `first` on. Those before `start` are not to be changed."""

    first: Expr
    width: int
    start: Expr

    def columns(self, f: Function) -> Number:
        kind = VectorType((self.width,), i32)
        return Number(f, f.pure(arith.Constant, type=kind, value=DenseAttr(kind, np.arange(self.width)))) + _integer(
            f, self.first
        )


def _integer(f: Function, at: At) -> Number:
    at = expr(at)
    return Number(f, resized(f, f.index(at), i32) if at.terms else f.constant(at.offset, i32))


class Matrix:
    """Elements are read and written as `a[i, j]`."""

    def __init__(self, size: Size, element: Type) -> None:
        self.rows, self.columns = self.size = size
        self.element = element

    def __getitem__(self, at: tuple[At, Any]) -> Number:
        raise NotImplementedError

    def __setitem__(self, at: tuple[At, Any], number: Number) -> None:
        raise NotImplementedError

    def set(self, i: At, j: Any, number: Number) -> None:
        self[i, j] = number


class Held(Matrix):
    """In registers, so indices are constants."""

    def __init__(self, size: Size, element: Type, numbers: Sequence[Number] = ()) -> None:
        super().__init__(size, element)
        self.numbers = dict(enumerate(numbers))  # by row-major position

    def __getitem__(self, at: tuple[At, Any]) -> Number:
        return self.numbers[expr(at[0] * self.columns + at[1]).offset]

    def __setitem__(self, at: tuple[At, Any], number: Number) -> None:
        self.numbers[expr(at[0] * self.columns + at[1]).offset] = number


class Stored(Matrix):
    """In memory, with `width` problems side by side. Rows are padded to whole runs if `pitch` is given."""

    def __init__(
        self,
        f: Function,
        memref: Value,
        size: Size,
        width: int,
        stride: int,
        pitch: int = 0,
        written: int | None = None,
    ) -> None:
        super().__init__(size, memref.type.element)
        self.f, self.memref, self.width, self.stride, self.pitch = f, memref, width, stride, pitch
        self.written = written

    def _address(self, i: At, j: At | Run) -> Expr:
        return expr((i * (self.pitch or self.columns) + (j.first if isinstance(j, Run) else j)) * self.stride)

    def _mask(self, j: At | Run) -> Value | None:
        is_open = isinstance(j, Run) and not self.pitch and j.first.high + j.width > self.columns
        return (j.columns(self.f) < self.columns).value if is_open else None  # type: ignore[union-attr]

    def __getitem__(self, at: tuple[At, Any]) -> Number:
        f, address, width = self.f, self._address(*at), getattr(at[1], "width", self.width)
        if width > 1:
            return Number(f, memory.load_vector(f, self.memref, address, width, self._mask(at[1]), self.written))
        return Number(f, memory.load(f, self._flat(), (address,), Point()))

    def __setitem__(self, at: tuple[At, Any], number: Number) -> None:
        f, j, width = self.f, at[1], getattr(at[1], "width", self.width)
        if isinstance(j, Run) and j.start.high > 0:  # A masked store would stall the loads that follow it.
            number = where(j.columns(f) >= _integer(f, j.start), number, self[at])
        if width > 1:
            memory.store_vector(f, f.broadcast(number.value, width), self.memref, self._address(*at), self._mask(j))
        else:
            memory.store(f, number.value, self._flat(), (self._address(*at),), Point())

    def _flat(self) -> Buffer:
        return Buffer.dense(self.memref, (expr(1),), self.written)


class Workspace:
    """`width` problems at once."""

    def __init__(self, f: Kernel, width: int) -> None:
        self.f, self.width = f, width

    def new(self, size: Size, element: Type) -> Matrix:
        raise NotImplementedError

    def loop(self, start: At, stop: At, body: Callable[..., Carried | None], *carried: Number) -> Carried:
        """Run `body(i, *carried)` for each i in a range; it returns the next carried numbers."""
        raise NotImplementedError

    def repeat(self, times: int, body: Callable[[], Value], changed: Matrix) -> None:
        """Run `body` until it returns false, but at most some `times`."""
        f = self.f
        held = changed.numbers if isinstance(changed, Held) else {}

        def state(go_on: Value) -> Values:
            return [go_on, *(number.value for number in held.values())]

        def adopt(values: Values) -> None:
            held.update(zip(list(held), (Number(f, value) for value in values[1:]), strict=True))

        def once(_: Expr, *values: Value) -> Values:
            adopt(values)
            return f.branch(values[0], lambda: state(body()), lambda: values)

        adopt(f.loop(times, once, state(f.constant(1, i1))))

    def each(self, start: At, stop: At) -> Callable[[Callable[[Expr], None]], Any]:
        """A decorator that makes its function the body of a loop."""
        return lambda body: self.loop(start, stop, body)

    def across(self, a: Matrix, start: At = 0) -> Callable[[Callable[[Any], None]], Any]:
        """Like `each`, over the columns of `a`, which must not depend on each other."""
        return self.each(start, a.columns)

    def in_groups(self, a: Matrix, start: At, body: Callable[[Sequence[Any]], None]) -> None:
        """Like `across`, with a few columns at once, whose sums hide each other's latency. One may come twice."""
        self.across(a, start)(lambda j: body([j]))

    def constant(self, value: float, element: Type) -> Number:
        return Number(self.f, self.f.broadcast(self.f.constant(value, element), self.width))

    def integer(self, at: At) -> Number:
        return Number(self.f, self.f.broadcast(_integer(self.f, at).value, self.width))

    def single(self, number: Number) -> Matrix:
        made = self.new((1, 1), getattr(number.value.type, "element", number.value.type))
        made[0, 0] = number
        return made

    def assign(self, target: Matrix, source: Matrix) -> Matrix:
        @self.each(0, source.rows)
        def copy_row(i: Expr) -> None:
            self.across(source)(lambda j: target.set(i, j, source[i, j]))

        return target

    def copy(self, source: Matrix) -> Matrix:
        return self.assign(self.new(source.size, source.element), source)

    def exchange_rows(self, a: Matrix, k: Expr, other: Number) -> None:
        """Row k and the row `other`, which is not above it and may differ from lane to lane."""

        @self.across(a)
        def in_column(j: Expr) -> None:
            def offer(i: Expr, top: Number) -> Carried:
                top, a[i, j] = exchanged(other.equals(self.integer(i)), top, a[i, j])
                return [top]

            (a[k, j],) = self.loop(k + 1, a.rows, offer, a[k, j])


class Unrolled(Workspace):
    def new(self, size: Size, element: Type) -> Matrix:
        return Held(size, element)

    def loop(self, start: At, stop: At, body: Callable[..., Carried | None], *carried: Number) -> Carried:
        numbers: Carried = carried
        for i in range(expr(start).offset, expr(stop).offset):
            numbers = body(expr(i), *numbers) or ()
        return numbers


class Looped(Workspace):
    def new(self, size: Size, element: Type) -> Matrix:
        return Stored(self.f, self.f.scratch(element, size[0] * size[1] * self.width), size, self.width, self.width)

    def loop(self, start: At, stop: At, body: Callable[..., Carried | None], *carried: Number) -> Carried:
        f = self.f

        def step(i: Expr, *values: Value) -> Values:
            return [number.value for number in body(start + i, *(Number(f, value) for value in values)) or ()]

        return [Number(f, value) for value in f.loop(expr(stop - start), step, [number.value for number in carried])]

    def in_groups(self, a: Matrix, start: At, body: Callable[[Sequence[Any]], None]) -> None:
        self._grouped(start, a.columns, body)

    def _grouped(self, start: At, stop: int, body: Callable[[Sequence[Expr]], None]) -> None:
        size = min(stop, _GROUP)

        @self.each(0, ceil_div(stop - expr(start), size))
        def group(number: Expr) -> None:
            body([self.f.settle(minimum(start + number * size + each, stop - 1)) for each in range(size)])

    def exchange_rows(self, a: Matrix, k: Expr, other: Number) -> None:
        if a.columns < _LONG_ROW:
            super().exchange_rows(a, k, other)
            return

        @self.each(k + 1, a.rows)
        def offer(i: Expr) -> None:
            is_wanted = other.equals(self.integer(i))

            def exchange(j: Expr) -> None:
                a[k, j], a[i, j] = exchanged(is_wanted, a[k, j], a[i, j])

            self.f.branch(in_any_lane(is_wanted), lambda: self.across(a)(exchange))


class RowWise(Looped):
    def __init__(self, f: Kernel) -> None:
        super().__init__(f, 1)

    def _run_width(self, columns: int, element: Type) -> int:
        return min(self.f.lanes(element), 1 << (columns - 1).bit_length())

    def new(self, size: Size, element: Type) -> Matrix:
        width = self._run_width(size[1], element)
        pitch = -(-size[1] // width) * width
        return Stored(self.f, self.f.scratch(element, size[0] * pitch), size, 1, 1, pitch)

    def across(self, a: Matrix, start: At = 0) -> Callable[[Callable[[Any], None]], Any]:
        width = self._run_width(a.columns, a.element)
        if width == 1:
            return self.each(start, a.columns)
        first, end = expr(start) // width if a.columns > width else 0, ceil_div(a.columns, width)
        return lambda body: self.loop(first, end, lambda number: body(Run(number * width, width, expr(start))))

    def in_groups(self, a: Matrix, start: At, body: Callable[[Sequence[Any]], None]) -> None:
        width = self._run_width(a.columns, a.element)
        if width == 1:
            body([0])
            return
        first, end = expr(start) // width if a.columns > _GROUP * width else 0, -(-a.columns // width)
        self._grouped(first, end, lambda numbers: body([Run(each * width, width, expr(start)) for each in numbers]))

    def exchange_rows(self, a: Matrix, k: Expr, other: Number) -> None:
        i = self.f.bind(other.value, 0, a.rows - 1)

        @self.across(a)
        def exchange(j: Any) -> None:
            a[k, j], a[i, j] = a[i, j], a[k, j]
