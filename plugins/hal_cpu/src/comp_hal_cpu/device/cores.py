"""How many threads this process may keep busy."""

from __future__ import annotations

import os

from comp.errors import Error
from comp_vm.cgroups import core_quotas


def usable_threads() -> int:
    """The cores in the affinity mask, capped by the cgroup's quota and by COMP_THREADS."""
    cores = min([len(os.sched_getaffinity(0)), *core_quotas()])
    cap = os.environ.get("COMP_THREADS", "").strip()
    if not cap:
        return cores
    if not cap.isdecimal() or int(cap) < 1:
        raise Error(f"COMP_THREADS must be a positive whole number, got {cap!r}")
    return min(cores, int(cap))
