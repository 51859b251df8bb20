"""Shows on a terminal how far a long compile is."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

QUIET_SECONDS = 0.5
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self.start = monotonic()
        self.on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.shown = False

    def show(self, activity: str, long: bool = False) -> None:
        """Say what starts now, if the compile has already taken a while or this is known to."""
        if self.on_terminal and (long or self.shown or monotonic() - self.start > QUIET_SECONDS):
            self.shown = True
            print(
                f"{_CLEAR_LINE}comp: {activity} ({monotonic() - self.start:.1f} s)", end="", file=sys.stderr, flush=True
            )


@contextmanager
def progress_line() -> Iterator[Progress]:
    progress = Progress()
    try:
        yield progress
    finally:
        if progress.shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
