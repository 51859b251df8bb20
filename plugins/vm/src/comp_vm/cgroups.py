"""What Linux's control groups, of version 1 or 2, allow this process."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")


def core_quotas(root: Path = _ROOT) -> list[int]:
    """The quota, in whole cores, of each group that holds this process and has one."""
    limits = _limits(root, "cpu", ("cpu.cfs_quota_us", "cpu.cfs_period_us"), ("cpu.max",))
    return [math.ceil(quota / period) for quota, period in limits]


def memory_limits(root: Path = _ROOT) -> list[int]:
    """The bytes beyond which the process is killed, for each group that holds it and has a limit."""
    return [limit for (limit,) in _limits(root, "memory", ("memory.limit_in_bytes",), ("memory.max",))]


def _limits(root: Path, controller: str, version_1: tuple[str, ...], version_2: tuple[str, ...]) -> Iterator[list[int]]:
    """The numbers in a controller's files, from the process's own group up to the root."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount, names = (controller, version_1) if controllers else ("", version_2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            words = [word for name in names for word in _read(root / "sys/fs/cgroup" / mount / folder / name).split()]
            if words and words[0].isdecimal():
                yield [int(word) for word in words]


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
