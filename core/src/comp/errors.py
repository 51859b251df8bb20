"""The error that bad input causes, and how it is shown."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from comp.ir.location import Location

_SHOWN_COLUMNS = 160  # A line of hex weights can be megabytes long.
_LISTED_NAMES = 12


class Error(Exception):
    """The base of every error that bad input can cause: where, what, and what to do next."""

    def __init__(
        self,
        message: str,
        loc: Location | None = None,
        *,
        notes: Iterable[tuple[Location | None, str]] = (),
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.loc = loc
        self.notes = list(notes)
        self.hint = hint

    def __str__(self) -> str:
        lines = [_headline(self.loc, "error", self.message), *_excerpt(self.loc)]
        lines += [_headline(loc, "note", text) for loc, text in self.notes]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)


def unknown(kind: str, name: str, known: Iterable[str], loc: Location | None = None, owner: str = "") -> Error:
    """Says `unknown pass 'cze'`, with the nearest known name or else a list of them."""
    from difflib import get_close_matches  # Kept out of start-up.

    choices = sorted(known)
    if nearest := get_close_matches(name[:200], choices, n=1):
        hint = f"did you mean '{nearest[0]}'?"
    elif choices:
        hint = f"choose from {', '.join(choices[:_LISTED_NAMES])}{', ...' if len(choices) > _LISTED_NAMES else ''}"
    else:
        hint = "there is none to choose from"
    return Error(f"unknown {kind} '{name}'{owner and ' of ' + owner}", loc, hint=hint)


def _headline(loc: Location | None, severity: str, text: str) -> str:
    return f"{loc}: {severity}: {text}" if loc else f"{severity}: {text}"


def _excerpt(loc: Location | None) -> list[str]:
    if not loc or loc.source is None:
        return []
    text, offset = loc.source.text, loc.offset
    start = max(text.rfind("\n", 0, offset) + 1, offset - _SHOWN_COLUMNS // 2)
    line = text[start : start + _SHOWN_COLUMNS].partition("\n")[0].rstrip().replace("\t", " ")
    return [line, " " * (offset - start) + "^"] if line else []
