"""The custom calls behind `pure_callback`, `io_callback`, `debug.print` and `buffer_callback`."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from typing import Any

import numpy as np

from comp.errors import Error
from comp.ir.float_mode import ieee_mode
from comp.program import CustomCall
from comp_jax.calls.current import callbacks
from comp_vm.memory import empty


def callback(call: CustomCall, *arrays: np.ndarray) -> Sequence[np.ndarray]:
    """Arrays are copied both ways: the callback may keep them, and the program reuses its memory."""
    *earlier, last = _by_device(arrays, call.config["tilings"]) if "tilings" in call.config else [arrays]
    for shards in earlier:
        _invoke(call, *map(_frozen_copy, shards))
    return [np.array(result, order="C") for result in _invoke(call, *map(_frozen_copy, last))]


def _by_device(arrays: Sequence[np.ndarray], described: Sequence[Any]) -> list[Sequence[np.ndarray]]:
    """A partitioned callback is called with each device's shards, and gives no result."""
    from comp_hal.collectives.tiling import Tiling

    tilings = [Tiling(**fields) for fields in described]
    ranks = range(max((len(tiles) for tiling in tilings for tiles in tiling.tiles), default=1))
    return [[tiling.shard(array, rank) for tiling, array in zip(tilings, arrays, strict=True)] for rank in ranks]


def buffer_callback(call: CustomCall, *arrays: np.ndarray) -> Sequence[np.ndarray]:
    """The callback writes the results itself, and may keep nothing."""
    arguments, results = list(arrays), [empty(result.shape, result.dtype) for result in call.results]  # type: ignore[arg-type]
    for argument, result in call.config["aliases"]:
        results[result][...] = arrays[argument]
        arguments[argument] = np.broadcast_to(results[result], arrays[argument].shape)  # a read-only view
    _invoke(call, ExecutionContext(), *(array.view(Buffer) for array in (*arguments, *results)))
    return results


def _frozen_copy(array: np.ndarray) -> np.ndarray:
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def _invoke(call: CustomCall, *arguments: Any) -> Any:
    given, index = callbacks.get(), int(call.config["attributes"]["index"])
    if index >= len(given):
        raise Error("the program calls back into Python, so only the JAX function that it came from can run it")
    try:
        with ieee_mode():  # It restores the program's mode, whatever the callback does to it.
            return given[index](*arguments)
    except Exception as error:
        raise Error(f"a Python callback failed:\n{''.join(traceback.format_exception(error)).rstrip()}") from error


class Buffer(np.ndarray):
    """Has what `jax.experimental.buffer_callback.Buffer` has, which Python cannot make."""

    @property
    def writeable(self) -> bool:
        return self.flags.writeable


class ExecutionContext:
    """Likewise for `ExecutionContext`."""

    @property
    def stage(self) -> Any:
        from comp_jax import internals

        return internals.executing_stage()

    @property
    def stream(self) -> int:
        raise Error("a CPU has no stream")
