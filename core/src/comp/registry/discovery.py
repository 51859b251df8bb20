"""Finds the installed plugins, in an order that does not depend on how they were installed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import importlib_metadata

from comp.errors import unknown

KERNEL = "core"

_OWN_DISTRIBUTION = re.compile(r"^(Name: comp-compiler$|Requires-Dist: comp-core==)", re.MULTILINE)


class Candidate(NamedTuple):
    """A plugin that is yet to be imported. One that was added by hand has no version."""

    name: str
    load: Callable[[], Any]
    version: str

    @classmethod
    def of(cls, name: str, module: Any) -> Candidate:
        return cls(name, lambda: module, "")


def installed_plugins(only: Iterable[str] | None) -> list[Candidate]:
    """The project's own by name, then the others by name. `only` keeps those named, and what they require."""
    points = list(importlib_metadata.entry_points(group="comp"))
    origins = {dist: _origin(dist) for dist in {point.dist for point in points}}
    points.sort(key=lambda point: (origins[point.dist][0], point.name))
    wanted = None if only is None else _closure(only, points)
    return [Candidate(p.name, p.load, origins[p.dist][1]) for p in points if wanted is None or p.name in wanted]


def _origin(dist: Any) -> tuple[bool, str]:
    """Whether a distribution is a third party's, whose plugins claim their names last; and its version."""
    # `dist.metadata` would import the email package, which takes a sixth of a command's start-up.
    header = (dist.read_text("METADATA") or dist.read_text("PKG-INFO") or "").partition("\n\n")[0]
    version = re.search(r"^Version: (.*)", header, re.MULTILINE)
    return not _OWN_DISTRIBUTION.search(header), version[1] if version else "unknown"


def _closure(names: Iterable[str], points: Iterable[Any]) -> set[str]:
    by_name = {point.name: point for point in points}
    found, work = {KERNEL}, list(names)
    while work:
        if (name := work.pop()) not in found:
            if name not in by_name:
                raise unknown("plugin", name, by_name)
            found.add(name)
            work += getattr(by_name[name].load(), "REQUIRES", ())
    return found
