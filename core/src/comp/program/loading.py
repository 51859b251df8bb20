"""Opens saved programs. It imports nothing of the compiler."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from comp.context import Context, Settings
from comp.errors import Error
from comp.files import StrPath, reporting
from comp.hooks import LoaderSpec, resolve
from comp.program import Program
from comp.registry import Registry, default_registry


def load(path: StrPath, *, channel: str | None = None, registry: Registry | None = None) -> Program:
    """Open a file that `Program.save` wrote. It holds native code: trust it as you would a shared library."""
    if not isinstance(path, (str, PathLike)):
        raise Error(f"a saved program is loaded from a path, got {type(path).__name__}")
    return load_in(loading_context(channel, registry), path)


def loading_context(channel: str | None, registry: Registry | None = None) -> Context:
    registry = registry or default_registry()
    registry.join(channel)
    return Context(registry, Settings(channel=channel))


def load_in(context: Context, path: StrPath) -> Program:
    with reporting("read", path), Path(path).open("rb") as file:  # No input to protect: it may be saved where it was.
        loader = loader_for(file.read(64), context.registry.loaders.values())
    if loader is None:
        raise Error(f"{path} is not a saved program", hint="make one with `comp compile` or `program.save`")
    return resolve(loader.load)(Path(path), context)


def loader_for(head: bytes, loaders: Iterable[LoaderSpec]) -> LoaderSpec | None:
    return next((loader for loader in loaders if head.startswith(loader.magic)), None)
