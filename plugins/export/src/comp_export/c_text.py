"""Values and users' text, written in C."""

from __future__ import annotations

import re
from collections.abc import Iterable


def utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def string(text: str | bytes) -> str:
    data = text if isinstance(text, bytes) else utf8(text)
    return '"' + re.sub(rb"[^\w .,:()\[\]@-]", lambda found: b"\\%03o" % found[0][0], data).decode() + '"'


def comment(text: str) -> str:
    """One line of ASCII that neither ends nor nests a comment, and holds no trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text.encode("unicode_escape").decode())


def braces(items: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def array(type: str, items: Iterable[object]) -> str:
    """An array without a name. C has no empty ones."""
    return f"({type}[]){braces(list(items) or ['0'])}"
