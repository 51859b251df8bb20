"""From JAX's portable artifact to a compiled program, through comp's cache."""

from __future__ import annotations

import threading
from typing import Any

import comp
from comp.hooks import resolve
from comp.ir.collector import collector_paused
from comp.registry import default_registry
from comp_jax.plugin import MAGIC

STABLEHLO_VERSION = (1, 27, 0)
"""JAX is asked to write no op that is newer."""

_one_at_a_time = threading.RLock()


def compile_artifact(artifact: bytes, devices: int, **options: Any) -> comp.Program:
    """With more `devices` than one, the program says how its arguments and results are spread over them."""
    with _one_at_a_time, collector_paused():  # The first compile also imports the compiler.
        return comp.compile(MAGIC + devices.to_bytes(4, "little") + artifact, **options)


def with_launches(artifact: bytes) -> bytes:
    """As text, with each `shard_map` as comp runs it: a function, and a custom call that starts it on every device."""
    from comp_std import interface

    module, registry = comp.parse(artifact), default_registry()
    resolve(registry.passes["stablehlo-lower-collectives"].run)(module, comp.Context(registry))
    for function in module.body.entry.ops:
        function.attrs.pop(interface.ATTRIBUTE, None)  # MLIR does not know it.
    return str(module).encode()
