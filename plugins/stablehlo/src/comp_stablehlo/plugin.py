"""Joins what the subpackages declare, each in its own `specs.py` and `pipelines.yaml`."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

from comp.hooks import hookimpl

HOOK_VERSION = 1
REQUIRES = ("std", "shape")

_PACKAGE = Path(__file__).parent
_SPECS = sorted(_PACKAGE.glob("*/specs.py"))


def _declared(kind: str) -> list[Any]:
    modules = [import_module(f"comp_stablehlo.{path.parent.name}.specs") for path in _SPECS]
    return [spec for module in modules for spec in getattr(module, kind, ())]


@hookimpl
def comp_dialects() -> list[Any]:
    return _declared("DIALECTS")


@hookimpl
def comp_compile_options() -> list[Any]:
    return _declared("COMPILE_OPTIONS")


@hookimpl
def comp_formats() -> list[Any]:
    return _declared("FORMATS")


@hookimpl
def comp_passes() -> list[Any]:
    return _declared("PASSES")


@hookimpl
def comp_patterns() -> list[Any]:
    return _declared("PATTERNS")


@hookimpl
def comp_custom_calls() -> list[Any]:
    return _declared("CUSTOM_CALLS")


@hookimpl
def comp_commands() -> list[Any]:
    return _declared("COMMANDS")


@hookimpl
def comp_pipelines() -> list[Path]:
    return sorted([*_PACKAGE.glob("*.yaml"), *_PACKAGE.glob("*/*.yaml")])
