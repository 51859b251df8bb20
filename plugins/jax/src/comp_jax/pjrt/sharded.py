"""Running a program on several devices. JAX deals in each device's shards, and comp's `main` in whole arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from comp.program import as_tuple
from comp_hal.collectives.tiling import Tiling, on_threads, tilings
from comp_jax.programs.boundary import Boundary

Shards = Sequence[tuple[np.ndarray, ...]]
"""For each device, its part of every array."""


def runner(program: Any) -> Callable[[Shards], Shards]:
    boundary = Boundary.of(program["main"])
    inputs, outputs = (
        [Tiling(**p.tiling) for p in ports if p.tiling] for ports in (boundary.arguments, boundary.results)
    )
    if "main.local" in program.functions and tilings(program["main.local"]) == (inputs, outputs):
        return partial(on_threads, program["main.local"])  # A plain pmap or shard_map never needs the whole arrays.
    return partial(_on_whole_arrays, program["main"], inputs, outputs)


def _on_whole_arrays(main: Any, inputs: Sequence[Tiling], outputs: Sequence[Tiling], shards: Shards) -> Shards:
    wholes = [tiling.assemble(enumerate(parts)) for tiling, *parts in zip(inputs, *shards, strict=True)]
    results = as_tuple(main(*wholes))
    for result in results:
        result.flags.writeable = False  # Several buffers share it, so no donation may overwrite it.
    return [
        tuple(np.require(tiling.shard(whole, rank), None, "C") for tiling, whole in zip(outputs, results, strict=True))
        for rank in range(len(shards))
    ]
