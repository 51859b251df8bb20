"""Imports in C, which run without the GIL.

    typedef struct { volatile int32_t cancel; const char *error; } CompCall;
    int32_t f(void *state, CompCall *call, const int64_t *arguments, int64_t count, int64_t *results);

A ref arrives as its address, and results are integers. The function returns 0; or 1 if it saw `cancel` set; or 2
with `error` set to a static string.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).with_name("c")
"""The runtime's C: its pools of threads and memory, its registers and its custom calls."""

# In the order of `CompType`.
_TYPES = (
    *("other", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)


def type_code(dtype: Any) -> int:
    """The `CompType` of a NumPy type."""
    return _TYPES.index(dtype.name) if dtype.name in _TYPES else 0


@dataclass(frozen=True)
class Native:
    """A capsule named "comp.vm.native" with the function, its `state` as an address, and whatever keeps that valid."""

    capsule: Any
    state: int = 0
    keep: Any = None
