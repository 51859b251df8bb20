"""`comp bench`"""

import inspect
import statistics
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import Annotated, Any

import typer

from comp.cli.options import File, FunctionName, Inputs, entry_name, is_saved, open_program, with_job
from comp.cli.table import print_table
from comp.driver.job import Job
from comp.errors import Error
from comp.files.arguments import RANDOM, read_arguments
from comp.hooks import resolve
from comp.pipelines.route import choose_target
from comp.program import DispatchProfile, Function, Profile, Program

_SHOWN_LINES = 4


@with_job
def bench(
    job: Job,
    file: File,
    inputs: Inputs = None,
    function: FunctionName = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to go on calling.")] = 1.0,
    profile: Annotated[bool, typer.Option("--profile", help="List the dispatches, slowest first.")] = False,
    cores: Annotated[int | None, typer.Option(min=1, help="With --profile: estimate the speed-up on so many.")] = None,
) -> None:
    """Time a program, or each of its dispatches. Without --input, the arguments are random."""
    if cores and not profile:
        raise Error("--cores is an estimate from the profile", hint="add --profile")
    start = perf_counter()
    program = _planned_for(cores, file, job)
    ready = perf_counter() - start
    name = entry_name(program, function)
    arguments = read_arguments(inputs or [RANDOM], program[name].parameters)
    times = _time_calls(program[name], arguments, seconds)
    median = statistics.median(times)
    print(f"ready in {_duration(ready)}")
    print(f"@{name}: median {_duration(median)}, best {_duration(min(times))}, over {len(times)} calls")
    if not profile:
        return
    target, _ = choose_target(job.catalog, job.context.settings.target, job.target_pipeline)
    if target.profile is None:
        raise Error(f"the target '{target.name}' has no profile")
    measure, repeats = resolve(target.profile), min(len(times), 1000)
    if cores is None:
        _print_profile(measure(program, name, arguments, repeats))
        return
    if "cores" not in inspect.signature(measure).parameters:
        raise Error(f"the target '{target.name}' has no estimate for other numbers of cores")
    estimate = measure(program, name, arguments, repeats, cores=cores)
    alone = measure(_planned_for(1, file, job), name, arguments, repeats, cores=1)
    print(f"\nThe times below are an estimate for {cores} cores, which ignores memory bandwidth.")
    _print_profile(estimate)
    print(f"planned for one core, and run on one: {_duration(alone.seconds)}")
    print(f"estimated speed-up on {cores} cores: {alone.seconds / estimate.seconds:.1f}x")


def _planned_for(cores: int | None, file: str, job: Job) -> Program:
    """A saved program keeps the plan that it has."""
    if not is_saved(file, job):
        settings = replace(job.context.settings, options={**job.context.settings.options, "cores": cores})
        job = replace(job, context=replace(job.context, settings=settings))
    return open_program(file, job)


def _time_calls(function: Function, arguments: Sequence[Any], seconds: float) -> list[float]:
    function(*arguments)
    times: list[float] = []
    deadline = perf_counter() + seconds
    while len(times) < 3 or perf_counter() < deadline:
        start = perf_counter()
        function(*arguments)
        times.append(perf_counter() - start)
    return times


def _print_profile(profile: Profile) -> None:
    total = profile.seconds
    if not any(dispatch.seconds for dispatch in profile.dispatches):
        print("\nthe call ran no dispatch that has a profile")
        return
    rows: list[tuple[str, ...]] = [("dispatch", "calls", "time", "share", "GFLOP/s", "GB/s", "of limit", "source")]
    for dispatch in sorted(profile.dispatches, key=lambda dispatch: -dispatch.seconds):
        if dispatch.seconds:
            flops, traffic = dispatch.flops / dispatch.seconds, dispatch.bytes / dispatch.seconds
            rates = f"{flops / 1e9:.1f}", f"{traffic / 1e9:.1f}", _share_of_limit(flops, traffic, profile)
            if not flops and not traffic:
                rates = "", "", ""
            time = _duration(dispatch.seconds), f"{dispatch.seconds / total:.1%}"
            rows.append((dispatch.name, str(dispatch.calls), *time, *rates, _source_lines(dispatch)))
    if profile.host_seconds:
        rows.append(("(host)", "", _duration(profile.host_seconds), f"{profile.host_seconds / total:.1%}", *[""] * 4))
    print()
    print_table(rows, right=range(1, 7))
    print(f"\nin dispatches: {_duration(total - profile.host_seconds)}, of {_duration(total)} in all")
    print(f"peak memory: {profile.peak_bytes:,} bytes")
    if profile.flops_per_second and profile.bytes_per_second:
        limits = f"{profile.flops_per_second / 1e9:.0f} GFLOP/s, {profile.bytes_per_second / 1e9:.0f} GB/s from memory"
        print(f"this machine's measured limits: {limits}")


def _share_of_limit(flops: float, traffic: float, profile: Profile) -> str:
    """Of whichever limit is nearer. Data that stays in a cache can pass the memory's."""
    limits = [(flops, profile.flops_per_second, "compute"), (traffic, profile.bytes_per_second, "memory")]
    shares = [(rate / limit, name) for rate, limit, name in limits if limit]
    return "{:.0%} {:7}".format(*max(shares)) if shares else ""


def _source_lines(dispatch: DispatchProfile) -> str:
    by_file: dict[str, list[str]] = {}
    for place in dispatch.lines[:_SHOWN_LINES]:
        file, _, line = place.rpartition(":")
        by_file.setdefault(file.rpartition("/")[2], []).append(line)
    rest = f" +{len(dispatch.lines) - _SHOWN_LINES}" if len(dispatch.lines) > _SHOWN_LINES else ""
    return " ".join(f"{file}:{','.join(lines)}" for file, lines in by_file.items()) + rest


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.2f} {unit}"
