"""The part of each stage that one task of a dispatch computes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from comp.ir import Value
from comp_affine.index import ONE, ZERO, Expr, ceil_div, expr, linearize
from comp_affine.space import Axis, product
from comp_codegen.analysis.accesses import Accesses
from comp_codegen.analysis.body import Body, Layout
from comp_codegen.analysis.nest import Nest
from comp_codegen.analysis.pieces import piece
from comp_codegen.analysis.product import Product
from comp_linalg.indexing import Index, item_bytes
from comp_linalg.ops import Stage


class StagePart(NamedTuple):
    """The elements at `at`, for all indices of the axes of `work`."""

    op: Stage
    at: Index
    work: Nest | Product


class Tiling:
    """`tasks` has the axes that count tiles, or is None for a lone stage, which shares out its own loops.

    A task takes one index of each of the first `loops` shared loops, but `size` of the last of them.
    """

    def __init__(self, body: Body, stages: Sequence[Stage], loops: int, size: int) -> None:
        self.body, self._size = body, size
        extents = [body.indexer.shape(stages[0].results[0])[dim] for dim in stages[0].shared[:loops]]
        counts = [*extents[:-1], *(ceil_div(extent, size) for extent in extents[-1:])]
        tasks = [Axis.named(f"tile{i}", count) for i, count in enumerate(counts)]
        self.tasks = tasks if len(stages) > 1 else None
        self._positions, self._start = [axis.index for axis in tasks], ZERO
        self._within: Axis | None = None
        if tasks and size > 1:
            self._start = self._positions[-1] * size
            self._within = Axis.named("slice", piece(extents[-1], size, self._start))
            self._positions[-1] = self._start + self._within.index
        self.parts = [self._part(stage) for stage in stages]

    def _part(self, stage: Stage) -> StagePart:
        body, within = self.body, self._within
        own = body.indexer.axes(stage.results[0])
        shared = dict(zip(stage.shared, self._positions, strict=False))
        tiled = stage.shared[len(shared) - 1] if within else None
        kept = [dim for dim in range(len(own)) if dim not in shared or dim == tiled]
        at = tuple([shared.get(dim, axis.index) for dim, axis in enumerate(own)])
        accesses = Accesses(body, stage.operands, at)
        for source, value in zip(stage.operands, stage.results, strict=True):
            if value.uses:
                if value not in body.results:
                    shape = [expr(self._size) if dim == tiled else own[dim].extent for dim in kept]
                    body.layouts[value] = self._scratch_layout(value, kept, shape, tiled)
                accesses.add(body.layouts[value].address(at), source)
        axes = [within if within and dim == tiled else own[dim] for dim in kept]
        return StagePart(stage, at, Product(accesses, axes) if accesses.contraction else Nest(accesses, axes))

    def _scratch_layout(self, value: Value, kept: list[int], shape: list[Expr], tiled: int | None) -> Layout:
        """For a stage that lives only a tile at a time."""
        padded, start = list(shape), self._start
        if product(shape[:-1]) is not ONE and not shape[-1].terms:
            padded[-1] = expr(self.body.costs.padded_row(shape[-1].offset, item_bytes(value)))

        def address(at: Index) -> Expr:
            return linearize([at[dim] - start if dim == tiled else at[dim] for dim in kept], padded)

        return Layout(address, product(padded))
