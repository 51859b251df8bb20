"""The error for a name that is not known."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from comp.errors import Error

if TYPE_CHECKING:
    from comp.ir import Location

_LISTED = 12


def unknown(kind: str, name: str, known: Iterable[str], loc: Location | None = None, owner: str = "") -> Error:
    """Says `unknown pass 'cze'`, with the nearest known name or else a list of them."""
    from difflib import get_close_matches  # Kept out of start-up.

    choices = sorted(known)
    if nearest := get_close_matches(name[:200], choices, n=1):
        hint = f"did you mean '{nearest[0]}'?"
    elif choices:
        hint = f"choose from {', '.join(choices[:_LISTED])}{', ...' if len(choices) > _LISTED else ''}"
    else:
        hint = "there is none to choose from"
    return Error(f"unknown {kind} '{name}'{owner and ' of ' + owner}", loc, hint=hint)
