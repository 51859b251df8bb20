"""The primitives of MLIR bytecode, read with bounds checks."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Damaged(Exception):
    """The bytes break the format. The message continues "the file is damaged: "."""


class Cursor:
    __slots__ = ("data", "end", "position")

    def __init__(self, data: bytes, position: int, end: int) -> None:
        self.data = data
        self.position = position
        self.end = end

    @property
    def left(self) -> int:
        return self.end - self.position

    def _advance(self, size: int) -> int:
        start = self.position
        if start + size > self.end:
            raise Damaged("it is cut short" if self.end == len(self.data) else "an entry runs past its end")
        self.position = start + size
        return start

    def part(self, size: int) -> Cursor:
        """The next `size` bytes, as a cursor of their own."""
        return Cursor(self.data, self._advance(size), self.position)

    def rest(self) -> memoryview:
        return memoryview(self.data)[self._advance(self.left) : self.end]

    def byte(self) -> int:
        return self.data[self._advance(1)]

    def varint(self) -> int:
        """The low zero bits of the first byte count the bytes that follow it."""
        first = self.data[self._advance(1)]
        if first & 1:
            return first >> 1
        extra = (first & -first).bit_length() - 1 if first else 8
        rest = int.from_bytes(self.data[self._advance(extra) : self.position], "little")
        return (rest << 8 | first) >> (extra + 1) if first else rest

    def signed(self) -> int:
        value = self.varint()
        return (value >> 1) ^ -(value & 1)

    def flagged(self) -> tuple[int, bool]:
        value = self.varint()
        return value >> 1, bool(value & 1)

    def many(self, read: Callable[[], T], count: int | None = None) -> tuple[T, ...]:
        """A counted list. Each item takes a byte at least, which bounds what a false count can cost."""
        count = self.varint() if count is None else count
        if count > self.left:
            self._advance(count)
        return tuple([read() for _ in range(count)])

    def terminated(self) -> str:
        end = self.data.find(b"\0", self.position, self.end)
        return bytes(self.part((self.end if end < 0 else end) + 1 - self.position).rest()[:-1]).decode(errors="replace")

    def section(self) -> tuple[int, Cursor]:
        header, size = self.byte(), self.varint()
        if header & 0x80:
            self._advance(-self.position % alignment if (alignment := self.varint()) else 0)
        return header & 0x7F, self.part(size)
