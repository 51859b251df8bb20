"""What a target makes: programs and their functions. The kernel only describes them, so a call has no frame of ours."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Protocol


@dataclass(frozen=True)
class ArraySpec:
    """An argument or a result, as its caller sees it."""

    shape: tuple[int | None, ...]  # None for a dynamic extent; a scalar has the shape ()
    dtype: Any  # a numpy.dtype
    name: str | None = None
    written: bool = False  # a memref, which the program may change in place


class Function(Protocol):
    """Arrays in; one NumPy array out, or a tuple of any other number of them."""

    @property
    def parameters(self) -> Sequence[ArraySpec]: ...

    def __call__(self, *arguments: Any) -> Any: ...


class Program(Protocol):
    """Compiled functions, by name. Iterating gives the names, and an unknown name is a `comp.Error`."""

    def __getitem__(self, name: str) -> Function: ...

    def __iter__(self) -> Iterator[str]: ...

    def save(self, path: str | PathLike[str]) -> None:
        """Write, atomically, a file that `comp.load` reads."""


@dataclass(frozen=True)
class CustomCall:
    """One custom call of a program, as its code sees it."""

    name: str
    config: Mapping[str, Any]  # as plain Python values
    results: Sequence[ArraySpec]


@dataclass(frozen=True)
class DispatchProfile:
    """One dispatch or custom call. The counts are totals for one call of the function."""

    name: str
    calls: int
    seconds: float
    flops: int
    bytes: int
    lines: tuple[str, ...]  # `file:line` of the ops that it came from


@dataclass(frozen=True)
class Profile:
    """Where one call's time and memory go, beside this machine's measured limits (0 where there is no measure)."""

    dispatches: Sequence[DispatchProfile]
    peak_bytes: int
    flops_per_second: float = 0.0
    bytes_per_second: float = 0.0
    host_seconds: float = 0.0  # between the dispatches: loops, memory, arguments and results

    @property
    def seconds(self) -> float:
        return self.host_seconds + sum(dispatch.seconds for dispatch in self.dispatches)


def as_tuple(results: Any) -> tuple[Any, ...]:
    """What a function returned, as a flat tuple of arrays."""
    if isinstance(results, tuple):
        return tuple(array for result in results for array in as_tuple(result))
    return () if results is None else (results,)
