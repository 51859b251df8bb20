"""How a global array is cut into the shards of devices."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comp.errors import Error
from comp.program import as_tuple
from comp_hal.collectives.device import on_devices
from comp_hal.collectives.threads import Threads
from comp_vm.memory import empty


@dataclass(frozen=True)
class Tiling:
    """Dimension d has `counts[d]` equal tiles, of which the device of rank r holds number `tiles[d][r]`.

    With `addends`, a tile is the sum of several devices' shards, and that of rank r is the term `addends[r]`.
    """

    counts: Sequence[int]
    tiles: Sequence[Sequence[int]]
    addends: Sequence[int] = ()

    @property
    def is_replicated(self) -> bool:
        return all(count == 1 for count in self.counts) and not any(self.addends)

    def tile(self, rank: int) -> tuple[int, ...]:
        return tuple([tiles[rank] for tiles in self.tiles])

    def shard(self, array: np.ndarray, rank: int) -> np.ndarray:
        """A view: of a memory-mapped array, no other part is read. Addends after the first are zeros."""
        view = self._view(array, rank)
        return np.zeros_like(view) if self.addends and self.addends[rank] else view

    def _view(self, array: np.ndarray, rank: int) -> np.ndarray:
        slices: list[Any] = []
        for extent, count, tile in zip(array.shape, self.counts, self.tile(rank), strict=True):
            if extent % count:
                raise Error(f"cannot split an extent of {extent} into {count} equal shards")
            slices.append(slice(tile * (extent // count), (tile + 1) * (extent // count)))
        return array[(*slices, Ellipsis)]  # type: ignore[arg-type, no-any-return]

    def assemble(self, shards: Iterable[tuple[int, np.ndarray]]) -> np.ndarray:
        """The global array, from (rank, shard) pairs. Of the devices that hold one tile, the first is believed."""
        addend = self.addends.__getitem__ if self.addends else lambda rank: 0
        holders = {(addend(rank), self.tile(rank)): (rank, shard) for rank, shard in reversed(list(shards))}
        _, first = next(iter(holders.values()))
        if self.is_replicated:
            return first
        whole = empty([extent * count for extent, count in zip(first.shape, self.counts, strict=True)], first.dtype)
        for (term, _), (rank, shard) in sorted(holders.items()):
            if shard.shape != first.shape:
                raise Error(f"devices give shards of different shapes: {list(first.shape)} and {list(shard.shape)}")
            place = self._view(whole, rank)
            place[...] = place + shard if term else shard
        return whole


def tilings(function: Any) -> tuple[list[Tiling], list[Tiling]]:
    """The tiling of each argument, and of each result, of a function such as `program["main.local"]`."""
    if "tilings" not in function.reflection:
        raise Error(f"@{function.name} does not work on shards", hint=f"`{function.name}.local` would, if there is one")
    described = json.loads(function.reflection["tilings"])
    return [Tiling(**item) for item in described["inputs"]], [Tiling(**item) for item in described["outputs"]]


def on_threads(function: Any, shards: Sequence[Sequence[np.ndarray]]) -> list[tuple[np.ndarray, ...]]:
    """Call a function such as `program["main.local"]` as every device at once, each with its own shards."""
    return on_devices(Threads(), 1, len(shards), lambda device: as_tuple(function(*shards[device.rank])))
