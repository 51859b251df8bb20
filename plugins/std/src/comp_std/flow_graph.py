"""Facts about the graph of a region's blocks: its cycles, and the values that each block needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from comp.ir import Block, Value

Targets = Callable[[Block], Iterable[Block]]


def successors(block: Block) -> Iterable[Block]:
    return block.terminator.successors


def postorder(roots: Iterable[Block], targets: Targets, seen: set[Block]) -> list[Block]:
    """The blocks that `roots` lead to, each after its targets where cycles allow. It skips `seen`, and adds to it."""
    order: list[Block] = []
    path: list[tuple[Block | None, Iterable[Block]]] = [(None, iter(roots))]
    while path:
        fresh = next((block for block in path[-1][1] if block not in seen), None)
        if fresh is not None:
            seen.add(fresh)
            path.append((fresh, iter(targets(fresh))))
        elif (finished := path.pop()[0]) is not None:
            order.append(finished)
    return order


def components(blocks: list[Block], targets: Targets) -> list[list[Block]]:
    """The groups whose blocks all reach one another, each before the groups that it leads to (Kosaraju's method).

    A group starts with a block at which it can be entered.
    """
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for target in targets(block):
            sources[target].append(block)
    order, seen = postorder(blocks, targets, set()), set[Block]()
    return [postorder([block], sources.__getitem__, seen)[::-1] for block in reversed(order) if block not in seen]


def live_values(blocks: list[Block]) -> dict[Block, dict[Value, None]]:
    """For each block, the values of other blocks that it or a later one may read, but for the first block's."""
    live: dict[Block, dict[Value, None]] = {block: {} for block in blocks}
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for target in successors(block):
            sources[target].append(block)
    for block in blocks:
        for value in (value for outer in block.ops for op in outer.walk() for value in op.operands):
            work = [block] if value.block in live and value.block is not blocks[0] else []
            while work:
                reader = work.pop()
                if reader is not value.block and value not in live[reader]:
                    live[reader][value] = None
                    work += sources[reader]
    return live
