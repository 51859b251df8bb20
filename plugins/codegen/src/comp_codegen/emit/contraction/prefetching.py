"""What a register tile fetches while it multiplies, so that memory never idles: the next panel, or the next rows."""

from __future__ import annotations

from comp.ir import Value
from comp_affine.index import ONE, UNBOUNDED, ZERO, Expr, expr, maximum, minimum
from comp_codegen.analysis.pieces import Piece
from comp_codegen.analysis.product import Product
from comp_codegen.attributes import SCHEDULE, ContractionSchedule
from comp_codegen.emit.contraction.packing import Where
from comp_codegen.emit.contraction.panels import InPlace
from comp_codegen.emit.contraction.tile import PACE, Ahead, Tile
from comp_codegen.kernel import Kernel, Values


class Prefetcher:
    def __init__(self, f: Kernel, problem: Product, panels: InPlace) -> None:
        self.f, self.problem, self.panels, self.slabs = f, problem, panels, panels.slabs
        self.schedule: ContractionSchedule = problem.op.attrs[SCHEDULE]

    def nothing(self, tile: Tile, panel: Value) -> Ahead:
        return Ahead(panel, ZERO, ZERO, tile.columns, self.panels.is_stream)

    def next_panel(self, tile: Tile, where: Where, panel: Expr, row_tile: Expr, slab: Piece) -> Ahead | None:
        """Each of the first row tiles fetches a share of the panel that this thread will want next."""
        slabs, shares = self.slabs, self.schedule.prefetch
        if not shares or (tile.rows == 1 and not self.schedule.prefetch_alone):
            return None
        if tile.rows == 1:  # It may be the only one.
            row_tile, shares = ZERO, 1
        following = (slab.number or ZERO) + 1
        panel += following // slabs.count * self.schedule.panels
        place = self.panels.origin(where, panel, slabs.numbered(following % slabs.count), shares)
        if place is None:
            return None
        share = minimum(row_tile, shares - 1) * slabs.steps * place.rate.numerator // (shares * place.rate.denominator)
        pace = minimum(1, maximum(0, shares - row_tile)) * int(PACE * place.rate / shares)
        memref = self.f.advance(place.memref, place.start + share * place.stride)
        return Ahead(memref, place.stride, pace, place.width, self.panels.is_stream)

    def or_next_rows(
        self, ahead: Ahead | None, tile: Tile, rows: Value, address: Expr, panel: Expr, row_tile: Expr, slab: Piece
    ) -> Ahead | None:
        """In the later row tiles, each panel of a task fetches a share of the rows that come next."""
        f, schedule, width = self.f, self.schedule, ahead.width if ahead else tile.columns
        if tile.rows < schedule.rows:  # No rows follow the edge.
            return ahead
        # Of a window that slides, only the last line is new.
        corner = slab.corner() | {axis.var: axis.extent - ONE for axis in slab.axes[:-1][:1]}
        start = address.substitute(corner).substitute({self.problem.m.var: f.settle((row_tile + 1) * tile.rows)})
        share = -(-tile.rows * self.problem.row_stride // schedule.panels)
        pace = min(PACE * share // (width * self.slabs.steps.high), PACE)
        next_rows = Ahead(f.advance(rows, start + panel * share), expr(width), expr(pace), width, self.panels.is_stream)
        if ahead is None:
            return next_rows
        memref, stride, chosen = f.when(
            [row_tile - schedule.prefetch], lambda: self._values(next_rows), lambda: self._values(ahead)
        )
        step = ahead.stride if ahead.stride is next_rows.stride else f.bind(stride, -UNBOUNDED, UNBOUNDED)
        return ahead._replace(memref=memref, stride=step, pace=f.bind(chosen, 0, max(pace, ahead.pace.high)))

    def _values(self, ahead: Ahead) -> Values:
        return ahead.memref, self.f.index(ahead.stride), self.f.index(ahead.pace)
