"""Threads that run LLVM while Python goes on. They last only as long as there is work."""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

_SWITCH_SECONDS = 50e-6  # At Python's 5 ms, a worker would wait for the GIL for longer than LLVM runs.
_usual_intervals: list[float] = []


@contextmanager
def _quick_switching() -> Iterator[None]:
    _usual_intervals.append(_usual_intervals[0] if _usual_intervals else sys.getswitchinterval())
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        usual = _usual_intervals.pop()
        if not _usual_intervals:
            sys.setswitchinterval(usual)


class Workers:
    """Runs jobs in order on up to `count` threads, and on any thread that calls `help`."""

    def __init__(self, count: int) -> None:
        self._spare = count
        self._waiting: deque[tuple[Callable[[], bytes], Future[bytes]]] = deque()
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()

    def submit(self, job: Callable[[], bytes], *, is_last: bool = False) -> Future[bytes]:
        """The last job starts no thread, as its caller is about to help."""
        outcome: Future[bytes] = Future()
        with self._lock:
            self._waiting.append((job, outcome))
            if not self._spare or is_last:
                return outcome
            self._spare -= 1
        self._threads.append(threading.Thread(target=self._work, name="comp-llvm"))
        self._threads[-1].start()
        return outcome

    def help(self) -> None:
        """Work until every job is done and every thread has ended."""
        try:
            self._run_jobs(is_worker=False)
        finally:
            with self._lock:
                self._waiting.clear()
            for thread in self._threads:
                thread.join()

    def _work(self) -> None:
        with _quick_switching():
            self._run_jobs(is_worker=True)

    def _run_jobs(self, *, is_worker: bool) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._spare += is_worker
                    return
                job, outcome = self._waiting.popleft()
            try:
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)
