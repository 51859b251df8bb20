"""What a pass, a target or a loader is told about the job in hand."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from comp.errors import Error, unknown
from comp.hooks import CompileOptionSpec, resolve
from comp.moved import RELEASED_OPTIONS, RELEASED_SETTINGS

if TYPE_CHECKING:
    from comp.registry import Registry

DEFAULT_TARGET = "cpu"
_KEYWORDS = ("target", "pipeline", "target_pipeline", "pipelines", "params", "registry")
_EXPECTED = {bool: "True or False", int: "an integer", float: "a number", str: "text"}
_ACCEPTED: dict[type, type] = {bool: bool, int: Integral, float: Real, str: str}


@dataclass(frozen=True, init=False)
class Settings:
    """The user's choices. Each of the plugins' `options` is also an attribute, and a keyword of the constructor."""

    target: str | None
    params: Mapping[str, Any]  # NumPy arrays, by the name of the argument
    spare_params: bool  # `params` is a checkpoint, which may hold tensors that the program does not take
    options: Mapping[str, Any]

    def __init__(self, target: str | None = None, *released: Any, **keywords: Any) -> None:
        keywords |= zip(RELEASED_SETTINGS[: len(released)], released, strict=True)
        own = {
            "target": target,
            "params": keywords.pop("params", {}),
            "spare_params": keywords.pop("spare_params", False),
        }
        vars(self).update(own, options={**keywords.pop("options", {}), **keywords})

    def __getattr__(self, name: str) -> Any:
        for options in (vars(self).get("options", {}), RELEASED_OPTIONS):
            if name in options:
                return options[name]
        raise AttributeError(f"no installed plugin declares the compile option '{name}'")


@dataclass(frozen=True)
class Context:
    """The plugins and the settings of one compile or load."""

    registry: Registry
    settings: Settings = field(default_factory=Settings)
    # Where a pass leaves something for a later one, or for the target, that is not IR.
    notes: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        defaults = {name: spec.default for name, spec in self.registry.compile_options.items()}
        vars(self)["settings"] = replace(self.settings, options={**defaults, **self.settings.options})


def check_options(given: Mapping[str, Any], registry: Registry, loading: bool = False) -> dict[str, Any]:
    """The values to keep of the plugins' options, as a user gave them for a compile or a load."""
    specs = {name: spec for name, spec in registry.compile_options.items() if spec.at_load or not loading}
    ordered = sorted((spec for spec in specs.values() if spec.name in given), key=lambda spec: not spec.at_load)
    checked = {spec.name: _checked(spec, given[spec.name], registry) for spec in ordered}
    for name in given:
        if name in registry.compile_options and name not in specs:
            raise Error(f"the program is already compiled, so the option '{name}' cannot apply", hint="leave it out")
        if name not in specs and name not in RELEASED_OPTIONS:
            raise unknown("option", name, [*specs, *(() if loading else _KEYWORDS)])
    return checked


def _checked(spec: CompileOptionSpec, value: Any, registry: Registry) -> Any:
    if value is spec.default:
        return value
    if spec.merge and isinstance(value, (list, tuple)) and value:
        values = tuple(dict.fromkeys(_checked(replace(spec, merge=None), each, registry) for each in value))
        return values if len(values) > 1 else values[0]
    if spec.check:
        return resolve(spec.check)(value, registry)
    if not isinstance(value, _ACCEPTED[spec.kind]) or isinstance(value, bool) != (spec.kind is bool):
        raise Error(f"the option '{spec.name}' must be {_EXPECTED[spec.kind]}, got {value!r}")
    if spec.choices and value not in spec.choices:
        raise Error(f"the option '{spec.name}' must be one of {', '.join(map(str, spec.choices))}, got {value!r}")
    return spec.kind(value)
