"""The handlers and types that libraries have registered through `jax.ffi`."""

from __future__ import annotations

import ctypes
from typing import Any

from comp_jax._native import STATE_DELETERS, address_in

STAGES = ("instantiate", "prepare", "initialize", "execute")
TYPED = 1  # the `api_version` of XLA's foreign function interface

registered: dict[str, dict[str, Any]] = {}
"""By name, the capsule of each stage that a handler has."""


def add(name: str, code: Any, api_version: int) -> None:
    if api_version == TYPED:
        registered[name] = code if isinstance(code, dict) else {"execute": code}


def add_type(description: dict[str, Any]) -> None:
    """XLA has given it a number by now."""
    if "type_info" in description:
        number = ctypes.c_int64.from_address(address_in(description["type_id"])).value
        _size, _extension, STATE_DELETERS[number] = (ctypes.c_size_t * 3).from_address(
            address_in(description["type_info"])
        )


def addresses(name: str) -> list[int]:
    return [address_in(registered[name][stage]) if stage in registered[name] else 0 for stage in STAGES]
