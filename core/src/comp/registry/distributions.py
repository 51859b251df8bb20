"""The entry points of the installed distributions, as packaging's specification has them stored.

`importlib.metadata` gives the same, but importing and asking it takes a third of the time to load a cached program.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_EGG = "EGG-INFO"
_SECTION = re.compile(r"^[ \t]*\[(.*)\][ \t]*$", re.MULTILINE)
_ENTRY = re.compile(r"^[ \t]*([^#=\s][^=\n]*?)[ \t]*=[ \t]*([^\[\n]*)", re.MULTILINE)


class EntryPoint(NamedTuple):
    name: str
    target: str  # `module`, or `module:attribute`
    header: str  # of its distribution's metadata


def entry_points(group: str) -> Iterator[EntryPoint]:
    """Of a distribution that is installed twice, the first on `sys.path` counts."""
    seen = set()
    for label, folder in _metadata_folders():
        project = re.sub(r"[_.]+", "_", label.rpartition(".")[0].partition("-")[0]).lower()
        if project not in seen:
            seen.add(project)
            parts = _SECTION.split(_text(folder / "entry_points.txt"))
            for body in [body for name, body in zip(parts[1::2], parts[2::2], strict=True) if name == group]:
                header = (_text(folder / "METADATA") or _text(folder / "PKG-INFO")).partition("\n\n")[0]
                yield from [EntryPoint(name, target.replace(" ", ""), header) for name, target in _ENTRY.findall(body)]


def _metadata_folders() -> Iterator[tuple[str, Any]]:
    """Each with the name that starts with its project's, which for an egg is the egg's."""
    for place in sys.path:
        with suppress(OSError):
            if os.path.isfile(place):
                import zipfile

                children: Any = zipfile.Path(place).iterdir() if zipfile.is_zipfile(place) else ()
            else:
                children = [Path(place, name) for name in os.listdir(place or ".") if name.lower().endswith("-info")]
            for child in children:
                if child.name.endswith((".dist-info", ".egg-info", _EGG)):
                    yield os.path.basename(place) if child.name == _EGG else child.name, child


def _text(file: Any) -> str:
    try:
        return str(file.read_text(encoding="utf-8", errors="replace"))
    except (OSError, KeyError):
        return ""
