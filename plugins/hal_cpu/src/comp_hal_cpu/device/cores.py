"""How many threads this process may keep busy."""

from __future__ import annotations

import math
import os
from pathlib import Path

from comp.errors import Error


def usable_threads() -> int:
    """The cores in the affinity mask, capped by the cgroup's quota and by COMP_THREADS."""
    cores = min([len(os.sched_getaffinity(0)), *cgroup_quotas(Path("/"))])
    cap = os.environ.get("COMP_THREADS", "").strip()
    if not cap:
        return cores
    if not cap.isdecimal() or int(cap) < 1:
        raise Error(f"COMP_THREADS must be a positive whole number, got {cap!r}")
    return min(cores, int(cap))


def cgroup_quotas(root: Path) -> list[int]:
    """The quota, in whole cores, of each control group that holds this process and has one."""
    mount = root / "sys/fs/cgroup"
    limits = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                limits.append(_read(mount / folder / "cpu.max").split())
            elif "cpu" in controllers.split(","):
                limits.append([_read(mount / "cpu" / folder / f"cpu.cfs_{name}_us") for name in ("quota", "period")])
    return [math.ceil(int(limit[0]) / int(limit[1])) for limit in limits if limit and limit[0].isdecimal()]


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
