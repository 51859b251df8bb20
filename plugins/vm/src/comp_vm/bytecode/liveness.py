"""Which refs a block still needs. The encoder releases each at its last use, so memory is recycled at once."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Block, Value
from comp_vm.ops import REF


def live_on_entry(blocks: Sequence[Block]) -> dict[Block, set[Value]]:
    """For each block, the refs from other blocks that it or a block after it reads."""
    live: dict[Block, set[Value]] = {block: set() for block in blocks}
    if len(blocks) == 1:
        return live
    predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in block.terminator.successors:
            predecessors[successor].append(block)
    for home in blocks:
        for value in (*home.args, *[result for op in home.ops for result in op.results]):
            work = [user.block for user in value.uses] if value.type is REF else []
            while work:
                block = work.pop()
                if block is not home and value not in live[block]:
                    live[block].add(value)
                    work += predecessors[block]
    return live
