"""Keeps PyTorch's idle threads off the cores while a program runs.

OpenMP's workers spin for milliseconds after each parallel op, and never yield, which halves the speed of a program that
follows one. So they are dismissed first; PyTorch's next parallel op starts them again. Where none has run since the
last call, that costs nothing. comp's own workers yield as they spin, and soon sleep.
"""

from __future__ import annotations

import ctypes
import os
import time
from collections.abc import Callable
from typing import Any

import torch

_RESTART_SECONDS = 100e-6  # to end one worker and start another
_SOFT_PAUSE = 1
_PROCESS = os.getpid()
_libraries = ctypes.CDLL(torch._C.__file__)  # It finds the symbols of the OpenMP that PyTorch loaded.


def quieting_pytorch(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, which dismisses those workers if its last call was long enough for that to pay."""
    if not hasattr(_libraries, "omp_pause_resource_all"):
        return function
    seconds = 0.0

    def call(*arguments: Any) -> Any:
        nonlocal seconds
        threads = torch.get_num_threads()
        # A forked child would wait for ever for the workers that its parent had.
        if threads > 1 and seconds > _RESTART_SECONDS * threads and os.getpid() == _PROCESS:
            _libraries.omp_pause_resource_all(_SOFT_PAUSE)
        start = time.perf_counter()
        results = function(*arguments)
        seconds = time.perf_counter() - start
        return results

    return call
