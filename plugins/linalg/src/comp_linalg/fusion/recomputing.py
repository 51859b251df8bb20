"""What it would cost to compute each value of a block again, judged from its producers alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import Op, Value
from comp_affine.space import volume
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import Indexer
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import Barrier, Contract, Reduce, View

ALWAYS_STORED = (Scatter, Scan, Barrier)


class Recomputing:
    """`cycles` is for one vector. A value in `once_only` is a long reduction, or the only reader of such a value:
    it is never computed twice, and storing it saves storing the reduction.
    """

    def __init__(self, ops: Sequence[Op], indexer: Indexer, costs: CostModel) -> None:
        self._indexer, self._costs = indexer, costs
        self.cycles: dict[Value, float] = {}
        self.once_only: set[Value] = set()
        for op in ops:
            if self.is_long(op):
                self.once_only.add(op.results[0])
            elif type(op) not in ALWAYS_STORED:
                self._weigh(op)

    def is_long(self, op: Any) -> bool:
        """Whether it is a reduction that needs loops of its own."""
        if type(op) is Reduce:
            return len(op.results) > 1 or volume(self._indexer.reduced_axes(op)) > self._costs.unrolled_reduction
        return isinstance(op, Contract)

    def _weigh(self, op: Any) -> None:
        result, indexer = op.results[0], self._indexer
        inherited: float = 0
        for operand in set(op.operands):
            cycles = self.cycles.get(operand, 0)
            is_stored = len(operand.uses) > 1 and (cycles > self._costs.spill_cycles or operand in self.once_only)
            inherited += 0 if is_stored else cycles
        cycles = inherited + meaning_of(op).cycles(op)
        if type(op) is View:
            if not op.map.guards and indexer.size(result) > 2 * indexer.size(op.operands[0]):
                cycles = 0  # So is a costly source that is stretched.
        elif type(op) is Reduce:
            cycles *= volume(indexer.reduced_axes(op))
        elif len(op.results) == 1 and any(
            operand in self.once_only and len(operand.uses) == 1 for operand in op.operands
        ):
            self.once_only.add(result)
        for each in op.results:
            self.cycles[each] = cycles
