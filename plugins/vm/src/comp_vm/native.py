"""Imports in C, which run without the GIL.

    typedef struct { volatile int32_t cancel; const char *error; } CompCall;
    int32_t f(void *state, CompCall *call, const int64_t *arguments, int64_t count, int64_t *results);

A ref arrives as its address, and results are integers. The function returns 0; or 1 if it saw `cancel` set; or 2
with `error` set to a static string.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Native:
    """A capsule named "comp.vm.native" with the function, its `state` as an address, and whatever keeps that valid."""

    capsule: Any
    state: int = 0
    keep: Any = None
