"""The option `keep_wide`: weights that are stored wider than `quantize` says, by name."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from comp.errors import Error
from comp_quantize.plugin import KINDS


def checked(value: Any, registry: Any) -> tuple[str, ...]:
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, (list, tuple)) or not all(isinstance(entry, str) for entry in entries):
        raise Error(f"keep_wide must be a pattern or a list of patterns, got {value!r}")
    for entry in entries:
        if (kind := _split(entry)[1]) not in (None, *KINDS):
            raise Error(f"cannot keep weights as '{kind}'", hint=f"choose from {', '.join(KINDS)}, or leave it out")
    return tuple(entries)


def kinds_by_name(entries: Sequence[str], names: Collection[str]) -> dict[str, str | None]:
    """None is for the program's own type. Of the patterns that match a name, the last counts."""
    kinds: dict[str, str | None] = {}
    for pattern, kind in map(_split, entries):
        matching = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
        if not matching:
            nearest = difflib.get_close_matches(pattern, names, 3, 0)
            hint = f"the nearest are {', '.join(nearest)}" if names else "this program's weights have no names"
            raise Error(f"keep_wide: '{pattern}' names none of the weights that quantize would narrow", hint=hint)
        kinds |= dict.fromkeys(matching, kind)
    return kinds


def _split(entry: str) -> tuple[str, str | None]:
    pattern, found, kind = entry.rpartition("=")
    return (pattern, kind) if found else (entry, None)
