from typing import Any

import numpy as np

MOST_THREADS: int
CAPSULE: Any

def clock_ns() -> int: ...
def configure(
    size: int, replayed_cores: int = 0, transfer: float = 0, waking: float = 0, arrival: float = 0
) -> None: ...
def time_meetings(count: int) -> list[tuple[int, int]]: ...
def run_kernel(
    kernel: int, arguments: np.ndarray, tasks: int, scratch: int = 0, scratch_stride: int = 0, task_ns: float = 0
) -> float: ...
