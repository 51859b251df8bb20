"""A table in which equal expressions find each other, and which keeps none of them alive."""

from __future__ import annotations

import os
import threading
import weakref
from typing import Any

_LEAST_SWEPT = 1 << 15


class WeakTable:
    """A `WeakValueDictionary` runs Python code for each birth and death. This one drops its dead entries in bulk."""

    def __init__(self) -> None:
        self._references: dict[Any, weakref.ref[Any]] = {}
        self._sweep_at = _LEAST_SWEPT
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def get(self, key: Any) -> Any:
        reference = self._references.get(key)
        return reference and reference()

    def add(self, key: Any, value: Any) -> Any:
        """Returns the value that stays, which is another thread's if that was quicker."""
        with self._lock:
            if (found := self.get(key)) is not None:
                return found
            self._references[key] = weakref.ref(value)
            if len(self._references) > self._sweep_at:
                self._references = {key: each for key, each in self._references.items() if each() is not None}
                self._sweep_at = max(2 * len(self._references), _LEAST_SWEPT)
            return value
