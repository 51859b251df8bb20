"""Keeps PyTorch's idle threads off the cores while a program runs.

OpenMP's workers spin for milliseconds after each parallel op, and never yield. comp's own yield, and soon sleep.
"""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable
from typing import Any

import torch

_SOFT_PAUSE = 1
_WORTH_A_PAUSE_SECONDS = 100e-6  # for each thread: a few times what it takes PyTorch to start one again
_pause = getattr(ctypes.CDLL(torch._C.__file__), "omp_pause_resource_all", None)


def quieting_pytorch(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, which first dismisses those workers if its last call was long enough for that to pay."""
    if _pause is None:
        return function
    seconds = 0.0

    def call(*arguments: Any) -> Any:
        nonlocal seconds
        if seconds > _WORTH_A_PAUSE_SECONDS * torch.get_num_threads():
            _pause(_SOFT_PAUSE)
        start = time.perf_counter()
        results = function(*arguments)
        seconds = time.perf_counter() - start
        return results

    return call
