"""Finds the installed plugins, in an order that does not depend on how they were installed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial, reduce
from importlib import import_module
from typing import Any, NamedTuple

from comp.errors import unknown
from comp.registry.distributions import entry_points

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
    points = sorted(entry_points("comp"), key=lambda point: (not _OWN_DISTRIBUTION.search(point.header), point.name))
    found = [Candidate(point.name, partial(_load, point.target), _version(point.header)) for point in points]
    wanted = None if only is None else _closure(only, found)
    return [candidate for candidate in found if wanted is None or candidate.name in wanted]


def _load(target: str) -> Any:
    module, _, attributes = target.partition(":")
    return reduce(getattr, filter(None, attributes.split(".")), import_module(module))


def _version(header: str) -> str:
    version = re.search(r"^Version: (.*)", header, re.MULTILINE)
    return version[1] if version else "unknown"


def _closure(names: Iterable[str], candidates: Iterable[Candidate]) -> set[str]:
    by_name = {candidate.name: candidate for candidate in candidates}
    found, work = {KERNEL}, list(names)
    while work:
        if (name := work.pop()) not in found:
            if name not in by_name:
                raise unknown("plugin", name, by_name)
            found.add(name)
            work += getattr(by_name[name].load(), "REQUIRES", ())
    return found
