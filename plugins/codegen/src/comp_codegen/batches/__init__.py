"""The pass `codegen-batches`: many small problems run one to a vector lane, and a tile of them to a thread.

`axes` proposes batches, `independence` proves that their problems do not meet, `worth` decides, and `rewrite` acts.
Where problems do meet inside a loop, it still runs them a lane each, but all in step.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from comp import Context
from comp.ir import Block, Op, Value
from comp_affine.machine import Machine
from comp_codegen.batches.axes import Batch, find_batches, host_ops, shape_of
from comp_codegen.batches.independence import outer_reads
from comp_codegen.batches.rewrite import is_sparse, is_spread, rewrite
from comp_codegen.batches.worth import is_small, may_gain, tile_size
from comp_codegen.loops.join import is_host_work
from comp_hal.host import host_functions
from comp_linalg.ext import Scatter
from comp_linalg.indexing import is_elementwise
from comp_linalg.matrices import MatrixOp
from comp_linalg.ops import Reduce
from comp_linalg.ties import is_fusible
from comp_std import scf


def run(module: Op, context: Context) -> None:
    for function in filter(may_gain, host_functions(module)):
        planner = _Planner(function, Machine.of(module))
        for block in function.body.blocks if planner.batches else ():
            planner.visit(block, is_repeated=False)


class _Planner:
    def __init__(self, root: Op, machine: Machine, may_reorder: bool = True) -> None:
        self.machine, self.may_reorder = machine, may_reorder
        self.batches = find_batches(root)

    def visit(self, block: Block, is_repeated: bool) -> None:
        rows = self._rows(block, is_repeated)
        tiles = [self._tile(ops, batch, is_repeated) if batch else None for batch, ops in rows]
        for op in (op for _, ops in rows for op in ops) if any(tiles) else ():
            op.move_before(block.terminator)
        for (batch, ops), tile in zip(rows, tiles, strict=True):
            if batch and tile:
                rewrite(ops, batch, tile)
            else:
                for op in ops:
                    if op.regions and not op.isolated:
                        self._enter(op, is_repeated)

    def _tile(self, ops: list[Op], batch: Batch, is_repeated: bool) -> int | None:
        tile = tile_size(ops, batch, self.machine, is_repeated, may_cut=True)
        return tile if self.may_reorder or tile != batch.extent else None

    def _enter(self, op: Op, is_repeated: bool) -> None:
        planner, batch = self, self._batch_of(op)
        is_loop = isinstance(op, scf.While)
        if is_loop and batch and self.may_reorder and self._gains_in_step(op, batch, is_repeated):
            op = rewrite([op], batch, batch.extent)
            planner = _Planner(op, self.machine, may_reorder=False)
        for block in (block for region in op.regions for block in region.blocks):
            planner.visit(block, is_repeated or is_loop)

    def _gains_in_step(self, loop: Op, batch: Batch, is_repeated: bool) -> bool:
        is_suited = all(self._suits(op, batch) for op in host_ops(loop))
        return is_suited and bool(tile_size([loop], batch, self.machine, is_repeated, may_cut=False))

    def _batch_of(self, op: Op) -> Batch | None:
        if op.dialect is not scf.scf:
            return self.batches.get(op.results[0]) if op.results else None
        counts = Counter(self.batches.get(value) for inner in host_ops(op) for value in inner.results[:1])
        counts.pop(None, None)
        return max(counts, key=counts.__getitem__, default=None)

    def _suits(self, op: Op, batch: Batch) -> bool:
        return not isinstance(op, scf.For) and is_small(op, batch)

    def _rows(self, block: Block, is_repeated: bool) -> list[tuple[Batch | None, list[Op]]]:
        """The ops in a valid order, in rows that are as long as they can be: each of one batch, or of none."""
        places: dict[Any, tuple[int, Batch | None]] = {}
        rows: dict[tuple[int, Batch | None], list[Op]] = {}
        floor = 0  # Nothing passes an op with an effect.
        for op in block.ops[:-1]:
            batch = self._batch_of(op)
            reads = outer_reads(op, batch) if batch and self._may_join(op, batch, is_repeated) else None
            if reads is None:
                batch, values = None, (*op.operands, *op.captures()) if op.regions else op.operands
                reads = [(value, None) for value in values]
            level = floor
            for value, dim in reads:
                earlier, other = places.get(value.owner, (0, None))
                level = max(
                    level, earlier + (other is not None and (other is not batch or _differs(value, dim, other)))
                )
            floor = floor if batch or op.is_effect_free else level
            places[op] = level, batch
            rows.setdefault((level, batch), []).append(op)
        return [(key[1], rows[key]) for key in sorted(rows, key=lambda key: (key[0], key[1] is not None))]

    def _may_join(self, outer: Any, batch: Batch, is_repeated: bool) -> bool:
        if is_spread(outer) and batch.dims.keys().isdisjoint(outer.operands):
            return False  # Each row that reads it makes its own.
        if outer.results and self._is_folded_across(outer.results[0], batch):
            return False  # It would be stored whole, where the reduction needs one element at a time.
        if is_repeated and type(outer) is Scatter and is_sparse(outer.updates[0], outer.targets[0]):
            return False  # A tile would copy all of the target, in every round.
        return all(
            (is_fusible(op) or is_host_work(op) or isinstance(op, MatrixOp)) and self._suits(op, batch)
            for op in host_ops(outer)
        )

    def _is_folded_across(self, value: Value, batch: Batch) -> bool:
        """Whether its only readers are reductions over the problems, as in the gradient of a shared weight."""
        is_product = isinstance(value.owner, Op) and is_elementwise(value.owner) and len(shape_of(value)) > 1
        return is_product and all(type(user) is Reduce and user.results[0] not in batch.dims for user in value.uses)


def _differs(value: Value, dim: int | None, batch: Batch) -> bool:
    return batch.dims.get(value, dim) != dim
