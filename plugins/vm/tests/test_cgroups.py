"""The limits of control groups, and the memory pool under one."""

import subprocess
import sys

import pytest

from comp_vm import _pool

NONE = 2**63 - 1
VERSION_1 = {
    "proc/self/cgroup": "5:memory:/x/y\n4:cpu,cpuacct:/x\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/cpu/x/cpu.cfs_quota_us": "-1\n",
    "sys/fs/cgroup/memory/x/memory.limit_in_bytes": "4096\n",
}
VERSION_2 = {
    "proc/self/cgroup": "0::/a/b\n",
    "sys/fs/cgroup/a/cpu.max": "250000 100000\n",
    "sys/fs/cgroup/a/memory.max": "8192\n",
    "sys/fs/cgroup/a/b/cpu.max": "max 100000\n",
    "sys/fs/cgroup/a/b/memory.max": "max\n",
}
UNDER_A_LIMIT = """
import comp, pytest
from comp_vm import _pool
MIB = 1 << 20
_pool.group_limits = lambda: {"bytes": 256 * MIB}
from comp_vm.memory import empty, memory_in_use

with pytest.raises(comp.Error, match="out of memory"):
    empty([257 * MIB], "u1")
held = [empty([16 * MIB], "u1") for _ in range(12)]
with pytest.raises(comp.Error, match="out of memory"):
    empty([128 * MIB], "u1")
held.clear()
assert memory_in_use()[2] == 32 * MIB
held = empty([240 * MIB], "u1")
assert memory_in_use()[2] == 0
"""


@pytest.mark.parametrize(("files", "cores", "memory"), [({}, NONE, NONE), (VERSION_1, 1, 4096), (VERSION_2, 3, 8192)])
def test_limits_are_found_in_any_enclosing_group(tmp_path, files, cores, memory):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert _pool.group_limits(bytes(tmp_path)) == {"cores": cores, "bytes": memory}


def test_the_pool_stays_within_the_limit():
    subprocess.run([sys.executable, "-c", UNDER_A_LIMIT], check=True)
