"""Times each dispatch of a call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.program import DispatchProfile, Profile
from comp_hal_cpu.device import limits
from comp_hal_cpu.device.module import Launch
from comp_vm.memory import memory_in_use, reset_peak


def profile(program: Any, name: str, arguments: Sequence[Any], repeats: int) -> Profile:
    dispatches, peak_bytes = time_dispatches(program, name, arguments, repeats)
    return Profile(dispatches, peak_bytes, limits.flops_per_second(), limits.bytes_per_second())


def time_dispatches(
    program: Any, name: str, arguments: Sequence[Any], repeats: int
) -> tuple[list[DispatchProfile], int]:
    """The dispatches of one call, each at its fastest in `repeats`, and its peak bytes beyond the arguments."""
    function = program[name]
    launches: list[Launch] = program.modules["cpu"].launches if "cpu" in program.modules else []
    function(*arguments)
    held_before = memory_in_use()[0]
    reset_peak()
    rounds = []
    for _ in range(max(repeats, 1)):
        for launch in launches:
            launch.site.start_timing()
        try:
            function(*arguments)
        finally:
            rounds.append([launch.site.stop_timing() for launch in launches])
    dispatches, most_scratch = [], 0
    for launch, timings in zip(launches, zip(*rounds)):
        calls, seconds, scratch, moved = min(timings)
        most_scratch = max(most_scratch, scratch)
        if calls:
            flops, traffic = (calls * launch.config.get(key, 0) for key in ("flops", "bytes"))
            dispatches.append(
                DispatchProfile(launch.name, calls, seconds, flops, traffic + moved, launch.config["lines"])
            )
    return dispatches, memory_in_use()[1] - held_before + most_scratch
