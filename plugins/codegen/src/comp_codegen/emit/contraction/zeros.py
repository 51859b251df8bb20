"""Lists the steps of a sum at which some row of a register tile is not zero, so that the tile can leave out the rest.

A channel that a rectifier has shut is mostly shut at the neighbouring places too. A list serves all panels of a task.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from comp.ir import IntegerType, Value, VectorType, i8, i32, i64, index
from comp_affine import vector
from comp_affine.index import ONE, UNBOUNDED, ZERO, Expr, ceil_div, expr, minimum
from comp_affine.space import Space, product
from comp_codegen import memory
from comp_codegen.analysis.pieces import Piece, Pieces
from comp_codegen.analysis.product import LISTED_AT_ONCE, Product
from comp_codegen.arithmetic import resized
from comp_codegen.emit.contraction.tile import Listed, Tile, rows_of
from comp_codegen.executable import Library
from comp_codegen.kernel import Function, Kernel, Values, flat
from comp_codegen.memory import Buffer
from comp_codegen.points import Point
from comp_linalg.indexing import Index
from comp_std import arith, func, math

_MASKS = 1 << LISTED_AT_ONCE


class LiveSteps:
    """A list for each of the `pieces` of the sum, in each of `held` row tiles. A *slot* names a row tile and a piece.

    With `keeps`, a list stays good from task to task, until that of another row tile takes its place.
    """

    def __init__(
        self, f: Kernel, library: Library, problem: Product, tile: Tile, held: int, pieces: Pieces, keeps: bool
    ) -> None:
        self.f, self.library, self.problem, self.tile, self.keeps = f, library, problem, tile, keeps
        self.room = 2 * (pieces.steps.high + LISTED_AT_ONCE)
        shape = minimum(ceil_div(problem.m.extent, tile.rows), held) if keeps else expr(held), pieces.count
        self.lists, self.positions = f.scratch(i32, product(shape) * self.room), f.scratch(i64, _MASKS)
        self.counts, self.owners = (
            Buffer(f.scratch(index, product(shape)), lambda at: at[0] % held * shape[1] + at[1], product(shape), None)
            for _ in range(2)
        )

    def prepare(self) -> None:
        f, owners = self.f, Buffer.dense(self.owners.memref, (self.owners.size,))

        def start() -> None:
            name = self.library.subroutine("positions", "positions", f.loc, _fill_positions)
            f.effect(func.Call, self.positions, callee=name)
            if self.keeps:
                f.loop(owners.size, lambda i: memory.store(f, f.index(-1), owners, (i,), Point()))

        f.once_per(ZERO, start)

    def find(self, rows: Value, starts: Value, row_step: Expr, steps: Piece, slot: Index) -> None:
        """`row_step` says how the rows move along the sum from their `starts`."""
        f, tile, (moving,) = self.f, self.tile, steps.moved((row_step,))
        space = Space(steps.axes, [moving]).merge()
        strides = self.problem.strides(space.watched[0], space.axes) or []
        key = "live_steps", tile.element, tile.rows, tile.columns, len(strides)
        name = self.library.subroutine("live_steps", key, f.loc, lambda g: _list_steps(g, tile, len(strides)))
        numbers = [each for axis, stride in zip(space.axes, strides, strict=True) for each in (axis.extent, stride)]

        def make() -> None:
            buffers = f.advance(rows, moving.substitute(steps.corner())), starts, self.positions, self._list(slot)
            (count,) = f.effect(func.Call, *buffers, *map(f.index, numbers), types=[index], callee=name).results
            memory.store(f, count, self.counts, slot, Point())
            memory.store(f, f.index(slot[0]), self.owners, slot, Point())

        if self.keeps:
            f.branch(
                f.pure(arith.CmpI, memory.load(f, self.owners, slot, Point()), f.index(slot[0]), predicate="ne"), make
            )
        else:
            make()

    def listed(self, steps: Piece, slot: Index) -> Listed:
        count = self.f.bind(memory.load(self.f, self.counts, slot, Point()), 0, self.room)
        return Listed(self._list(slot), count, product(axis.extent for axis in steps.axes))

    def _list(self, slot: Index) -> Value:
        return self.f.advance(self.lists, self.counts.address(slot) * self.room)


def _fill_positions(f: Function) -> None:
    """For each mask, a word whose bytes are the positions of its ones."""
    table = Buffer.dense(f.entry.add_argument(flat(i64)), (expr(_MASKS),), None)
    memory.store(f, f.constant(0, i64), table, (ZERO,), Point())

    def fill(i: Expr) -> None:
        mask, without_lowest = f.index(i + 1), f.pure(arith.AndI, f.index(i + 1), f.index(i))
        rest = memory.load(f, table, (f.bind(without_lowest, 0, _MASKS - 1),), Point())
        lowest = f.pure(math.CountTrailingZeros, resized(f, mask, i64))
        memory.store(
            f, f.pure(arith.OrI, f.pure(arith.ShLI, rest, f.constant(8, i64)), lowest), table, (i + 1,), Point()
        )

    f.loop(_MASKS - 1, fill)


def _list_steps(f: Function, tile: Tile, depth: int) -> Values:
    """Writes each live step's offset in the rows and in a panel, and returns their number."""
    elements = tile.element, index, i64, i32
    memref, starts, positions, listed = (f.entry.add_argument(flat(each)) for each in elements)
    loops = [(f.parameter(0), f.parameter()) for _ in range(depth)]
    rows = rows_of(f, tile, memref, starts)
    pairs = VectorType((2 * LISTED_AT_ONCE,), i32)

    def pair(row: Expr, panel: Expr) -> Value:
        sides = [f.broadcast(resized(f, f.index(side), i32), pairs.size) for side in (row, panel)]
        return f.shuffle(sides[0], [0, pairs.size] * LISTED_AT_ONCE, sides[1])

    def note(at: Expr, count: Value, first: Value) -> Values:
        mask = _live_mask(f, [memory.load_vector(f, row, at, LISTED_AT_ONCE) for row in rows])
        word = memory.load_vector(f, positions, f.bind(mask, 0, _MASKS - 1), 1)
        places = f.pure(vector.Bitcast, word, type=VectorType((LISTED_AT_ONCE,), i8))
        twice = f.pure(arith.ExtUI, f.shuffle(places, [i // 2 for i in range(pairs.size)]), type=pairs)
        offsets = f.pure(arith.MulI, twice, pair(ONE, expr(tile.columns)))
        end = f.bind(count, 0, UNBOUNDED)
        memory.store_vector(f, f.pure(arith.AddI, offsets, first), listed, 2 * end)
        following = f.pure(arith.AddI, first, pair(expr(LISTED_AT_ONCE), expr(LISTED_AT_ONCE * tile.columns)))
        return [f.index(end + f.bind(f.pure(math.CtPop, mask), 0, LISTED_AT_ONCE)), following]

    def inside(rest: Sequence[tuple[Expr, Expr]], at: Expr, step: Expr, count: Value) -> Values:
        (extent, stride), first = rest[0], step * rest[0][0]
        if len(rest) > 1:
            return f.loop(
                extent, lambda i, n: inside(rest[1:], f.settle(at + i * stride), f.settle(first + i), n), [count]
            )
        carried = count, pair(at, first * tile.columns)
        return f.loop(extent // LISTED_AT_ONCE, lambda i, *held: note(at + i * LISTED_AT_ONCE, *held), carried)[:1]

    return inside(loops, ZERO, ZERO, f.index(ZERO))


def _live_mask(f: Function, rows: Values) -> Value:
    """A bit for each lane in which some row is not zero. The bits of floats, merged, are a zero only if all are."""
    floats = rows[0].type
    bits = floats.with_element(IntegerType(floats.element.width))
    merged = reduce(lambda a, b: f.pure(arith.OrI, a, b), [f.pure(arith.Bitcast, row, type=bits) for row in rows])
    is_live = f.pure(arith.CmpF, f.pure(arith.Bitcast, merged, type=floats), f.constant(0, floats), predicate="une")
    byte = f.pure(vector.Extract, f.pure(vector.Bitcast, is_live, type=VectorType((1,), i8)), lane=0)
    return f.pure(arith.ExtUI, byte, type=i64)
