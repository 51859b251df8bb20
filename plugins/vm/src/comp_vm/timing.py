"""Where the time of a call goes: to each of the program's imports, or to the interpreter between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from comp_vm._interpreter import Function, cost_of_timing
from comp_vm.threads import clock_ns


class Timing(NamedTuple):
    """For one call. `calls` and `seconds` have an entry for each import of the image."""

    calls: Sequence[int]
    seconds: Sequence[float]
    host_seconds: float

    @property
    def total(self) -> float:
        return sum(self.seconds) + self.host_seconds


def time_call(function: Function, arguments: Sequence[Any], repeats: int) -> Timing:
    """Each part at its fastest in `repeats` calls, less what reading the clock costs."""
    rounds = [_time_once(function, arguments) for _ in range(max(repeats, 1))]
    seconds = [min(times) for times in zip(*(each.seconds for each in rounds), strict=True)]
    return Timing(rounds[-1].calls, seconds, min(each.host_seconds for each in rounds))


def _time_once(function: Function, arguments: Sequence[Any]) -> Timing:
    reading = cost_of_timing()
    function.module.start_timing()
    try:
        start = clock_ns()
        function(*arguments)
        elapsed = clock_ns() - start
    finally:
        imports = function.module.stop_timing()
    seconds = [max(spent - calls * reading, calls) * 1e-9 for calls, spent in imports]
    host = elapsed - sum(spent + calls * reading for calls, spent in imports)
    return Timing([calls for calls, _ in imports], seconds, max(host, 0) * 1e-9)
