"""Finds the plugins, and holds what they contribute."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import importlib_metadata
import pluggy

import comp.plugin
from comp import hooks
from comp.errors import Error, unknown
from comp.hooks import HOOK_VERSION, resolve

if TYPE_CHECKING:
    from comp.ir import Dialect
    from comp.pipelines import Catalog
    from comp.rewrite import PatternSet

KERNEL = "core"

# What each hook returns; `comp_passes` fills the table `passes`.
_KINDS: dict[str, tuple[str, type]] = {
    "dialects": ("dialect", hooks.DialectSpec),
    "formats": ("format", hooks.FormatSpec),
    "passes": ("pass", hooks.PassSpec),
    "patterns": ("patterns", hooks.PatternSpec),
    "pipelines": ("pipeline", Path),
    "targets": ("target", hooks.TargetSpec),
    "loaders": ("loader", hooks.LoaderSpec),
    "runtime_modules": ("runtime module", hooks.RuntimeModuleSpec),
    "custom_calls": ("custom call", hooks.CustomCallSpec),
    "channels": ("channel", hooks.ChannelSpec),
    "commands": ("command", hooks.CommandSpec),
}
_OWN_DISTRIBUTION = re.compile(r"^(Name: comp-compiler$|Requires-Dist: comp-core==)", re.MULTILINE)


@dataclass
class Plugin:
    """One plugin: its accepted specs by table, and whatever is wrong with it."""

    name: str
    version: str = ""
    module: Any = None  # None if it failed to load
    specs: dict[str, list[Any]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Registry:
    """The specs of a set of plugins, in tables by name. A broken plugin is noted and left out."""

    def __init__(self, plugins: Mapping[str, Any] | None = None) -> None:
        """The kernel, and the given plugin modules by name."""
        self.plugins: dict[str, Plugin] = {}
        self.dialects: dict[str, hooks.DialectSpec] = {}
        self.formats: dict[str, hooks.FormatSpec] = {}
        self.passes: dict[str, hooks.PassSpec] = {}
        self.targets: dict[str, hooks.TargetSpec] = {}
        self.loaders: dict[str, hooks.LoaderSpec] = {}
        self.runtime_modules: dict[str, hooks.RuntimeModuleSpec] = {}
        self.custom_calls: dict[str, hooks.CustomCallSpec] = {}
        self.channels: dict[str, hooks.ChannelSpec] = {}
        self.commands: dict[str, hooks.CommandSpec] = {}
        self._owners: dict[tuple[str, str], str] = {}
        self._loaded_dialects: dict[str, Dialect] = {}
        self._merged_patterns: dict[str, PatternSet] = {}
        self._manager = pluggy.PluginManager("comp")
        self._manager.add_hookspecs(hooks.Hooks)
        for name, module in {KERNEL: comp.plugin, **(plugins or {})}.items():
            self.add(name, module)

    @classmethod
    def load(cls, only: Iterable[str] | None = None) -> Registry:
        """All installed plugins, or `only` those named and what they require."""
        registry = cls()
        points = list(importlib_metadata.entry_points(group="comp"))
        origins = {dist: _origin(dist) for dist in {point.dist for point in points}}
        points.sort(key=lambda point: (origins[point.dist][0], point.name))
        wanted = None if only is None else _closure(only, points)
        for point in points:
            if wanted is None or point.name in wanted:
                registry._add(point.name, point.load, origins[point.dist][1])
        for plugin in registry.plugins.values():
            for needed in getattr(plugin.module, "REQUIRES", ()):
                if needed not in registry.plugins:
                    plugin.problems.append(f"requires the plugin '{needed}', which is not installed")
        return registry

    def add(self, name: str, module: Any) -> None:
        """Add a plugin that no entry point names: a module, or any object with hook implementations."""
        self._add(name, lambda: module, "")

    def _add(self, name: str, load: Callable[[], Any], version: str) -> None:
        if name in self.plugins:
            self.plugins[name].problems.append("is installed twice, and only the first is used")
            return
        plugin = self.plugins[name] = Plugin(name, version)
        try:
            module = load()
            declared = getattr(module, "HOOK_VERSION", 1)
            if declared != HOOK_VERSION:
                plugin.problems.append(f"is written for hook version {declared}, but this is version {HOOK_VERSION}")
                return
            contributed = self._call_hooks(name, module)
        except (Exception, SystemExit) as cause:  # A plugin's code can fail in any way.
            plugin.problems.append(f"failed to load: {type(cause).__name__}: {cause}")
            return
        plugin.module = module
        for table, specs in contributed.items():
            plugin.specs[table] = [spec for spec in specs if self._claim(plugin, table, spec)]
        self._merged_patterns.clear()
        vars(self).pop("catalog", None)

    def _call_hooks(self, name: str, module: Any) -> dict[str, list[Any]]:
        """One plugin at a time, so that a failure has an owner and no order of calls matters."""
        try:
            self._manager.register(module, name)
            contributed = {}
            for caller in self._manager.get_hookcallers(module) or ():
                table = caller.name.removeprefix("comp_")
                if table not in _KINDS:
                    raise TypeError(f"there is no hook {caller.name}")
                contributed[table] = [spec for specs in caller() for spec in specs]
                if not all(isinstance(spec, _KINDS[table][1]) for spec in contributed[table]):
                    raise TypeError(f"{caller.name} must return a list of {_KINDS[table][1].__name__}")
            return contributed
        finally:
            self._manager.unregister(name=name)

    def _claim(self, plugin: Plugin, table: str, spec: Any) -> bool:
        if table in ("patterns", "pipelines"):
            return True
        if (table, spec.name) in self._owners:
            owner = self._owners[table, spec.name]
            plugin.problems.append(f"claims the {_KINDS[table][0]} '{spec.name}', which the plugin '{owner}' has")
            return False
        self._owners[table, spec.name] = plugin.name
        getattr(self, table)[spec.name] = spec
        return True

    @property
    def problems(self) -> list[str]:
        return [f"the plugin '{name}' {text}" for name, plugin in self.plugins.items() for text in plugin.problems]

    @cached_property
    def catalog(self) -> Catalog:
        """The plugins' pipelines."""
        from comp.pipelines import Catalog

        known = self.problems
        catalog = Catalog.of_plugins(self)
        _warn(problem for problem in self.problems if problem not in known)
        return catalog

    def dialect(self, name: str) -> Dialect | None:
        if name not in self._loaded_dialects and name in self.dialects:
            self._loaded_dialects[name] = resolve(self.dialects[name].load)
        return self._loaded_dialects.get(name)

    def patterns(self, conversion: str) -> PatternSet:
        """Every plugin's patterns for a conversion, merged."""
        if conversion not in self._merged_patterns:
            from comp.rewrite import PatternSet

            specs = [spec for plugin in self.plugins.values() for spec in plugin.specs.get("patterns", ())]
            parts = [resolve(spec.load) for spec in specs if spec.conversion == conversion]
            self._merged_patterns[conversion] = PatternSet(*parts)
        return self._merged_patterns[conversion]

    def target(self, name: str) -> hooks.TargetSpec:
        if name in self.targets:
            return self.targets[name]
        if name in _HOME_OF_TARGET:
            others = f"; the targets here are {', '.join(self.targets)}" if self.targets else ""
            hint = f"install {_HOME_OF_TARGET[name]}, with the packages that it requires{others}"
            raise Error(f"the target '{name}' needs a plugin that is not installed or did not load", hint=hint)
        raise unknown("target", name, self.targets)

    def channel(self, name: str) -> hooks.ChannelSpec:
        if name not in self.channels:
            raise unknown("channel", name, self.channels)
        return self.channels[name]

    def join(self, channel: str | None) -> None:
        """Open a channel before anything else can fail: its other processes would wait for this one for ever."""
        if channel is not None:
            resolve(self.channel(channel).open)()

    def custom_call(self, name: str) -> Callable[..., Any]:
        """The code of a custom call as a Python function `(call, *arrays)`, whatever it is written in."""
        if name not in self.custom_calls:
            raise unknown("custom call", name, self.custom_calls)
        spec = self.custom_calls[name]
        if spec.native:
            from comp.program.native import python_form

            return python_form(resolve(spec.run))
        return resolve(spec.run)


# Only for the message when one of them is absent.
_HOME_OF_TARGET = {"cpu": "comp-hal-cpu", "vmla": "comp-vmla"}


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


def default_registry() -> Registry:
    """The installed plugins, loaded once. `COMP_PLUGINS=a,b` keeps only those and what they require."""
    return _load_once(os.environ.get("COMP_PLUGINS"))


@cache
def _load_once(only: str | None) -> Registry:
    registry = Registry.load(only.split(",") if only else None)
    _warn(registry.problems)
    return registry


def _warn(problems: Iterable[str]) -> None:
    for problem in problems:
        warnings.warn(problem, stacklevel=4)
