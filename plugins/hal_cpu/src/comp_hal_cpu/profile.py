"""Times each dispatch and custom call of a call, here or as it would run on more cores."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from comp.program import DispatchProfile, Profile
from comp_hal_cpu.device import limits
from comp_vm import threads
from comp_vm.memory import memory_in_use, reset_peak
from comp_vm.timing import time_call


def profile(program: Any, name: str, arguments: Sequence[Any], repeats: int, cores: int | None = None) -> Profile:
    if cores is not None:
        return _measure(program, name, arguments, repeats, cores)
    here = _measure(program, name, arguments, repeats)
    rates = limits.flops_per_second(), limits.bytes_per_second()
    return Profile(here.dispatches, here.peak_bytes, *rates, here.host_seconds)


def time_dispatches(
    program: Any, name: str, arguments: Sequence[Any], repeats: int
) -> tuple[Sequence[DispatchProfile], int]:
    """The dispatches of one call, each at its fastest in `repeats`, and its peak bytes beyond the arguments."""
    measured = _measure(program, name, arguments, repeats)
    return measured.dispatches, measured.peak_bytes


def _measure(program: Any, name: str, arguments: Sequence[Any], repeats: int, cores: int | None = None) -> Profile:
    function = program[name]
    sites = program.modules["cpu"].sites if "cpu" in program.modules else {}
    with nullcontext() if cores is None else threads.replayed(cores):
        function(*arguments)  # The pool learns what each task costs.
        held_before = memory_in_use()[0]
        reset_peak()
        for site in sites.values():
            site.watch()
        function(*arguments)
        watched = {key: site.stop_watching() for key, site in sites.items()}
        timing = time_call(function, arguments, repeats)
    peak = memory_in_use()[1] - held_before + max((scratch for scratch, _ in watched.values()), default=0)

    lines = {place.pc: f"{place.file}:{place.line}" if place.line else place.file for place in program.image.places}
    dispatches = []
    for declared, calls, seconds in zip(program.image.imports, timing.calls, timing.seconds, strict=True):
        config = declared.config
        if calls and id(config) in watched:
            flops, traffic = (calls * config.get(key, 0) for key in ("flops", "bytes"))
            kernel, moved = config.get("kernel", declared.name.partition(".")[2]), watched[id(config)][1]
            dispatches.append(DispatchProfile(kernel, calls, seconds, flops, traffic + moved, config["lines"]))
        elif calls:
            line = (lines[declared.first_use],) if declared.first_use in lines else ()
            dispatches.append(DispatchProfile(declared.name, calls, seconds, 0, 0, line))
    return Profile(dispatches, peak, host_seconds=timing.host_seconds)
