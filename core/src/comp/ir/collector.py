"""Pauses Python's garbage collector while IR is built."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_pauses: set[object] = set()  # those under way that found the collector on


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
            gc.enable()
            _pauses.discard(pause)


def _resume_in_child() -> None:
    """The thread that would have ended the pause does not exist in a forked child, or may never get that far."""
    if _pauses:
        _pauses.clear()
        gc.enable()


os.register_at_fork(after_in_child=_resume_in_child)
