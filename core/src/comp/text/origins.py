"""What an exporter wrote in `loc(...)`. It is kept as text, and read only when it is shown."""

from __future__ import annotations

import re

_PART = re.compile(r'"((?:[^"\\]|\\.)*)"((?::[0-9]+){1,2})?|(#[\w$.-]+)')


class Origin:
    """`aliases` is shared by a whole file, which may define them after their uses."""

    __slots__ = ("aliases", "text")

    def __init__(self, text: str, aliases: dict[str, str]) -> None:
        self.text = text
        self.aliases = aliases

    @property
    def name(self) -> str | None:
        """The name in `loc("name")`, as it is spelt."""
        match = _PART.search(self.text)
        match = match and match[3] and _PART.search(self.aliases.get(match[3], "")) or match
        return match[1] if match and not match[2] else None

    def __str__(self) -> str:
        """The innermost line of the author's own program, or else the first name."""
        name, seen = None, set()
        work = _PART.findall(self.text)[::-1]
        while work:
            string, position, alias = work.pop()
            if position:
                return f"{string}{position}"
            if not alias:
                name = name or string
            elif alias not in seen:
                seen.add(alias)
                work += _PART.findall(self.aliases.get(alias, ""))[::-1]
        return name or "unknown"
