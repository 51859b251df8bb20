"""Measures what this machine can do at best, on all the pool's threads."""

from __future__ import annotations

from functools import cache
from timeit import repeat

import numpy as np

from comp_vm.threads import pool_size, run_kernel

from .library import KERNELS

_TASKS_PER_THREAD = 8
_FLOPS_PER_TASK = 1 << 23  # A trial this short can fit between other processes' turns on a core.
_WORDS = 1 << 26  # 256 MiB, past any cache


@cache
def flops_per_second() -> float:
    """Multiply-adds of f32 in the widest vectors, each counted as two."""
    totals = np.empty(_TASKS_PER_THREAD * pool_size(), np.float32)
    seconds = _seconds("comp_multiply_adds", totals.size, _FLOPS_PER_TASK, totals.ctypes.data, trials=100)
    return totals.size * _FLOPS_PER_TASK / seconds


@cache
def bytes_per_second() -> float:
    """Reads from main memory."""
    totals, words = np.empty(_TASKS_PER_THREAD * pool_size(), np.uint32), np.ones(_WORDS, np.uint32)
    each = _WORDS // totals.size
    return words.nbytes / _seconds(
        "comp_read_words", totals.size, each, words.ctypes.data, totals.ctypes.data, trials=7
    )


def _seconds(kernel: str, tasks: int, *arguments: int, trials: int) -> float:
    return min(repeat(lambda: run_kernel(KERNELS[kernel], np.array(arguments), tasks), number=1, repeat=trials))
