"""Gives each result of a dispatch its place.

A tensor of static size that only dispatches read is a range of the function's arena, which others reuse after its
last reader. A tensor that leaves its block (a result, loop state, an operand of a call) or has a dynamic size gets
a buffer of its own from the VM's recycling pool. So results are written straight into what the caller receives,
and a loop alternates between two buffers without copying.
"""

from __future__ import annotations

from comp.context import Context
from comp.ir import Block, Op, TensorType, Value
from comp_hal.arena import Arena
from comp_hal.host import host_functions
from comp_hal.ops import OWN_BUFFER, Dispatch
from comp_hal.storage import ALIASES, Storages, static_bytes
from comp_shape.shapex import GetRankedShape
from comp_std import arith, tensor

ARENA_BYTES = "hal.arena_bytes"
_BORROWERS = ALIASES | {tensor.Extract, tensor.Dim, GetRankedShape}


def run(module: Op, context: Context) -> None:
    for function in host_functions(module):
        planner = _Planner(function.walk())
        for block in function.body.blocks:
            planner.plan(block)
        if planner.arena.size:
            function.attrs[ARENA_BYTES] = planner.arena.size


class _Planner:
    def __init__(self, ops: list[Op]) -> None:
        self.arena = Arena()
        self.storages = Storages(ops)
        self.offsets: dict[Value, int] = {}  # of the storages that are alive in the arena
        self.escaping: set[Value] = set()
        has_branches = len(ops[0].regions[0].blocks) > 1
        for op in reversed(ops):
            if isinstance(op, Dispatch):
                self.escaping.update(r for r in op.results if has_branches or not r.type.is_static)
                if op.tied:  # An update escapes with its buffer, or it could not be in place.
                    self.escaping.update(self.storages[tied] for result, tied in op.ties if result in self.escaping)
            elif type(op) not in _BORROWERS:
                self.escaping.update(self.storages[v] for v in op.operands if isinstance(v.type, TensorType))

    def plan(self, block: Block) -> None:
        ops = block.ops
        reads = [self.storages.read_by(op) for op in ops]
        last_reader = {storage: op for op, read in zip(ops, reads) for storage in read}
        for op, read in zip(ops, reads):
            dying = [s for s in read if last_reader[s] is op and s in self.offsets and s.block is block]
            if isinstance(op, Dispatch):
                self._place_results(op, [storage for storage in dying if read.count(storage) == 1])
                dying += [result for result in op.results if result not in last_reader]
            for region in op.regions:
                for inner in region.blocks:
                    self.plan(inner)
            for storage in dying:
                if storage in self.offsets:
                    self.arena.free(self.offsets.pop(storage), static_bytes(storage.type))

    def _place_results(self, op: Dispatch, reusable: list[Value]) -> None:
        ties = {result: self.storages[tied] for result, tied in op.ties}
        for result in op.results:
            tied = ties.get(result)
            if result in self.escaping or (tied is not None and self._has_own_buffer(tied)):
                continue
            is_in_place = tied is not None and tied in reusable
            offset = self.offsets.pop(ties[result]) if is_in_place else self.arena.allocate(static_bytes(result.type))
            self.offsets[result] = offset
        op.offsets = tuple([self.offsets.get(result, OWN_BUFFER) for result in op.results])

    def _has_own_buffer(self, storage: Value) -> bool:
        """Whether such a buffer can be updated in place is only known at run time."""
        return storage not in self.offsets and type(storage.owner) not in (arith.Constant, tensor.Empty)
