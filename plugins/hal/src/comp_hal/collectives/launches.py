"""The custom calls that run functions of the program on every device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from comp.errors import Error
from comp_hal.collectives.device import Device, current, on_devices, on_own_device, open_world
from comp_hal.collectives.tiling import Tiling
from comp_vm.custom_calls import Binder, CallSite

Arrays = Sequence[np.ndarray]


@Binder
def launch(site: CallSite) -> Callable[..., Arrays]:
    """Global arrays in and out: each device gets its shards, and its results are put together."""
    world, config = open_world(site), site.config
    inputs, outputs = ([Tiling(**item) for item in config[key]] for key in ("inputs", "outputs"))

    def compute(device: Device, arrays: Arrays) -> Arrays:
        shards = [tiling.shard(array, device.rank) for tiling, array in zip(inputs, arrays, strict=True)]
        return device.call(site, config["function"], shards)

    def compute_and_gather(device: Device, arrays: Arrays) -> Arrays:
        group = next(group for group in config["groups"] if device.rank in group)
        return [
            shard
            if tiling.is_replicated
            else tiling.assemble(zip(group, device.channel.all_gather(group, shard), strict=True))
            for tiling, shard in zip(outputs, compute(device, arrays), strict=True)
        ]

    def run(*arrays: np.ndarray) -> Arrays:
        if device := current.get():  # It is nested: the devices are running already.
            if device.partitions != config["partitions"]:
                raise Error(
                    f"a computation for {config['partitions']} devices is nested in one for {device.partitions}"
                )
            return compute_and_gather(device, arrays)
        if world.ranks is not None:
            return on_own_device(world, 1, config["partitions"], lambda own: compute_and_gather(own, arrays))
        results = on_devices(world, 1, config["partitions"], lambda each: compute(each, arrays))
        return [tiling.assemble(enumerate(shards)) for tiling, *shards in zip(outputs, *results, strict=True)]

    return run


@Binder
def launch_local(site: CallSite) -> Callable[..., Arrays]:
    """One device's shards in and out: this process's, unless `on_threads` has started several."""
    world, function, partitions = open_world(site), site.config["function"], site.config["partitions"]

    def run(*shards: np.ndarray) -> Arrays:
        if device := current.get():
            return device.call(site, function, shards)
        return on_own_device(world, 1, partitions, lambda own: own.call(site, function, shards))

    return run


@Binder
def run_parallel(site: CallSite) -> Callable[..., Arrays]:
    """A function for each process. The arguments of all, in the order of their ranks, give the results of all."""
    world, config = open_world(site), site.config
    names = config["functions"]

    def run(*arrays: np.ndarray) -> Arrays:
        functions = [site.function(name) for name in names]
        starts = [0, *accumulate(len(function.parameters) for function in functions)]

        def compute(device: Device) -> Arrays:
            own = device.call(site, names[device.rank], arrays[starts[device.rank] : starts[device.rank + 1]])
            if world.ranks is None:
                return own
            everyone = tuple(range(len(names)))
            return [
                _share(
                    device, everyone, rank, own[position] if rank == device.rank else None, slot.dtype, len(slot.shape)
                )
                for rank, function in enumerate(functions)
                for position, slot in enumerate(function.results)
            ]

        return [
            array for part in on_devices(world, config["replicas"], config["partitions"], compute) for array in part
        ]

    return run


def _share(
    device: Device, group: tuple[int, ...], root: int, array: np.ndarray | None, dtype: np.dtype, rank: int
) -> np.ndarray:
    """Broadcast an array whose shape only its root knows."""
    shape = device.channel.broadcast(group, np.array([0] * rank if array is None else array.shape, np.int64), root)
    return device.channel.broadcast(group, np.empty(shape, dtype) if array is None else array, root)
