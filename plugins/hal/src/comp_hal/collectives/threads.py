"""The default channel: each device is a thread, and a collective is a meeting of threads."""

from __future__ import annotations

import contextvars
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from comp.errors import Error
from comp_hal.collectives.channel import Channel, Group, Reduction
from comp_vm.memory import empty
from comp_vm.program import Cancellation

T = TypeVar("T")
Arrays = Sequence[np.ndarray]


class Threads:
    ranks: int | None = None

    def run(self, size: int, work: Callable[[Channel, Any], T]) -> list[T]:
        team = Team(size)
        if size == 1:
            return [work(ThreadChannel(team, 0), None)]
        results: dict[int, T] = {}

        def run_device(rank: int) -> None:
            try:
                results[rank] = work(ThreadChannel(team, rank), team.cancellation)
                team.leave()
            except BaseException as error:
                team.fail(error)

        threads = []
        try:
            for rank in range(size):
                inherit = contextvars.copy_context().run  # A custom call sees on a device what its caller has set.
                thread = threading.Thread(None, inherit, f"comp device {rank}", (run_device, rank), daemon=True)
                thread.start()
                threads.append(thread)
            for thread in threads:
                thread.join()
        except BaseException as error:  # Ctrl-C, or no more threads
            team.fail(Error(f"cannot start {size} threads: {error}") if isinstance(error, RuntimeError) else error)
            for thread in threads:
                thread.join()
        if team.failure:
            raise team.failure
        return [results[rank] for rank in range(size)]


class Team:
    """The threads of one launch. The first failure is kept, and stops all the others."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.cancellation = Cancellation()
        self.failure: BaseException | None = None
        self._changed = threading.Condition()
        self._running = size  # neither waiting nor finished
        self._arrived: dict[Group, dict[int, tuple[Any, np.ndarray]]] = {}
        self._ready: dict[int, Any] = {}

    def meet(
        self, rank: int, group: Group, what: Any, array: np.ndarray, finish: Callable[[Arrays], Sequence[Any]]
    ) -> Any:
        """The last to arrive works out every member's result, while the others wait and so keep their arrays valid."""
        with self._changed:
            arrived = self._arrived.setdefault(group, {})
            arrived[rank] = (what, array.dtype.name, array.shape), array
            if len(arrived) < len(group):
                self.leave()
                self._changed.wait_for(lambda: rank in self._ready or self.failure)
                if self.failure:
                    raise Error("another device failed")
                return self._ready.pop(rank)
            del self._arrived[group]
        for other in group:
            if arrived[other][0] != arrived[rank][0]:
                calls = (f"device {one} is in {_describe(*arrived[one][0])}" for one in sorted((rank, other)))
                raise Error(f"collectives do not match: {', but '.join(calls)}")
        results = dict(zip(group, finish([arrived[member][1] for member in group]), strict=True))
        own = results.pop(rank)
        with self._changed:
            self._ready |= results
            self._running += len(results)
            self._changed.notify_all()
        return own

    def leave(self) -> None:
        """A thread has finished, or starts to wait."""
        with self._changed:
            self._running -= 1
            if self._running == 0 and self._arrived:
                group, arrived = next(iter(self._arrived.items()))
                waiter, absent = min(arrived), min(set(group) - set(arrived))
                raise Error(
                    f"device {waiter} waits in {_describe(*arrived[waiter][0])}, which device {absent} never reaches"
                )

    def fail(self, error: BaseException) -> None:
        with self._changed:
            self.failure = self.failure or error
            self.cancellation.cancel()
            self._changed.notify_all()


def _describe(what: Any, dtype: str, shape: tuple[int, ...]) -> str:
    return f"{what} of {dtype}{list(shape)}"


def _stack(arrays: Arrays) -> np.ndarray:
    return np.stack(arrays, out=empty((len(arrays), *arrays[0].shape), arrays[0].dtype))


def _copy(array: np.ndarray) -> np.ndarray:
    return _stack([array]).reshape(array.shape)


def _rows(arrays: Arrays, row: int) -> Arrays:
    return [parts[row, ...] for parts in arrays]


class ThreadChannel:
    """Members may get the same array, which nobody writes. Reductions go in the group's order, so bits never vary."""

    def __init__(self, team: Team, rank: int) -> None:
        self.team, self.rank = team, rank

    def _meet(self, group: Group, what: str, array: np.ndarray, finish: Callable[[Arrays], Sequence[Any]]) -> Any:
        return self.team.meet(self.rank, group, what, array, finish)

    def all_gather(self, group: Group, array: np.ndarray) -> Any:
        return self._meet(group, "an all_gather", array, lambda arrays: [_stack(arrays)] * len(group))

    def all_to_all(self, group: Group, parts: np.ndarray) -> Any:
        return self._meet(group, "an all_to_all", parts, lambda all: [_stack(_rows(all, i)) for i in range(len(group))])

    def broadcast(self, group: Group, array: np.ndarray, root: int) -> Any:
        return self._meet(group, f"a broadcast from {root}", array, lambda arrays: [_copy(arrays[root])] * len(group))

    def all_reduce(self, group: Group, array: np.ndarray, reduction: Reduction) -> Any:
        what = f"an all_reduce ({reduction.kind or 'custom'})"
        return self._meet(group, what, array, lambda arrays: [functools.reduce(reduction.combine, arrays)] * len(group))

    def reduce(self, group: Group, array: np.ndarray, reduction: Reduction, root: int) -> Any:
        def finish(arrays: Arrays) -> list[np.ndarray | None]:
            return [functools.reduce(reduction.combine, arrays) if i == root else None for i in range(len(group))]

        return self._meet(group, f"a reduce to {root}", array, finish)

    def reduce_scatter(self, group: Group, parts: np.ndarray, reduction: Reduction) -> Any:
        def finish(arrays: Arrays) -> Arrays:
            return [functools.reduce(reduction.combine, _rows(arrays, i)) for i in range(len(group))]

        return self._meet(group, "a reduce_scatter", parts, finish)

    def permute(self, pairs: Sequence[Group], array: np.ndarray) -> Any:
        sources = {target: source for source, target in pairs}
        members = tuple(sorted({rank for pair in pairs for rank in pair}))

        def finish(arrays: Arrays) -> list[np.ndarray | None]:
            held = dict(zip(members, arrays, strict=True))
            return [_copy(held[sources[rank]]) if rank in sources else None for rank in members]

        return self._meet(members, "a collective_permute", array, finish) if self.rank in members else None
