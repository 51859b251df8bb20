"""The runtime module `cpu`: what a program's host code imports in order to run kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from comp.errors import Error
from comp_vm.native import Native

from . import launch
from .features import require
from .loader import Code


class Device:
    """One program's code, and the places that launch it."""

    def __init__(self) -> None:
        self.code: Code | None = None
        self.sites: dict[int, launch.Site] = {}  # by the identity of the import's config

    def resolve(self, name: str, config: Mapping[str, Any]) -> Any:
        if name == "load":
            require(**config["requires"])
            self.code = Code(config["objects"])
            return lambda: None
        if self.code is None or name not in launch.FUNCTIONS:
            raise Error(f"the cpu device has no function {name!r}, or no code is loaded")
        kernel = self.code.kernel(config["kernel"]) if name == "dispatch" else 0
        site = launch.Site(kernel, config["offsets"], config.get("element_bytes", 0))
        self.sites[id(config)] = site
        return Native(launch.FUNCTIONS[name], state=site.address, keep=(site, self.code))
