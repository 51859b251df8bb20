"""Pauses Python's garbage collector while IR is built, and frees erased ops without it."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_MANY_OBJECTS = 5000
_pauses: set[object] = set()  # those under way that found the collector on
erased_ops: ContextVar[list[Any] | None] = ContextVar("erased_ops", default=None)


@contextmanager
def collector_paused() -> Iterator[None]:
    """The IR is full of cycles and grows as it is built, so collections meanwhile would cost much and free little."""
    pause = object()
    try:
        if gc.isenabled():
            _pauses.add(pause)
            gc.disable()
        yield
    finally:
        if pause in _pauses:
            if gc.get_count()[0] > _MANY_OBJECTS:  # Left to itself, the collector would look at each survivor twice.
                gc.collect(1)
            gc.enable()
            _pauses.discard(pause)


@contextmanager
def freeing_erased_ops() -> Iterator[None]:
    """At its end, the ops that were erased meanwhile lose their results and regions.

    That breaks their cycles. They are freed at once, while still in cache, for a fraction of what a collection takes.
    """
    erased: list[Any] = []
    token = erased_ops.set(erased)
    try:
        yield
    finally:
        erased_ops.reset(token)
    while erased:
        op = erased.pop()
        if op.block is None:
            for region in op.regions:
                for block in region.blocks:
                    block.args, block.first, block.last, block.region = [], None, None, None
            op.results = op.regions = op.successors = ()
            op.prev = op.next = None


def _resume_in_child() -> None:
    """The thread that would have ended the pause does not exist in a forked child, or may never get that far."""
    if _pauses:
        _pauses.clear()
        gc.enable()


os.register_at_fork(after_in_child=_resume_in_child)
