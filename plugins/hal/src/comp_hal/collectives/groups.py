"""The specification's process groups. A process's rank is `replica * partitions + partition`."""

from __future__ import annotations

from functools import lru_cache

from comp.errors import Error
from comp_hal.collectives.channel import Group


@lru_cache(maxsize=256)
def process_groups(
    strategy: str, listed: tuple[Group, ...] | None, replicas: int, partitions: int
) -> tuple[Group, ...]:
    """The groups of ranks for an op's groups of ids. None lists all ids as one group."""
    counts = {"cross_partition": ("partition", partitions), "flattened_ids": ("process", replicas * partitions)}
    noun, count = counts.get(strategy, ("replica", replicas))
    groups = (tuple(range(count)),) if listed is None else listed
    if (highest := max(map(max, groups), default=0)) >= count:
        raise Error(f"a collective names {noun} {highest}, but the last one of this grid is {count - 1}")
    match strategy:
        case "cross_replica":
            return tuple(tuple(r * partitions + p for r in group) for group in groups for p in range(partitions))
        case "cross_partition":
            return tuple(tuple(r * partitions + p for p in group) for group in groups for r in range(replicas))
        case "cross_replica_and_partition":
            return tuple(tuple(r * partitions + p for p in range(partitions) for r in group) for group in groups)
    return groups
