"""StableHLO's collectives as custom calls: each finds its group, and hands rows of data to the channel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from comp.errors import Error
from comp_hal.collectives.channel import Group, Reduction
from comp_hal.collectives.device import Device, current, on_own_device, open_world
from comp_hal.collectives.groups import process_groups
from comp_vm.custom_calls import Binder, CallSite


@dataclass(frozen=True)
class Collective:
    """One call on one device."""

    site: CallSite
    device: Device

    def groups(self, listed: tuple[Group, ...] | None) -> tuple[Group, ...]:
        return process_groups(self.site.config["strategy"], listed, self.device.replicas, self.device.partitions)

    @property
    def group_if_any(self) -> Group | None:
        groups = self.groups(self.site.config["groups"] or None)
        return next((group for group in groups if self.device.rank in group), None)

    @property
    def group(self) -> Group:
        if (group := self.group_if_any) is None:
            raise Error(f"process {self.device.rank} is in none of the collective's replica groups")
        return group

    @property
    def reduction(self) -> Reduction:
        config = self.site.config
        return Reduction(lambda a, b: self.device.call(self.site, config["combine"], (a, b))[0], config.get("kind"))

    def root(self, group: Group, roots: np.ndarray | None) -> int:
        root = 0 if roots is None else int(roots[self.site.config["root"]])
        if not 0 <= root < len(group):
            raise Error(f"the root {root} is not a member of a group of {len(group)}")
        return root


def _collective(operation: Callable[..., np.ndarray]) -> Binder:
    def bind(site: CallSite) -> Callable[..., np.ndarray]:
        world = open_world(site)
        partitions = site.config.get("partitions", 1)
        replicas = site.config.get("replicas") or max((world.ranks or 1) // partitions, 1)

        def run(*arrays: np.ndarray) -> np.ndarray:
            if device := current.get():
                return operation(Collective(site, device), *arrays)
            return on_own_device(world, replicas, partitions, lambda own: operation(Collective(site, own), *arrays))

        return run

    return Binder(bind)


def _split(array: np.ndarray, dim: int, count: int) -> np.ndarray:
    """Equal parts along `dim`, as rows."""
    shape = array.shape
    if shape[dim] % count:
        raise Error(f"cannot split an extent of {shape[dim]} among {count} processes")
    return np.ascontiguousarray(
        np.moveaxis(array.reshape(*shape[:dim], count, shape[dim] // count, *shape[dim + 1 :]), dim, 0)
    )


def _join(rows: np.ndarray, dim: int) -> np.ndarray:
    count, *shape = rows.shape
    shape[dim] *= count
    return np.moveaxis(rows, 0, dim).reshape(shape)


def _or_zeros(result: np.ndarray | None, like: np.ndarray) -> np.ndarray:
    return np.zeros_like(like) if result is None else result


@_collective
def replica_id(call: Collective) -> np.ndarray:
    return np.array(call.device.rank // call.device.partitions, np.uint32)


@_collective
def partition_id(call: Collective) -> np.ndarray:
    return np.array(call.device.rank % call.device.partitions, np.uint32)


@_collective
def all_gather(call: Collective, array: np.ndarray) -> np.ndarray:
    return _join(call.device.channel.all_gather(call.group, array), call.site.config["dim"])


@_collective
def all_reduce(call: Collective, array: np.ndarray) -> np.ndarray:
    return call.device.channel.all_reduce(call.group, array, call.reduction)


@_collective
def all_to_all(call: Collective, array: np.ndarray) -> np.ndarray:
    group, config = call.group, call.site.config
    return _join(call.device.channel.all_to_all(group, _split(array, config["split"], len(group))), config["concat"])


@_collective
def reduce_scatter(call: Collective, array: np.ndarray) -> np.ndarray:
    group = call.group
    return call.device.channel.reduce_scatter(group, _split(array, call.site.config["dim"], len(group)), call.reduction)


@_collective
def broadcast(call: Collective, array: np.ndarray, roots: np.ndarray | None = None) -> np.ndarray:
    if (group := call.group_if_any) is None:
        return np.zeros_like(array)
    return call.device.channel.broadcast(group, array, call.root(group, roots))


@_collective
def reduce(call: Collective, array: np.ndarray, roots: np.ndarray | None = None) -> np.ndarray:
    if (group := call.group_if_any) is None:
        return np.zeros_like(array)
    return _or_zeros(call.device.channel.reduce(group, array, call.reduction, call.root(group, roots)), array)


@_collective
def permute(call: Collective, array: np.ndarray) -> np.ndarray:
    return _or_zeros(call.device.channel.permute(call.groups(call.site.config["groups"]), array), array)
