"""Holds the cost model's predictions against measured times, for each dispatch of some programs, on one thread.

python benchmarks/costs.py [FILE...]        # by default, the programs of workloads.py, which need JAX
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import comp
from comp.context import Context, Settings, check_options
from comp.driver.job import Job
from comp.files.arguments import RANDOM, read_arguments
from comp.registry import default_registry
from comp_hal_cpu.profile import time_dispatches
from comp_vm import threads

REPEATS = 5
LEAST_SECONDS = 2e-6  # shorter dispatches are mostly their launch


def programs() -> Iterator[tuple[Any, list[Any] | None]]:
    if sys.argv[1:]:
        yield from ((Path(name), None) for name in sys.argv[1:])
        return
    import jax
    from workloads import WORKLOADS

    for build in WORKLOADS.values():
        function, arguments = build(np.random.default_rng(0))
        leaves = jax.tree.leaves(arguments)
        with jax.enable_x64(any(leaf.dtype == np.float64 for leaf in leaves)):
            text = jax.jit(function, keep_unused=True).lower(*arguments).as_text()
        yield text, leaves


def compiled(source: Any) -> tuple[Any, dict[str, int]]:
    """The program, and the cycles that the schedule predicts for each kernel."""
    by_place: dict[Any, int] = {}
    by_kernel: dict[str, int] = {}

    def watch(step: Any, module: Any, _: float) -> None:
        for op in module.walk() if step.name in ("codegen-schedule", "codegen-kernels") else ():
            place = op.loc, *(result.type for result in op.results)
            if op.op_name == "linalg.dispatch":
                by_place[place] = op.attrs["schedule"].cycles
            elif op.op_name == "hal.dispatch" and place in by_place:
                by_kernel[op.kernel] = by_place[place]

    registry = default_registry()
    context = Context(registry, Settings("cpu", options=check_options({"cores": 1}, registry)))
    return Job(context, observers=[watch]).compile(comp.parse(source)), by_kernel


def measured() -> dict[str, list[tuple[int, float]]]:
    """For each kind of kernel, pairs of predicted cycles and seconds."""
    pairs = defaultdict(list)
    for source, arguments in programs():
        program, predicted = compiled(source)
        arguments = arguments or read_arguments([RANDOM], program["main"].parameters)
        with threads.resized(1):
            dispatches = {each.name: each for each in time_dispatches(program, "main", arguments, REPEATS)[0]}
        for name, each in dispatches.items():
            if predicted.get(name) and each.seconds / each.calls >= LEAST_SECONDS:
                pairs[name.rpartition("_")[0]].append((predicted[name], each.seconds / each.calls))
    return pairs


if __name__ == "__main__":
    kinds = measured()
    kinds["all"] = [pair for pairs in kinds.values() for pair in pairs]
    print("| Kernels | Count | Nanoseconds to a cycle, median | Within 2x of that | Within 4x |\n|---|--:|--:|--:|--:|")
    for kind, pairs in kinds.items():
        paces = np.array([seconds * 1e9 / cycles for cycles, seconds in pairs])
        errors = abs(np.log2(paces / np.median(paces)))
        shares = " | ".join(f"{np.mean(errors <= bits):.0%}" for bits in (1, 2))
        print(f"| {kind} | {len(pairs)} | {np.median(paces):.2f} | {shares} |")
    print(f"\ncorrelation of the logarithms: {np.corrcoef(np.log(kinds['all']).T)[0, 1]:.2f}")
