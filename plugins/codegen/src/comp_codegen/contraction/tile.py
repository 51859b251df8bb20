"""The subroutine in which contractions spend their time. Strides are arguments, so kernels share it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from comp.ir import DTYPES, FloatType, Value, VectorType, index
from comp_affine import ops as affine
from comp_affine import vector
from comp_affine.index import UNBOUNDED, ZERO, Expr, expr
from comp_codegen import memory
from comp_codegen.contraction.plan import Tile
from comp_codegen.job import Library
from comp_codegen.kernel import CACHE_LINE, Function, Values, flat
from comp_codegen.memory import Buffer
from comp_codegen.points import Point
from comp_std import arith, func, math

PACE = 1 << 12


class Sweep(NamedTuple):
    """One of the nested loops of a sum, and how far the rows and the panel move with each step."""

    steps: Expr
    row_stride: Expr
    panel_stride: Expr


class Ahead(NamedTuple):
    """Pieces of a tile's width, `stride` elements apart, to fetch meanwhile: `pace / PACE` of one with each step."""

    memref: Value
    stride: Expr
    pace: Expr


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
    variant = tile, len(sweeps), resumes
    name = library.subroutine("tile", variant, f.loc, lambda g: _build_multiply(g, *variant))
    numbers = [
        *(number for sweep in sweeps for number in sweep),
        ahead.stride,
        ahead.pace,
        *([] if resume is None else [resume]),
    ]
    f.effect(func.Call, rows, starts, panel, result, ahead.memref, *map(f.index, numbers), callee=name)


def _build_multiply(f: Function, tile: Tile, depth: int, resumes: bool) -> None:
    memref, starts = f.entry.add_argument(flat(tile.element)), f.entry.add_argument(flat(index))
    panel, result, ahead = (f.entry.add_argument(flat(tile.element)) for _ in range(3))
    table = Buffer.dense(starts, (expr(tile.rows),))
    offsets = [memory.load(f, table, (expr(r),), Point()) for r in range(tile.rows)]
    rows = [f.advance(memref, f.bind(offset, -UNBOUNDED, UNBOUNDED)) for offset in offsets]
    sweeps = [Sweep(f.parameter(0), f.parameter(), f.parameter()) for _ in range(depth)]
    ahead_stride, pace, per_line = f.parameter(), f.parameter(), CACHE_LINE // DTYPES[tile.element].itemsize
    places = [expr(i * tile.lanes) for i in range(tile.rows * tile.vectors)]
    totals: Values = [f.constant(0, VectorType((tile.lanes,), tile.element))] * len(places)
    if resumes:
        zeros = totals
        totals = f.when(
            [f.parameter() - 1], lambda: [memory.load_vector(f, result, at, tile.lanes) for at in places], lambda: zeros
        )

    def step(row_at: Expr, panel_at: Expr, totals: Values) -> Values:
        columns = [
            memory.load_vector(f, panel, panel_at + v * tile.lanes, tile.lanes, written=None)
            for v in range(tile.vectors)
        ]
        operands, map = f.mapped(row_at)
        following = []
        for r, row in enumerate(rows):
            factor = f.broadcast(
                f.read(affine.Load, row, *operands, type=tile.element, written=None, map=map), tile.lanes
            )
            following += [
                _multiply_add(f, tile, factor, column, totals[r * tile.vectors + v]) for v, column in enumerate(columns)
            ]
        return following

    def sweep(level: int, offsets: Values, totals: Values) -> Values:
        """Offsets are carried and added to, which leaves the back end no multiplications to undo."""
        row_at, panel_at, ahead_at = offsets
        if level == depth:
            for line in range(0, tile.columns, per_line):
                memory.prefetch(f, ahead, f.bind(ahead_at, 0, UNBOUNDED) // PACE * ahead_stride + line)
            totals = step(f.bind(row_at, -UNBOUNDED, UNBOUNDED), f.bind(panel_at, -UNBOUNDED, UNBOUNDED), totals)
            return [f.pure(arith.AddI, ahead_at, f.index(pace)), *totals]
        steps, row_stride, panel_stride = sweeps[level]

        def body(_: Expr, row_at: Value, panel_at: Value, ahead_at: Value, *totals: Any) -> Values:
            inner = sweep(level + 1, (row_at, panel_at, ahead_at), totals)
            moved = [f.pure(arith.AddI, at, f.index(by)) for at, by in ((row_at, row_stride), (panel_at, panel_stride))]
            return [*moved, *inner]

        return f.loop(steps, body, [*offsets, *totals])[2:]

    for total, at in zip(sweep(0, [f.index(ZERO)] * 3, totals)[1:], places, strict=True):
        memory.store_vector(f, total, result, at)


def _multiply_add(f: Function, tile: Tile, a: Value, b: Value, total: Value) -> Value:
    if tile.pairs:
        return f.pure(vector.DotPairs, total, a, b)
    if isinstance(total.type.element, FloatType):
        return f.pure(math.Fma, a, b, total)
    return f.pure(arith.AddI, f.pure(arith.MulI, a, b), total)
