"""Threads that run LLVM while Python goes on. They end with their compilation, or soon after it is abandoned."""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

_SWITCH_SECONDS = 50e-6  # At Python's 5 ms, a worker would wait for the GIL for longer than LLVM runs.
_PATIENCE_SECONDS = 0.25
_usual_intervals: list[float] = []  # one entry for each running worker
_interval_lock = threading.Lock()


@contextmanager
def _quick_switching() -> Iterator[None]:
    with _interval_lock:
        _usual_intervals.append(_usual_intervals[0] if _usual_intervals else sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        with _interval_lock:
            usual = _usual_intervals.pop()
            if not _usual_intervals:
                sys.setswitchinterval(usual)


class Workers:
    """Runs jobs in order on up to `count` threads, and at the end on the caller's too."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._waiting: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._unfinished: deque[Future[Any]] = deque()
        self._threads: list[threading.Thread] = []

    def submit(self, job: Callable[[], Any], *, is_last: bool = False) -> Future[Any]:
        """The last job starts no thread, as its caller is about to `finish`."""
        outcome: Future[Any] = Future()
        self._waiting.put((job, outcome))
        self._unfinished.append(outcome)
        while self._unfinished and self._unfinished[0].done():
            self._unfinished.popleft()
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        if not is_last and len(self._threads) < min(self._count, len(self._unfinished)):
            self._threads.append(threading.Thread(target=self._work, name="comp-llvm"))
            self._threads[-1].start()
        return outcome

    def finish(self) -> None:
        """Return once every job is done and every thread has ended."""
        for _ in range(len(self._threads) + 1):
            self._waiting.put(None)
        try:
            self._run_jobs()
        except KeyboardInterrupt:
            for outcome in self._unfinished:
                outcome.cancel()
            raise
        finally:
            for thread in self._threads:
                thread.join()

    def _work(self) -> None:
        with _quick_switching(), suppress(Empty):
            self._run_jobs()

    def _run_jobs(self) -> None:
        while item := self._waiting.get(timeout=_PATIENCE_SECONDS):
            job, outcome = item
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(job())
                except Exception as error:
                    outcome.set_exception(error)
