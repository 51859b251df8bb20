"""The algorithm for each op of the matrix dialect. None branches on its data, so problems can share a vector."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from comp.ir import DTYPES, Value, i32
from comp_affine.index import Expr, expr, maximum, minimum
from comp_codegen.matrices.numbers import Number, copysign, exchanged, fma, in_any_lane, sqrt, where
from comp_codegen.matrices.workspaces import At, Carried, Matrix, Workspace
from comp_linalg import matrices

Steps = tuple[At, At]
Term = tuple[Number, Expr]

_MOST_SWEEPS = 24  # Jacobi's method converges quadratically, and takes about six.


def _subtract_row(w: Workspace, a: Matrix, i: At, factor: Number, source: Matrix, k: At, start: At = 0) -> None:
    """a[i, start:] -= factor * source[k, start:]"""
    negated = -factor

    @w.across(a, start)
    def subtract(j: Any) -> None:
        a[i, j] = fma(negated, source[k, j], a[i, j])


def _less_rows(
    w: Workspace, totals: Carried, columns: Sequence[Any], a: Matrix, steps: Steps, term: Callable[[Expr], Term]
) -> Carried:
    """totals - the sum of factor * a[row, columns], where `term` gives the factor and the row of each step."""

    def subtract(step: Expr, *rests: Number) -> Carried:
        factor, row = term(step)
        return [fma(-factor, a[row, j], rest) for j, rest in zip(columns, rests, strict=True)]

    return w.loop(*steps, subtract, *totals)


def _noted(w: Workspace, info: Number, failed: Number, step: At) -> Number:
    return where(failed & info.equals(0), w.integer(step + 1), info)


def lu(w: Workspace, op: matrices.Lu, given: Matrix) -> Sequence[Matrix]:
    a, steps = w.copy(given), min(given.size)
    pivots, origins = w.new((steps, 1), i32), w.new((a.rows, 1), i32)
    w.loop(0, a.rows, lambda i: origins.set(i, 0, w.integer(i)))

    def step(k: Expr, info: Number) -> Carried:
        def larger(i: Expr, best: Number, row: Number) -> Carried:
            size = abs(a[i, k])
            return where(size > best, size, best), where(size > best, w.integer(i), row)

        _, row = w.loop(k + 1, a.rows, larger, abs(a[k, k]), w.integer(k))
        pivots[k, 0] = row + 1
        w.exchange_rows(a, k, row)
        if op.results[3].uses:
            w.exchange_rows(origins, k, row)
        pivot = a[k, k]
        divisor = where(pivot.equals(0), 1, pivot)

        @w.each(k + 1, a.rows)
        def eliminate(i: Expr) -> None:
            factor = a[i, k] / divisor
            _subtract_row(w, a, i, factor, a, k, k + 1)
            a[i, k] = factor

        return [_noted(w, info, pivot.equals(0), k)]

    (info,) = w.loop(0, steps, step, w.integer(0))
    return a, pivots, w.single(info), origins


def checked_root(w: Workspace, square: Number, info: Number, step: At) -> tuple[Number, Number]:
    """The diagonal of a Cholesky factor, and `info` after it."""
    is_positive = square > 0
    return sqrt(where(is_positive, square, math.nan)), _noted(w, info, is_positive.equals(0), step)


def cholesky(w: Workspace, op: matrices.Cholesky, given: Matrix) -> Sequence[Matrix]:
    a = w.copy(given)

    def step(k: Expr, info: Number) -> Carried:
        def reduce(columns: Sequence[Any]) -> None:
            rests = _less_rows(w, [a[k, j] for j in columns], columns, a, (0, k), lambda i: (a[i, k], i))
            for j, rest in zip(columns, rests, strict=True):
                a[k, j] = rest

        w.in_groups(a, k, reduce)
        root, info = checked_root(w, a[k, k], info, k)
        w.across(a, k + 1)(lambda j: a.set(k, j, a[k, j] / root))
        a[k, k] = root
        return [info]

    (info,) = w.loop(0, a.rows, step, w.integer(0))
    return a, w.single(info)


def triangular_solve(w: Workspace, op: matrices.TriangularSolve, a: Matrix, b: Matrix) -> Sequence[Matrix]:
    x = w.new(b.size, b.element)

    def row(step: Expr) -> Expr:
        return step if op.lower else x.rows - 1 - step

    def substitute(columns: Sequence[Any], step: Expr) -> None:
        i = row(step)

        def term(earlier: Expr) -> Term:
            k = row(earlier)
            return a[k, i] if op.transposed else a[i, k], k

        for j, rest in zip(columns, _less_rows(w, [b[i, j] for j in columns], columns, x, (0, step), term)):
            x[i, j] = rest if op.unit_diagonal else rest / a[i, i]

    w.in_groups(x, 0, lambda columns: w.each(0, x.rows)(lambda step: substitute(columns, step)))
    return [x]


def tridiagonal_solve(
    w: Workspace, op: matrices.TridiagonalSolve, below: Matrix, diagonal: Matrix, above: Matrix, b: Matrix
) -> Sequence[Matrix]:
    """Exchanging rows gives U a second diagonal above its first."""
    x, n = w.copy(b), b.rows
    u, zero = w.new((n, 3), b.element), w.constant(0, b.element)

    def eliminate(k: Expr, first: Number, second: Number, info: Number) -> Carried:
        rows = (first, second, zero), (below[k + 1, 0], diagonal[k + 1, 0], above[k + 1, 0])
        exchanges = (abs(first) >= abs(rows[1][0])).equals(0)
        top, bottom = zip(*(exchanged(exchanges, *pair) for pair in zip(*rows)))
        u[k, 0], u[k, 1], u[k, 2] = top
        factor = -bottom[0] / top[0]

        @w.across(x)
        def update(j: Any) -> None:
            x[k, j], rest = exchanged(exchanges, x[k, j], x[k + 1, j])
            x[k + 1, j] = fma(factor, x[k, j], rest)

        return fma(factor, top[1], bottom[1]), fma(factor, top[2], bottom[2]), _noted(w, info, top[0].equals(0), k)

    def substitute(k: At, terms: int) -> None:
        @w.across(x)
        def solve(j: Any) -> None:
            total = x[k, j]
            for distance in range(terms, 0, -1):
                total = fma(-u[k, distance], x[k + distance, j], total)
            x[k, j] = total / u[k, 0]

    last, _, info = w.loop(0, n - 1, eliminate, diagonal[0, 0], above[0, 0], w.integer(0))
    u[n - 1, 0] = last
    for terms in range(min(n, 2)):
        substitute(n - 1 - terms, terms)
    w.loop(2, n, lambda step: substitute(n - 1 - step, 2))
    return x, w.single(_noted(w, info, last.equals(0), n - 1))


def _reflect(w: Workspace, x: Matrix, a: Matrix, k: Expr, factor: Number, start: At = 0) -> None:
    """x[:, start:] -= factor * v vᵀ x[:, start:], where v is 1 in row k and column k of `a` below that."""

    def reflect_group(columns: Sequence[Any]) -> None:
        negated = _less_rows(w, [-x[k, j] for j in columns], columns, x, (k + 1, x.rows), lambda i: (a[i, k], i))
        changes = [factor * total for total in negated]

        def update(i: Expr, v: Number) -> None:
            for j, number in [(j, fma(v, change, x[i, j])) for j, change in zip(columns, changes, strict=True)]:
                x[i, j] = number

        update(k, factor.like(1))
        w.loop(k + 1, x.rows, lambda i: update(i, a[i, k]))

    w.in_groups(x, start, reflect_group)


def qr(w: Workspace, op: matrices.Qr, given: Matrix) -> Sequence[Matrix]:
    a = w.copy(given)
    factors, tiny = w.new((min(a.size), 1), a.element), float(np.finfo(DTYPES[a.element]).tiny)

    def larger(x: Number, y: Any) -> Number:
        return where(x > y, x, y)

    @w.each(0, factors.rows)
    def step(k: Expr) -> None:
        top = a[k, k]
        (largest,) = w.loop(k + 1, a.rows, lambda i, most: [larger(abs(a[i, k]), most)], w.constant(0, a.element))
        scale = larger(larger(abs(top), largest), tiny)  # Squares would overflow without it.

        def add_square(i: Expr, total: Number) -> Carried:
            scaled = a[i, k] / scale
            return [fma(scaled, scaled, total)]

        (rest,) = w.loop(k + 1, a.rows, add_square, w.constant(0, a.element))
        is_done = (largest + rest).equals(0)  # Unlike `largest`, the sum sees NaN.
        image = where(is_done, top, -copysign(scale * sqrt(add_square(k, rest)[0]), top))
        factors[k, 0] = factor = where(is_done, 0, (image - top) / image)
        divisor = where(is_done, 1, top - image)
        w.loop(k + 1, a.rows, lambda i: a.set(i, k, a[i, k] / divisor))
        _reflect(w, a, a, k, factor, k + 1)
        a[k, k] = image

    return a, factors


def reflect(w: Workspace, op: matrices.Reflect, a: Matrix, factors: Matrix, b: Matrix) -> Sequence[Matrix]:
    x = w.copy(b)

    @w.each(0, factors.rows)
    def step(number: Expr) -> None:
        k = number if op.transposed else factors.rows - 1 - number
        _reflect(w, x, a, k, factors[k, 0])

    return [x]


def _rotate(w: Workspace, a: Matrix, p: Expr, q: Expr) -> None:
    """Make a[p, q] zero, in the upper triangle. If it is negligible, no other element changes by a bit."""
    off, first, second = a[p, q], a[p, p], a[q, q]
    ratio = (0.5 * second - 0.5 * first) / off
    tangent = where(_matters(a, p, q), 1 / (ratio + copysign(sqrt(fma(ratio, ratio, 1)), ratio)), 0)
    cosine = 1 / sqrt(fma(tangent, tangent, 1))
    sine = tangent * cosine
    a[p, p], a[q, q], a[p, q] = fma(-tangent, off, first), fma(tangent, off, second), off.like(0)

    def turn(i: Expr) -> None:
        x, y = (minimum(i, p), maximum(i, p)), (minimum(i, q), maximum(i, q))
        a[x], a[y] = fma(cosine, a[x], -sine * a[y]), fma(cosine, a[y], sine * a[x])

    for start, stop in ((expr(0), p), (p + 1, q), (q + 1, expr(a.rows))):
        w.loop(start, stop, turn)


def _matters(a: Matrix, p: Expr, q: Expr) -> Number:
    share = float(np.finfo(DTYPES[a.element]).eps) / 8
    return abs(a[p, q]) > fma(abs(a[p, p]), share, abs(a[q, q]) * share)


def eigenvalues(w: Workspace, op: matrices.Eigenvalues, given: Matrix) -> Sequence[Matrix]:
    """Jacobi's method. A problem that has converged stays as it is while the other lanes go on."""
    a, n = w.copy(given), given.rows

    def pairs(body: Callable[..., Carried | None], *carried: Number, gap: int = 1) -> Carried:
        return w.loop(0, n - gap, lambda p, *xs: w.loop(p + gap, n, lambda q, *ys: body(p, q, *ys), *xs), *carried)

    def sweep() -> Value:
        pairs(lambda p, q: _rotate(w, a, p, q))
        return in_any_lane(*pairs(lambda p, q, found: [found | _matters(a, p, q)], w.integer(0) > 0))

    (poison,) = pairs(lambda p, q, total: [fma(a[p, q], 0, total)], w.constant(0, a.element), gap=0)
    w.repeat(_MOST_SWEEPS, sweep, a)
    values = w.new((n, 1), a.element)
    w.loop(0, n, lambda i: values.set(i, 0, a[i, i] + poison))

    def order(p: Expr, q: Expr) -> None:
        values[p, 0], values[q, 0] = exchanged(values[q, 0] < values[p, 0], values[p, 0], values[q, 0])

    pairs(order)
    return [values]


ROUTINES: dict[type, Callable[..., Sequence[Matrix]]] = {
    matrices.Lu: lu,
    matrices.Cholesky: cholesky,
    matrices.TriangularSolve: triangular_solve,
    matrices.TridiagonalSolve: tridiagonal_solve,
    matrices.Qr: qr,
    matrices.Reflect: reflect,
    matrices.Eigenvalues: eigenvalues,
}
