"""Triangular solves and Cholesky factors of one larger matrix, by forward substitution in panels of columns.

A panel is a few vectors wide, and stays in cache. Its rows are finished a block at a time: one tile of registers
takes away what all the earlier blocks contribute, which is nearly all of the work.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.ir import Type, Value, i32
from comp_affine.index import UNBOUNDED, ZERO, Expr, ceil_div, expr, minimum
from comp_codegen import memory
from comp_codegen.executable import Library
from comp_codegen.kernel import Function, Kernel, Values, flat
from comp_codegen.matrices.numbers import Number, fma
from comp_codegen.matrices.routines import checked_root
from comp_codegen.matrices.workspaces import Carried, Looped, Matrix, RowWise, Run, Stored
from comp_linalg.costs import CostModel
from comp_linalg.matrices import Cholesky, TriangularSolve, size_of
from comp_std import func

_MOST_VECTORS, _MOST_ROWS = 4, 8
_STEPS_AHEAD = 12  # A triangle that is read down its columns has each step in another page.


class _Triangle:
    """The lower triangle of a matrix whose rows and columns lie any number of elements apart."""

    def __init__(self, f: Function, memref: Value, row_stride: Expr, column_stride: Expr) -> None:
        self.memref, self.strides = memref, (row_stride, column_stride)
        self._elements = Stored(f, memref, (1, 1), 1, 1)

    def __getitem__(self, at: tuple[Any, Any]) -> Number:
        return self._elements[0, self.strides[0] * at[0] + self.strides[1] * at[1]]


class _Panel:
    """The columns of the unknown that are being solved for, in scratch."""

    def __init__(self, f: Kernel, library: Library, element: Type, rows: int, columns: int) -> None:
        self.f, self.library, self.w = f, library, Looped(f, 1)
        lanes, registers = min(f.lanes(element), 1 << (max(columns, 2) - 1).bit_length()), f.machine.registers
        vectors = min(-(-columns // lanes), _MOST_VECTORS * registers // 32)
        self.height, self.width = min((registers - 2) // vectors - 1, _MOST_ROWS), vectors * lanes
        self.runs = [Run(expr(first), lanes, ZERO) for first in range(0, self.width, lanes)]
        size = rows + self.height, self.width
        self.x = Stored(f, f.scratch(element, size[0] * size[1]), size, 1, 1, self.width)

    def beside(self, first: Expr, start: Expr = ZERO) -> list[tuple[Run, Run]]:
        """Each of its runs, with the same in a matrix of which it holds the columns from `first` on."""
        return [(run, Run(first + run.first, run.width, start)) for run in self.runs]

    def fill(self, i: Expr, source: Matrix, row: Expr, first: Expr) -> None:
        for own, other in self.beside(first):
            self.x[i, own] = source[row, other]

    def substitute(self, t: _Triangle, rows: Expr, finish: Callable[..., Carried | None], *carried: Number) -> Carried:
        """`finish(i, *carried)` gets each row once the earlier ones are taken away, and divides it."""
        f, w, x = self.f, self.w, self.x
        key = "substitute", x.element, self.height, self.width
        name = self.library.subroutine("substitute", key, f.loc, self._build_block)

        def block(number: Expr, *carried: Number) -> Carried:
            first = number * self.height
            last = f.settle(minimum(first + self.height, rows) - 1)
            f.effect(func.Call, t.memref, x.memref, *map(f.index, (*t.strides, first, last)), callee=name)

            def row(i: Expr, *carried: Number) -> Carried | None:
                def subtract(k: Expr, *rests: Number) -> Carried:
                    factor = -t[i, k]
                    return [fma(factor, x[k, run], rest) for run, rest in zip(self.runs, rests, strict=True)]

                for run, rest in zip(self.runs, w.loop(first, i, subtract, *(x[i, run] for run in self.runs))):
                    x[i, run] = rest
                return finish(i, *carried)

            return w.loop(first, last + 1, row, *carried)

        return w.loop(0, ceil_div(rows, self.height), block, *carried)

    def _build_block(self, f: Function) -> None:
        """x[first:] -= t[first:, :first] x[:first], for one block. Rows past `last` get numbers that nothing reads."""
        triangle, panel = (f.entry.add_argument(flat(self.x.element)) for _ in range(2))
        row_stride, column_stride, first, last = f.parameter(), f.parameter(), f.parameter(0), f.parameter(0)
        x = Stored(f, panel, self.x.size, 1, 1, self.width)
        starts = [f.advance(triangle, row_stride * f.settle(minimum(first + r, last))) for r in range(self.height)]
        rows = [Stored(f, start, (1, 1), 1, 1) for start in starts]

        def step(k: Expr, offset: Value, *totals: Value) -> Values:
            at, held, known = f.bind(offset, -UNBOUNDED, UNBOUNDED), iter(totals), [x[k, run] for run in self.runs]
            for start in (starts[0], starts[-1]):
                memory.prefetch(f, start, at + column_stride * _STEPS_AHEAD, locality=3)
            sums = []
            for row in rows:
                factor = row[0, at]
                sums += [fma(factor, each, Number(f, next(held))).value for each in known]
            return [f.index(at + column_stride), *sums]

        places = [(first + r, run) for r in range(self.height) for run in self.runs]
        zero = f.broadcast(f.constant(0, x.element), self.runs[0].width)
        for at, total in zip(places, f.loop(first, step, [f.constant(0), *[zero] * len(places)])[1:], strict=True):
            x[at] = x[at] - Number(f, total)


def triangular_solve(f: Kernel, library: Library, op: TriangularSolve) -> None:
    """An upper triangle is a lower one that is read backwards. Each panel is a task."""
    element, size = op.b.type.element, size_of(op.b)
    (n, columns), step = size, 1 if op.lower else -1
    a, b = f.input(0, flat(element)), Stored(f, f.input(1, flat(element)), size, 1, 1)
    result, panel = Stored(f, f.output(element), size, 1, 1), _Panel(f, library, element, n, columns)
    strides = (step, step * n) if op.transposed else (step * n, step)
    t = _Triangle(f, a if op.lower else f.advance(a, expr(n * n - 1)), *map(expr, strides))

    def row(i: Expr) -> Expr:
        return i if op.lower else n - 1 - i

    def solve(number: Expr) -> None:
        first, x = number * panel.width, panel.x

        def finish(i: Expr) -> None:
            diagonal = None if op.unit_diagonal else t[i, i]
            for own, other in panel.beside(first):
                x[i, own] = result[row(i), other] = x[i, own] if diagonal is None else x[i, own] / diagonal

        f.loop(n, lambda i: panel.fill(i, b, row(i), first))
        panel.substitute(t, expr(n), finish)

    f.tasks(
        [ceil_div(columns, panel.width)],
        solve,
        threaded=op.problem_steps > 2 * CostModel.thread_cycles * f.lanes(element),
    )


def cholesky(f: Kernel, library: Library, op: Cholesky) -> None:
    """Uᵀ U = A is a triangular solve for U, whose triangle is complete by the time that each row needs it."""
    element, size = op.a.type.element, size_of(op.a)
    n, a = size[0], Stored(f, f.input(0, flat(element)), size, 1, 1)
    u = Stored(f, f.output(element) if op.results[0].uses else f.scratch(element, n * n), size, 1, 1)
    panel = _Panel(f, library, element, n, n)
    w, x, t = panel.w, panel.x, _Triangle(f, u.memref, expr(1), expr(n))

    def solve(number: Expr, info: Number) -> Carried:
        first = number * panel.width
        rows = f.settle(minimum(first + panel.width, n))

        def finish(i: Expr, info: Number) -> Carried:
            def fresh() -> Values:
                return [each.value for each in checked_root(w, x[i, i - first], info, i)]

            root, info = (Number(f, v) for v in f.when([i - first], fresh, lambda: [u[i, i].value, info.value]))
            for own, other in panel.beside(first, i):
                x[i, own] = u[i, other] = x[i, own] / root
            u[i, i] = root
            return [info]

        f.loop(rows, lambda i: panel.fill(i, a, i, first))
        return panel.substitute(t, rows, finish, info)

    RowWise(f).assign(u, a)
    (info,) = w.loop(0, ceil_div(n, panel.width), solve, w.integer(0))
    if op.results[1].uses:
        Stored(f, f.output(i32), (1, 1), 1, 1)[0, 0] = info


PANEL_ROUTINES: dict[type, Callable[[Kernel, Library, Any], None]] = {
    TriangularSolve: triangular_solve,
    Cholesky: cholesky,
}
