"""Which dispatch reads whose results. A dispatch is an op with the trait `dispatch`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from comp.ir import Block, Op, Value, references
from comp.report.listing import source_lines


def dispatch_graph(ops: Sequence[Op], numbers: Mapping[Op, int]) -> list[dict[str, Any]]:
    """The dispatches in program order, each with the positions of those that it waits for.

    `op` and `kernel` are the `numbers` of the dispatch, and of the function that it names.
    """
    functions = {op.attrs["sym_name"]: numbers[op] for op in ops if "sym_name" in op.attrs}
    positions = {op: position for position, op in enumerate(op for op in ops if "dispatch" in op.traits)}
    return [
        {
            "name": (name := next(references(op), op.op_name)),
            "op": numbers[op],
            "kernel": functions.get(name),
            "flops": op.attrs.get("flops") or 0,
            "types": ", ".join(str(result.type) for result in op.results),
            "lines": source_lines(op.loc),
            "inputs": sorted(found for found in _producers(op.operands, positions) if found < position),
        }
        for op, position in positions.items()
    ]


def _producers(values: Iterable[Value], positions: dict[Op, int]) -> set[int]:
    """Looks through the ops between dispatches, such as reshapes and loops."""
    found: set[int] = set()
    seen: set[Op | Block] = set()
    work = [value.owner for value in values]
    while work:
        if (owner := work.pop()) in seen:
            continue
        seen.add(owner)
        if isinstance(owner, Block):
            work += [value.owner for value in owner.parent_op.operands] if owner.parent_op else ()
        elif owner in positions:
            found.add(positions[owner])
        else:
            ends = [block.terminator for region in owner.regions for block in region.blocks]
            work += [value.owner for op in (owner, *ends) for value in op.operands]
    return found
