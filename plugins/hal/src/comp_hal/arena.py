"""Hands out and takes back ranges of an arena, at compile time."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice

ALIGNMENT = 64
_TRIES = 8  # per size class, so that planning stays linear


class Arena:
    """Of the holes that fit about equally well, it picks the one freed last, which is likeliest to be in cache."""

    def __init__(self) -> None:
        self.size = 0
        self._holes: defaultdict[int, dict[int, int]] = defaultdict(dict)  # by size class: start to end, oldest first
        self._end_of: dict[int, int] = {}
        self._start_of: dict[int, int] = {}

    def allocate(self, size: int) -> int:
        size = _aligned(size)
        for size_class in range(size.bit_length(), self.size.bit_length() + 1):
            for start, end in islice(reversed(self._holes[size_class].items()), _TRIES):
                if end - start >= size:
                    self._remove(start)
                    if start + size < end:
                        self._add(start + size, end)
                    return start
        start = self._start_of.get(self.size, self.size)
        if start < self.size:
            self._remove(start)
        self.size = start + size
        return start

    def free(self, start: int, size: int) -> None:
        end = start + _aligned(size)
        if end in self._end_of:
            end = self._remove(end)
        if start in self._start_of:
            start = self._start_of[start]
            self._remove(start)
        self._add(start, end)

    def _add(self, start: int, end: int) -> None:
        self._holes[(end - start).bit_length()][start] = self._end_of[start] = end
        self._start_of[end] = start

    def _remove(self, start: int) -> int:
        end = self._end_of.pop(start)
        del self._start_of[end], self._holes[(end - start).bit_length()][start]
        return end


def _aligned(size: int) -> int:
    """Never zero, so that equal offsets mean the same buffer."""
    return max(size + -size % ALIGNMENT, ALIGNMENT)
