"""What earlier releases spelt differently. Only here does the kernel name what is now a plugin's."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each import path gives the very module that took its place.
MOVED = {
    "comp.api": "comp.driver.api",
    "comp.cache": "comp.driver.cache",
    "comp.divergence": "comp.compare.divergence",
    "comp.inputs": "comp.files.arguments",
    "comp.job": "comp.driver.job",
    "comp.limits": "comp.pipelines.limits",
    "comp.loading": "comp.program.loading",
    "comp.manager": "comp.pipelines.manager",
    "comp.mismatch": "comp.compare.mismatch",
    "comp.names": "comp.errors",
    "comp.native": "comp.program.native",
    "comp.params": "comp.files.weights",
    "comp.progress": "comp.driver.progress",
    "comp.reader": "comp.files.sources",
}
MOVED_NAMES = {("comp.hooks", "ChannelSpec"): "comp_hal.collectives.specs"}

# The fields of `Settings` after `target`, in their order, and the defaults of those that are now plugins' options.
# These are accepted even where their plugin is absent.
RELEASED_SETTINGS = ("cpu", "shapes", "params", "donate", "channel", "spare_params")
RELEASED_OPTIONS = {"cpu": None, "shapes": None, "donate": False, "channel": None}


def moved_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module that has lost names."""

    def find(name: str) -> Any:
        if (module, name) not in MOVED_NAMES:
            raise AttributeError(f"module '{module}' has no attribute '{name}'")
        return getattr(import_module(MOVED_NAMES[module, name]), name)

    return find


class ReleasedRegistry:
    """The registry's view of the hook `comp_channels`, which is now the plugin hal's."""

    @property
    def channels(self: Any) -> Any:
        return self.specs(moved_names("comp.hooks")("ChannelSpec"))

    def channel(self, name: str) -> Any:
        return import_module("comp_hal.collectives.choice").channel_named(name, self)

    def join(self, channel: str | None) -> None:
        if channel is not None:
            import_module("comp_hal.collectives.choice").join(channel, self)


class MovedModules:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
