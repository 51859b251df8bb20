"""Import paths of earlier releases. Each gives the very module that took its place."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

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


class MovedModules:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
