"""One process of StableHLO's grid of replicas and partitions, and the groups that it belongs to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from comp.errors import Error
from comp.hooks import resolve
from comp_hal.collectives.channel import Channel, World
from comp_hal.collectives.choice import channel_named
from comp_hal.collectives.specs import DEFAULT_CHANNEL
from comp_vm.custom_calls import CallSite

T = TypeVar("T")


@dataclass(frozen=True)
class Device:
    channel: Channel
    replicas: int
    partitions: int
    cancellation: Any

    @property
    def rank(self) -> int:
        return self.channel.rank

    def call(self, site: CallSite, function: str, arguments: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        results = site.function(function).call(tuple(arguments), self.cancellation)
        return results if isinstance(results, tuple) else (results,)


current: ContextVar[Device | None] = ContextVar("device", default=None)


def open_world(site: CallSite) -> World:
    spec = channel_named(site.context.settings.channel or DEFAULT_CHANNEL, site.context.registry)
    world: World = resolve(spec.open)()
    return world


def on_devices(world: World, replicas: int, partitions: int, work: Callable[[Device], T]) -> list[T]:
    """Do `work` as each of this process's devices. The collectives that it reaches find theirs in `current`."""

    def as_device(channel: Channel, cancellation: Any) -> T:
        device = Device(channel, replicas, partitions, cancellation)
        token = current.set(device)
        try:
            return work(device)
        finally:
            current.reset(token)

    return world.run(replicas * partitions, as_device)


def on_own_device(world: World, replicas: int, partitions: int, work: Callable[[Device], T]) -> T:
    """For code that its caller runs as one device among several."""
    if world.ranks is None and replicas * partitions > 1:
        size = replicas * partitions
        raise Error(
            f"this function is the code of one device out of {size}, so it needs a process for each",
            hint=f"run it under `mpiexec -n {size}` with the channel mpi",
        )
    return on_devices(world, replicas, partitions, work)[0]
