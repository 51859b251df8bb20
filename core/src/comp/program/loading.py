"""Opens saved programs. It imports nothing of the compiler."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from comp.context import Context, Settings, check_options
from comp.errors import Error
from comp.files import StrPath, reporting
from comp.hooks import LoaderSpec, resolve
from comp.program import Program
from comp.registry import Registry, default_registry


def load(path: StrPath, *, registry: Registry | None = None, **options: Any) -> Program:
    """Open a file that `Program.save` wrote. It holds native code: trust it as you would a shared library.

    `options` are those of the plugins' compile options that also apply at load.
    """
    if not isinstance(path, (str, PathLike)):
        raise Error(f"a saved program is loaded from a path, got {type(path).__name__}")
    return load_in(loading_context(options, registry), path)


def loading_context(options: Mapping[str, Any], registry: Registry | None = None) -> Context:
    registry = registry or default_registry()
    return Context(registry, Settings(options=check_options(options, registry, loading=True)))


def loading_options(context: Context) -> dict[str, Any]:
    """What `loading_context` needs to load a program as `context` would."""
    specs, chosen = context.registry.compile_options.values(), context.settings.options
    return {spec.name: chosen[spec.name] for spec in specs if spec.at_load and chosen[spec.name] != spec.default}


def load_in(context: Context, path: StrPath) -> Program:
    with reporting("read", path), Path(path).open("rb") as file:  # No input to protect: it may be saved where it was.
        loader = loader_for(file.read(64), context.registry.loaders.values())
    if loader is None:
        raise Error(f"{path} is not a saved program", hint="make one with `comp compile` or `program.save`")
    return resolve(loader.load)(Path(path), context)


def loader_for(head: bytes, loaders: Iterable[LoaderSpec]) -> LoaderSpec | None:
    return next((loader for loader in loaders if head.startswith(loader.magic)), None)
