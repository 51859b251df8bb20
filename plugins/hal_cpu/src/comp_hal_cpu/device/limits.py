"""Measures what this machine can do at best, on all the pool's threads."""

from __future__ import annotations

from functools import cache
from timeit import repeat

import numpy as np

from .launch import run_kernel
from .library import KERNELS
from .pool import threads

_TASKS_PER_THREAD = 8
_FLOPS_PER_TASK = 1 << 26
_WORDS = 1 << 26  # 256 MiB, past any cache


@cache
def flops_per_second() -> float:
    """Multiply-adds of f32 in the widest vectors, each counted as two."""
    totals = np.empty(_TASKS_PER_THREAD * threads(), np.float32)
    return (
        totals.size * _FLOPS_PER_TASK / _seconds("comp_multiply_adds", totals.size, _FLOPS_PER_TASK, totals.ctypes.data)
    )


@cache
def bytes_per_second() -> float:
    """Reads from main memory."""
    totals, words = np.empty(_TASKS_PER_THREAD * threads(), np.uint32), np.ones(_WORDS, np.uint32)
    each = _WORDS // totals.size
    return words.nbytes / _seconds("comp_read_words", totals.size, each, words.ctypes.data, totals.ctypes.data)


def _seconds(kernel: str, tasks: int, *arguments: int) -> float:
    return min(repeat(lambda: run_kernel(KERNELS[kernel], np.array(arguments), tasks), number=1, repeat=7))
