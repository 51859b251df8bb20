"""Holds what the plugins contribute."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pluggy

import comp.plugin
from comp import hooks
from comp.errors import Error, unknown
from comp.hooks import HOOK_VERSION, resolve
from comp.moved import ReleasedRegistry
from comp.registry.discovery import KERNEL, Candidate, installed_plugins

if TYPE_CHECKING:
    from comp.ir import Dialect
    from comp.pipelines import Catalog
    from comp.rewrite import PatternSet

__all__ = ["KERNEL", "Plugin", "Registry", "default_registry"]

AnySpec = TypeVar("AnySpec")

# What each of the kernel's hooks returns; `comp_passes` fills the table `passes`.
_KINDS: dict[str, type] = {
    "dialects": hooks.DialectSpec,
    "formats": hooks.FormatSpec,
    "passes": hooks.PassSpec,
    "patterns": hooks.PatternSpec,
    "pipelines": Path,
    "targets": hooks.TargetSpec,
    "loaders": hooks.LoaderSpec,
    "runtime_modules": hooks.RuntimeModuleSpec,
    "custom_calls": hooks.CustomCallSpec,
    "compile_options": hooks.CompileOptionSpec,
    "commands": hooks.CommandSpec,
    "hooks": hooks.HookSpec,
}
_UNNAMED = ("patterns", "pipelines")


@dataclass
class Plugin:
    """One plugin: its accepted specs by table, and whatever is wrong with it."""

    name: str
    version: str = ""
    module: Any = None  # None if it failed to load
    specs: dict[str, list[Any]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as cause:  # A plugin's code can fail in any way.
            self.problems.append(f"failed to load: {type(cause).__name__}: {cause}")


class Registry(ReleasedRegistry):
    """The specs of a set of plugins, in tables by name. A broken plugin is noted and left out."""

    def __init__(self, plugins: Mapping[str, Any] | None = None) -> None:
        """The kernel, and the given plugin modules by name."""
        self.plugins: dict[str, Plugin] = {}
        self._kinds = dict(_KINDS)
        self._tables: dict[type, dict[str, Any]] = {kind: {} for kind in _KINDS.values()}
        self.dialects = self.specs(hooks.DialectSpec)
        self.formats = self.specs(hooks.FormatSpec)
        self.passes = self.specs(hooks.PassSpec)
        self.targets = self.specs(hooks.TargetSpec)
        self.loaders = self.specs(hooks.LoaderSpec)
        self.runtime_modules = self.specs(hooks.RuntimeModuleSpec)
        self.custom_calls = self.specs(hooks.CustomCallSpec)
        self.compile_options = self.specs(hooks.CompileOptionSpec)
        self.commands = self.specs(hooks.CommandSpec)
        self._owners: dict[tuple[str, str], str] = {}
        self._loaded_dialects: dict[str, Dialect] = {}
        self._merged_patterns: dict[str, PatternSet] = {}
        self._manager = pluggy.PluginManager("comp")
        self._manager.add_hookspecs(hooks.Hooks)
        self._add([Candidate.of(name, module) for name, module in {KERNEL: comp.plugin, **(plugins or {})}.items()])

    @classmethod
    def load(cls, only: Iterable[str] | None = None) -> Registry:
        """All installed plugins, or `only` those named and what they require."""
        registry = cls()
        registry._add(installed_plugins(only))
        for plugin in registry.plugins.values():
            for needed in getattr(plugin.module, "REQUIRES", ()):
                if needed not in registry.plugins:
                    plugin.problems.append(f"requires the plugin '{needed}', which is not installed")
        return registry

    def add(self, name: str, module: Any) -> None:
        """Add a plugin that no entry point names: a module, or any object with hook implementations."""
        self._add([Candidate.of(name, module)])

    def specs(self, kind: type[AnySpec]) -> dict[str, AnySpec]:
        """By name, all that the plugins gave for the hook that returns `kind`. The project's own come first."""
        return self._tables.get(kind, {})

    def _add(self, candidates: Iterable[Candidate]) -> None:
        """All hooks are declared before any is called, so a plugin may come before the one whose hook it implements."""
        loaded: list[tuple[Plugin, Any]] = []
        for name, load, version in candidates:
            if name in self.plugins:
                self.plugins[name].problems.append("is installed twice, and only the first is used")
                continue
            plugin = self.plugins[name] = Plugin(name, version)
            with plugin.guarded():
                module = load()
                if (declared := getattr(module, "HOOK_VERSION", 1)) != HOOK_VERSION:
                    plugin.problems.append(
                        f"is written for hook version {declared}, but this is version {HOOK_VERSION}"
                    )
                    continue
                if hasattr(module, "comp_hooks"):
                    self._accept(plugin, module, declarations=True)
                loaded.append((plugin, module))
        for plugin, module in loaded:
            with plugin.guarded():
                self._accept(plugin, module, declarations=False)
                plugin.module = module
        self._merged_patterns.clear()
        vars(self).pop("catalog", None)

    def _accept(self, plugin: Plugin, module: Any, declarations: bool) -> None:
        """One plugin at a time, so that a failure has an owner and no order of calls matters."""
        try:
            self._manager.register(module, plugin.name)
            callers = {c.name.removeprefix("comp_"): c for c in self._manager.get_hookcallers(module) or ()}
            given = {table: self._call(table, c) for table, c in callers.items() if (table == "hooks") == declarations}
        finally:
            self._manager.unregister(name=plugin.name)
        for table, specs in given.items():
            plugin.specs[table] = [spec for spec in specs if self._claim(plugin, table, spec)]

    def _call(self, table: str, caller: pluggy.HookCaller) -> list[Any]:
        if table not in self._kinds:
            if all(implementation.optionalhook for implementation in caller.get_hookimpls()):
                return []
            nearest = unknown("hook", caller.name, [f"comp_{known}" for known in self._kinds]).hint
            raise TypeError(f"there is no hook {caller.name}; {nearest}")
        specs = [spec for specs in caller() for spec in specs]
        if not all(isinstance(spec, self._kinds[table]) for spec in specs):
            raise TypeError(f"{caller.name} must return a list of {self._kinds[table].__name__}")
        return specs

    def _claim(self, plugin: Plugin, table: str, spec: Any) -> bool:
        if table in _UNNAMED:
            return True
        if (table, spec.name) in self._owners:
            kind = "pass" if table == "passes" else table.removesuffix("s").replace("_", " ")
            owner = self._owners[table, spec.name]
            plugin.problems.append(f"claims the {kind} '{spec.name}', which the plugin '{owner}' has")
            return False
        if table == "hooks":
            self._declare(spec)
        self._owners[table, spec.name] = plugin.name
        self._tables[self._kinds[table]][spec.name] = spec
        return True

    def _declare(self, hook: hooks.HookSpec) -> None:
        table = hook.name.removeprefix("comp_")
        if table == hook.name or not hook.name.isidentifier() or table in self._kinds:
            raise TypeError(f"a hook needs a new name that starts with comp_, got {hook.name}")
        if hook.returns in self._tables or "name" not in getattr(hook.returns, "__dataclass_fields__", ()):
            raise TypeError(f"{hook.name} must return a dataclass of its own, with a field `name`")
        self._kinds[table], self._tables[hook.returns] = hook.returns, {}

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
