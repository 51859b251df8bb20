"""Where an op came from. Lines and columns are worked out only when somebody asks."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any


class Source:
    """A named text. `first_line` is the line of its file at which the text starts."""

    __slots__ = ("_line_starts", "first_line", "name", "text")

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line
        self._line_starts: list[int] | None = None

    def position(self, offset: int) -> tuple[int, int]:
        if self._line_starts is None:
            self._line_starts = [0, *(match.end() for match in re.finditer("\n", self.text))]
        line = bisect_right(self._line_starts, offset) - 1
        return line + self.first_line, offset - self._line_starts[line] + 1


class Location:
    """An offset into a source. It is false when nothing is known.

    `origin` is what the exporter wrote in `loc(...)`: any object whose `str` names the author's own line.
    `parts` holds the locations of all the ops that were fused into this one.
    """

    __slots__ = ("offset", "origin", "parts", "source")

    def __init__(self, source: Source | None = None, offset: int = 0, origin: Any = None) -> None:
        self.source = source
        self.offset = offset
        self.origin = origin
        self.parts: tuple[Location, ...] = ()

    @staticmethod
    def fuse(locations: Iterable[Location]) -> Location:
        """One location for several ops; it is shown as the first."""
        parts = tuple(dict.fromkeys(part for loc in locations for part in loc.parts or (loc,) if part))
        if len(parts) < 2:
            return parts[0] if parts else UNKNOWN
        fused = Location(parts[0].source, parts[0].offset, parts[0].origin)
        fused.parts = parts
        return fused

    @property
    def line(self) -> int:
        return self.source.position(self.offset)[0] if self.source else 0

    def __bool__(self) -> bool:
        return self.source is not None or self.origin is not None

    def __str__(self) -> str:
        if self.source is None:
            return "unknown" if self.origin is None else str(self.origin)
        line, column = self.source.position(self.offset)
        return f"{self.source.name}:{line}:{column}"


UNKNOWN = Location()
