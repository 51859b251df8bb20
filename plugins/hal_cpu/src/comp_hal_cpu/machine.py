"""The machine that a compile is for. A load from the cache asks for it too, so this imports no code generator."""

from __future__ import annotations

import platform
from dataclasses import replace

from comp.context import Settings
from comp.errors import Error
from comp_affine.machine import Machine
from comp_hal_cpu.device.features import HOST_FEATURES
from comp_llvm import cache_sizes, describe
from comp_vm.threads import MOST_THREADS, usable_threads


def fingerprint(settings: Settings) -> str:
    """What decides the code. The host is told by its features and caches, since asking LLVM means loading it."""
    if settings.cpu not in (None, "host"):
        return repr(machine_for(settings))
    return repr((platform.machine(), sorted(HOST_FEATURES), sorted(cache_sizes().items()), _threads(settings)))


def machine_for(settings: Settings) -> Machine:
    return replace(describe(settings.cpu), threads=_threads(settings))


def _threads(settings: Settings) -> int:
    if settings.cores is not None and not 1 <= settings.cores <= MOST_THREADS:
        raise Error(f"cores must be from 1 to {MOST_THREADS}, got {settings.cores}")
    return settings.cores or usable_threads()
