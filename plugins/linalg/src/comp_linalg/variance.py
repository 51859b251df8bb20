"""How often each value changes: never, once per call, or once per iteration of a loop."""

from __future__ import annotations

from comp.ir import Block, Op, Value
from comp_std import scf

CONSTANT, PER_CALL = 0, 1


class Variance:
    """A value's level is CONSTANT, PER_CALL, or PER_CALL plus the depth of the loop in which it changes.

    Work on values below the level of their block is later moved out of it, so it is best kept apart.
    """

    def __init__(self, function: Op) -> None:
        self.levels: dict[Value, int] = {}
        self.blocks: dict[Block, int] = {}
        self._enter(function, PER_CALL)

    def _enter(self, owner: Op, level: int) -> None:
        levels = self.levels
        for block in (block for region in owner.regions for block in region.blocks):
            self.blocks[block] = level
            levels.update(dict.fromkeys(block.args, level))
            for op in block.ops:
                own = level
                if op.regions and not op.isolated:
                    self._enter(op, level + isinstance(op, (scf.While, scf.For)))
                elif op.pure:
                    own = max([levels.get(operand, level) for operand in op.operands], default=CONSTANT)
                for result in op.results:
                    levels[result] = own
