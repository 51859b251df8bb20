"""Which argument a name in a file of arrays stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from comp.errors import Error

_SEPARATORS = re.compile(r"[\[\]'\"./]+")


class ArgumentNames:
    """JAX names an argument `params['layer'][0]`. Files write that, `params.layer.0`, `layer.0` or `layer/0`.

    `arg3` is the argument in that position. With `any_ending`, the last parts of a path are enough.
    """

    def __init__(self, names: Sequence[str | None], any_ending: bool = False) -> None:
        self.labels = [name or f"arg{position}" for position, name in enumerate(names)]
        # By how much of a path was left out. The fuller spelling wins.
        self._claims: dict[Sequence[str], list[tuple[int, int]]] = {}
        for position, label in enumerate(self.labels):
            parts = _parts(label)
            endings = [parts[skipped:] for skipped in range(len(parts) if any_ending else min(len(parts), 2))]
            for rank, spelling in enumerate([label, *endings, (f"arg{position}",)]):
                self._claims.setdefault(spelling, []).append((rank, position))

    def position(self, name: str) -> int | None:
        """None for a name that no argument has. One that several have is an error."""
        claims = self._claims.get(name) or self._claims.get(_parts(name))
        if not claims:
            return None
        best = min(claims)[0]
        first, *others = (position for rank, position in claims if rank == best)
        if others:
            rivals = f"argument {first} ({self.labels[first]}) or {others[0]} ({self.labels[others[0]]})"
            raise Error(f"the name '{name}' could mean {rivals}", hint=f"name it in full, or by position: arg{first}")
        return first


def _parts(name: str) -> tuple[str, ...]:
    return tuple(filter(None, _SEPARATORS.split(name)))
