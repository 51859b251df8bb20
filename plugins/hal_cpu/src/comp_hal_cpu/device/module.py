"""The runtime module `cpu`: what a program's host code imports in order to run kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from comp.errors import Error
from comp_vm.native import Native

from . import launch
from .features import require
from .loader import Code


class Launch(NamedTuple):
    """A site, with what the compiler said of it."""

    site: launch.Site
    name: str
    config: Mapping[str, Any]


class Device:
    """One program's code, and the places that launch it."""

    def __init__(self) -> None:
        self.code: Code | None = None
        self.launches: list[Launch] = []

    def resolve(self, name: str, config: Mapping[str, Any]) -> Any:
        if name == "load":
            require(**config["requires"])
            self.code = Code(config["objects"])
            return lambda: None
        if self.code is None or name not in launch.FUNCTIONS:
            raise Error(f"the cpu device has no function {name!r}, or no code is loaded")
        kernel = self.code.kernel(config["kernel"]) if name == "dispatch" else 0
        site = launch.Site(kernel, config["offsets"], config.get("element_bytes", 0))
        self.launches.append(Launch(site, config.get("kernel", name), config))
        return Native(launch.FUNCTIONS[name], state=site.address, keep=(site, self.code))
