"""Times the programs of workloads.py on comp and on XLA: python benchmarks/versus_xla.py [NAME ...]

Both compile the same text and take turns in one process. A time is the best median of the rounds, and results are
checked against XLA's. The memory is comp's peak in a call, beyond its arguments and results.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from matmul import median_seconds
from workloads import WORKLOADS

import comp
from comp.program import as_tuple
from comp_hal_cpu.profile import time_dispatches

ROUNDS, TOLERANCE = 3, 1e-3


def timed(make: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return make(), time.perf_counter() - start


def compare(name: str) -> tuple[float, float]:
    """Prints a row, and returns XLA's run and compile times over comp's."""
    function, arguments = WORKLOADS[name](np.random.default_rng(0))
    leaves = jax.tree.leaves(arguments)
    with jax.enable_x64(any(leaf.dtype == np.float64 for leaf in leaves)):
        lowered, placed = jax.jit(function, keep_unused=True).lower(*arguments), jax.device_put(arguments)
        text = lowered.as_text()
        theirs, their_compile = timed(lowered.compile)
        program, our_compile = timed(lambda: comp.compile(text))
        main = program["main"]
        results = as_tuple(main(*leaves))
        for result, expected in zip(results, jax.tree.leaves(theirs(*placed)), strict=True):
            difference = np.linalg.norm(np.asarray(result - expected, np.float64))
            if not difference <= TOLERANCE * np.linalg.norm(np.asarray(expected, np.float64)):
                sys.exit(f"{name}: comp and XLA disagree")
        calls = (lambda: main(*leaves)), (lambda: jax.block_until_ready(theirs(*placed)))
        ours, others = np.min([[median_seconds(call) for call in calls] for _ in range(ROUNDS)], axis=0)
    extra = time_dispatches(program, "main", leaves, 1)[1] - sum(result.nbytes for result in results)
    print(
        f"{name:26} {ours * 1e3:8.2f} {others * 1e3:8.2f} {others / ours:6.2f} "
        f"{our_compile * 1e3:8.0f} {their_compile * 1e3:8.0f} {max(extra, 0) / 2**20:7.1f}",
        flush=True,
    )
    return others / ours, their_compile / our_compile


def main() -> None:
    os.environ["COMP_CACHE"] = "off"
    square = np.ones((4, 4), np.float32)
    warm_up = jax.jit(lambda x: x @ x + x).lower(square)  # Imports are not compile time.
    warm_up.compile()
    comp.compile(warm_up.as_text())
    print(f"{'':26} {'run, ms':>17} {'':6} {'compile, ms':>17} {'memory':>7}")
    print(f"{'':26} {'comp':>8} {'XLA':>8} {'ratio':>6} {'comp':>8} {'XLA':>8} {'MiB':>7}")
    runs, compiles = zip(*map(compare, sys.argv[1:] or WORKLOADS), strict=True)
    mean = statistics.geometric_mean
    print(f"geometric means: run {mean(runs):.2f}x (worst {min(runs):.2f}x), compile {mean(compiles):.2f}x")


if __name__ == "__main__":
    main()
