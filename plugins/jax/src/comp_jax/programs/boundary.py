"""What JAX needs to know of a program beside its types. It is a note of `main`, so it is saved and cached with it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

NOTE = "jax"


@dataclass(frozen=True)
class Port:
    """An argument or a result."""

    is_token: bool
    memory: str  # its kind
    is_row_major: bool  # or else the user has asked for a layout, which comp ignores
    tiling: dict[str, Any] | None  # the fields of a `Tiling`, if there are several devices


@dataclass(frozen=True)
class Boundary:
    name: str
    arguments: list[Port]
    results: list[Port]
    inspections: list[tuple[str, Any]]  # each callback of `inspect_array_sharding`, and the tiling to tell it of

    def __str__(self) -> str:
        return json.dumps(self, default=vars)

    @classmethod
    def of(cls, function: Any) -> Boundary:
        found = json.loads(function.reflection[NOTE])
        return cls(**found | {side: [Port(**port) for port in found[side]] for side in ("arguments", "results")})
