"""What a plugin implements to connect devices. `ChannelSpec.open()` returns a `World`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

T = TypeVar("T")
Group = tuple[int, ...]
"""The ranks of the devices that take part, in order. A root is a position in it."""


@dataclass(frozen=True)
class Reduction:
    """`combine` is the compiled region. `kind` is sum, product, max, min, and, or, xor, or None for any other."""

    combine: Callable[[np.ndarray, np.ndarray], np.ndarray]
    kind: str | None


class Channel(Protocol):
    """One device's end. Each member of a group makes the same call.

    Arguments are dense, and valid only until the call returns. `parts` has one row for each member.
    """

    rank: int

    def all_gather(self, group: Group, array: np.ndarray) -> np.ndarray:
        """The members' arrays, as rows."""

    def all_to_all(self, group: Group, parts: np.ndarray) -> np.ndarray:
        """Row i is what member i had in this member's row."""

    def broadcast(self, group: Group, array: np.ndarray, root: int) -> np.ndarray: ...

    def all_reduce(self, group: Group, array: np.ndarray, reduction: Reduction) -> np.ndarray: ...

    def reduce(self, group: Group, array: np.ndarray, reduction: Reduction, root: int) -> np.ndarray | None:
        """None except on the root."""

    def reduce_scatter(self, group: Group, parts: np.ndarray, reduction: Reduction) -> np.ndarray:
        """The members' rows for this member, combined."""

    def permute(self, pairs: Sequence[Group], array: np.ndarray) -> np.ndarray | None:
        """The array of the source that is paired with this one as its target, or None."""


class World(Protocol):
    """The devices of a job. `ranks` is how many processes there are, each with one; or None if all are in this one."""

    ranks: int | None

    def run(self, size: int, work: Callable[[Channel, Any], T]) -> list[T]:
        """Do `work(channel, cancellation)` for each device of this process, out of `size`, in the order of their ranks.

        `cancellation` is for the VM's `Function.call`. If one device fails, none may be left waiting for it.
        """
