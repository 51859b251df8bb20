"""The subroutines in which contractions spend their time. Strides are arguments, so kernels share them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from comp.ir import DTYPES, FloatType, Type, Value, VectorType, index
from comp_affine import ops as affine
from comp_affine.index import UNBOUNDED, ZERO, Expr, expr
from comp_codegen import memory
from comp_codegen.contraction.plan import Tile
from comp_codegen.job import Library
from comp_codegen.kernel import CACHE_LINE, Function, Values, flat
from comp_codegen.memory import Buffer
from comp_codegen.points import Point
from comp_std import arith, func, math


class Sweep(NamedTuple):
    """One of the nested loops of a sum, and how far the rows and the panel move with each step."""

    steps: Expr
    row_stride: Expr
    panel_stride: Expr


class Ahead(NamedTuple):
    """Memory to bring into the cache meanwhile: some lines with each step, `stride` elements apart."""

    memref: Value
    stride: Expr
    lines: int = 1


def multiply(
    f: Function,
    library: Library,
    tile: Tile,
    rows: Value,
    starts: Value,
    panel: Value,
    sweeps: Sequence[Sweep],
    result: Value,
    ahead: Ahead,
    resume: Expr | None,
) -> None:
    """Write the product of rows and a panel to the dense tile `result`, or add it if `resume` is above zero.

    `starts` holds the offset in `rows` of each of the tile's rows.
    """
    resumes = resume is not None
    library.subroutines.setdefault(tile, "")  # Plans prefer a tile that is in use.
    variant = tile, len(sweeps), resumes, ahead.lines
    name = library.subroutine("tile", variant, f.loc, lambda g: _build_multiply(g, *variant))
    numbers = [*(number for sweep in sweeps for number in sweep), ahead.stride, *([] if resume is None else [resume])]
    f.effect(func.Call, rows, starts, panel, result, ahead.memref, *map(f.index, numbers), callee=name)


def _number(f: Function, low: int = -UNBOUNDED) -> Expr:
    return f.bind(f.entry.add_argument(index), low, UNBOUNDED)


def _build_multiply(f: Function, tile: Tile, depth: int, resumes: bool, lines: int) -> None:
    memref, starts = f.entry.add_argument(flat(tile.element)), f.entry.add_argument(flat(index))
    panel, result, ahead = (f.entry.add_argument(flat(tile.element)) for _ in range(3))
    table = Buffer.dense(starts, (expr(tile.rows),))
    offsets = [memory.load(f, table, (expr(r),), Point()) for r in range(tile.rows)]
    rows = [f.advance(memref, f.bind(offset, -UNBOUNDED, UNBOUNDED)) for offset in offsets]
    sweeps = [Sweep(_number(f, 0), _number(f), _number(f)) for _ in range(depth)]
    ahead_stride, per_line = _number(f), CACHE_LINE // DTYPES[tile.element].itemsize
    places = [expr(i * tile.lanes) for i in range(tile.rows * tile.vectors)]
    totals: Values = [f.constant(0, VectorType((tile.lanes,), tile.element))] * len(places)
    if resumes:
        zeros = totals
        totals = f.when([_number(f) - 1], lambda: [memory.load_vector(f, result, at, tile.lanes) for at in places], lambda: zeros)

    def step(row_at: Expr, panel_at: Expr, totals: Values) -> Values:
        columns = [memory.load_vector(f, panel, panel_at + v * tile.lanes, tile.lanes, written=None) for v in range(tile.vectors)]
        operands, map = f.mapped(row_at)
        following = []
        for r, row in enumerate(rows):
            factor = f.broadcast(f.read(affine.Load, row, *operands, type=tile.element, written=None, map=map), tile.lanes)
            following += [_multiply_add(f, factor, column, totals[r * tile.vectors + v]) for v, column in enumerate(columns)]
        return following

    def sweep(level: int, offsets: Values, totals: Values) -> Values:
        """Offsets are carried and added to, which leaves the back end no multiplications to undo."""
        row_at, panel_at, ahead_at = offsets
        if level == depth:
            for line in range(lines):
                memory.prefetch(f, ahead, f.bind(ahead_at, -UNBOUNDED, UNBOUNDED) + line * per_line)
            totals = step(f.bind(row_at, -UNBOUNDED, UNBOUNDED), f.bind(panel_at, -UNBOUNDED, UNBOUNDED), totals)
            return [f.pure(arith.AddI, ahead_at, f.index(ahead_stride)), *totals]
        steps, row_stride, panel_stride = sweeps[level]

        def body(_: Expr, row_at: Value, panel_at: Value, ahead_at: Value, *totals: Any) -> Values:
            inner = sweep(level + 1, (row_at, panel_at, ahead_at), totals)
            moved = [f.pure(arith.AddI, at, f.index(by)) for at, by in ((row_at, row_stride), (panel_at, panel_stride))]
            return [*moved, *inner]

        return f.loop(steps, body, [*offsets, *totals])[2:]

    for total, at in zip(sweep(0, [f.index(ZERO)] * 3, totals)[1:], places, strict=True):
        memory.store_vector(f, total, result, at)


def _multiply_add(f: Function, a: Value, b: Value, total: Value) -> Value:
    if isinstance(total.type.element, FloatType):
        return f.pure(math.Fma, a, b, total)
    return f.pure(arith.AddI, f.pure(arith.MulI, a, b), total)


def transpose(
    f: Function, library: Library, element: Type, source: Value, source_stride: Expr, target: Value, target_stride: Expr, count: Expr
) -> None:
    """Transpose `count` squares, a vector wide, that lie side by side in `source` to one below the other."""
    name = library.subroutine("transpose", ("transpose", element), f.loc, lambda g: _build_transpose(g, element))
    f.effect(func.Call, source, target, *map(f.index, (source_stride, target_stride, count)), callee=name)


def _build_transpose(f: Function, element: Type) -> None:
    source, target = (f.entry.add_argument(flat(element)) for _ in range(2))
    source_stride, target_stride, count = _number(f), _number(f), _number(f, 0)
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
