"""The entry point that JAX calls in every process. Until `jax_platforms` names comp, it imports nothing of comp."""

from __future__ import annotations

import os
import re
from typing import Any

import jax

from comp_jax import internals

NAME = "comp"


def initialize() -> None:
    internals.offer_backend(NAME, _make_client)
    if NAME in _platforms():  # XLA's own backend may start first, and would take the handlers that are waiting.
        _watch_handlers()


def _platforms() -> list[str]:
    return (jax.config.jax_platforms or "").split(",")


def _watch_handlers() -> None:
    from comp_jax.calls import handlers

    internals.watch_registrations(handlers.add, handlers.add_type)


def _make_client() -> Any:
    if NAME not in _platforms():
        raise RuntimeError(f"comp starts only when it is named: set JAX_PLATFORMS={NAME}")
    internals.check_version()
    if internals.is_one_of_many_processes():
        raise RuntimeError("comp runs JAX in one process, and cannot join those of jax.distributed")
    from comp_jax.pjrt.api import make_api

    _watch_handlers()
    internals.reuse_mlir_contexts()
    client = internals.connect(NAME, make_api, {"devices": _device_count()})
    if "cpu" not in _platforms():
        internals.stand_in_for_cpu(client)
    return client


def _device_count() -> int:
    """Libraries such as NumPyro still ask for devices in the older way, through XLA's flag."""
    flagged = re.findall(r"--xla_force_host_platform_device_count=(\d+)", os.environ.get("XLA_FLAGS", ""))
    configured: int = jax.config.jax_num_cpu_devices
    return configured if configured >= 0 else int(flagged[-1]) if flagged else 1
