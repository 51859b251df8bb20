"""Keeps PyTorch's idle threads off the cores while a program runs.

OpenMP's workers spin for milliseconds after each parallel op, and never yield, which halves the speed of a program that
follows one. So the program runs inside a parallel region, in which they sleep on a semaphore. comp's own workers yield
as they spin, and soon sleep.
"""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from typing import Any

import torch

_WORTH_PARKING_SECONDS = 200e-6  # a few times what it takes to wake the workers again
_SEMAPHORE_BYTES = 64
_libraries = ctypes.CDLL(torch._C.__file__)  # It finds the symbols of the OpenMP and the libc that PyTorch loaded.


def _timed(function: Callable[..., Any], arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def _parked(function: Callable[..., Any], arguments: Any, threads: int) -> tuple[Any, float]:
    semaphore = ctypes.create_string_buffer(_SEMAPHORE_BYTES)
    _libraries.sem_init(semaphore, 0, 0)
    try:
        _libraries.GOMP_parallel_start(_libraries.sem_wait, semaphore, threads)
        return _timed(function, arguments)
    finally:
        for _ in range(threads - 1):
            _libraries.sem_post(semaphore)
        _libraries.GOMP_parallel_end()


def quieting_pytorch(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, which parks those workers if its last call was long enough for that to pay."""
    if not hasattr(_libraries, "GOMP_parallel_start"):
        return function
    seconds = 0.0

    def call(*arguments: Any) -> Any:
        nonlocal seconds
        threads = torch.get_num_threads() if seconds > _WORTH_PARKING_SECONDS else 1
        results, seconds = _parked(function, arguments, threads) if threads > 1 else _timed(function, arguments)
        return results

    return call
