"""Where the ops of a formula go. It is ambient, so that a formula need not pass a builder around."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from comp.errors import Error
from comp.ir import Block, Builder, Value


@dataclass
class Scope:
    b: Builder
    dynamic_ones: bool
    recipes: list[tuple[Any, ...]] = field(default_factory=list)  # How each unknown of the extents is computed.
    unknowns: dict[tuple[Any, ...], int] = field(default_factory=dict)
    emitted: ChainMap[Hashable, Value] = field(default_factory=ChainMap)  # One map for each open block.
    bounds: ChainMap[int, Any] = field(default_factory=ChainMap)  # What is known there of each unknown.


_CURRENT: ContextVar[Scope] = ContextVar("scope")
current = _CURRENT.get


@contextmanager
def building(b: Builder, *, dynamic_ones: bool = True) -> Iterator[None]:
    """Inside, tensors emit through `b`, which may move forward meanwhile. They do not outlive it.

    With `dynamic_ones`, a dynamic extent that turns out to be 1 broadcasts, as in NumPy. Without, only a static 1 does.
    """
    token = _CURRENT.set(Scope(b, dynamic_ones))
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextmanager
def inside(block: Block) -> Iterator[Builder]:
    """Emit into the block of a nested region."""
    scope = current()
    outer = scope.b, scope.emitted, scope.bounds
    scope.b, scope.emitted, scope.bounds = scope.b.at(block), scope.emitted.new_child(), scope.bounds.new_child()
    try:
        yield scope.b
    finally:
        scope.b, scope.emitted, scope.bounds = outer


@contextmanager
def rehearsal() -> Iterator[None]:
    """What is built inside is thrown away. Its tensors still tell their shapes and element types."""
    block = Block()
    try:
        with inside(block):
            yield
    finally:
        for op in reversed(block.ops):
            op.erase()


def builder() -> Builder:
    """The builder in use. Set its `loc` to say where the next ops come from."""
    return current().b


def refuse(message: str, hint: str | None = None) -> Error:
    """An error at the builder's location."""
    return Error(message, builder().loc, hint=hint)
