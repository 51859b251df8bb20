"""Declares the channel `mpi`."""

from __future__ import annotations

from comp.hooks import hookimpl
from comp_hal.collectives.specs import ChannelSpec

HOOK_VERSION = 1
REQUIRES = ("hal",)


@hookimpl
def comp_channels() -> list[ChannelSpec]:
    summary = "Each device is a process that `mpiexec` started."
    return [ChannelSpec("mpi", summary, open="comp_hal_mpi.job:world", supervise="comp_hal_mpi.job:supervise")]
