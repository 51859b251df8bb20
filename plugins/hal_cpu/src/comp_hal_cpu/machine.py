"""The machine that a compile is for. A load from the cache asks for it too, so this imports no code generator."""

from __future__ import annotations

from dataclasses import replace

from comp.context import Settings
from comp.errors import Error
from comp_affine.machine import Machine
from comp_llvm import describe
from comp_vm.threads import MOST_THREADS, usable_threads


def fingerprint(settings: Settings) -> str:
    return repr(machine_for(settings))


def machine_for(settings: Settings) -> Machine:
    if settings.cores is not None and not 1 <= settings.cores <= MOST_THREADS:
        raise Error(f"cores must be from 1 to {MOST_THREADS}, got {settings.cores}")
    return replace(describe(settings.cpu), threads=settings.cores or usable_threads())
