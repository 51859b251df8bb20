"""The process's thread pool, which kernels, big copies and native custom calls share.

`CAPSULE`, named "comp.vm.threads", holds the `CompThreads` of `include/comp_native.h`.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from comp.errors import Error
from comp_vm import _pool
from comp_vm._pool import CAPSULE, MOST_THREADS, clock_ns, run_kernel

__all__ = ["CAPSULE", "MOST_THREADS", "clock_ns", "pool_size", "replayed", "resized", "run_kernel", "usable_threads"]

_TRANSFERS_IN_A_MEETING = 4  # the round, the worker's claim, its sign of life and its count of finished tasks
_ASLEEP_SECONDS = 0.002


class Costs(NamedTuple):
    """Nanoseconds: of a cache line's way between cores, of waking a thread, and from then until it runs."""

    transfer: float
    waking: float
    arrival: float


def usable_threads() -> int:
    """The cores in the affinity mask, capped by the cgroup's quota and by COMP_THREADS."""
    if size := _pool.usable_size():
        return size
    raise Error(f"COMP_THREADS must be a positive whole number, got {os.environ['COMP_THREADS'].strip()!r}")


@cache
def pool_size() -> int:
    """How many threads share work, the caller included. The first call, when a program loads, settles it."""
    size = usable_threads()
    _pool.configure(size)
    return size


@contextmanager
def resized(size: int) -> Iterator[None]:
    """Work runs on this many real threads, however many cores there are."""
    usual = pool_size()
    _pool.configure(size)
    try:
        yield
    finally:
        _pool.configure(usual)


@contextmanager
def replayed(cores: int) -> Iterator[None]:
    """Work runs on the calling thread, and `clock_ns` moves as if it had been shared among this many cores."""
    with resized(1):
        _pool.configure(1, cores, *(measured_costs() if cores > 1 else ()))
        yield


@cache
def measured_costs() -> Costs:
    import statistics  # Kept out of start-up.

    if _pool.allowed_cores() < 2:
        raise Error("measuring what threads cost takes two cores, and this process has one")
    awake = statistics.median(end for _, end in _pool.time_meetings(2000))
    asleep = []
    for _ in range(15):
        time.sleep(_ASLEEP_SECONDS)
        asleep += _pool.time_meetings(1)
    waking = statistics.median(start for start, _ in asleep)
    return Costs(awake / _TRANSFERS_IN_A_MEETING, waking, statistics.median(end - start for start, end in asleep))
