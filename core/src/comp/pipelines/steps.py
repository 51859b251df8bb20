"""An expanded pipeline: a flat list of passes with their options."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from comp.errors import Error, unknown
from comp.hooks import Option, PassSpec, resolve
from comp.pipelines.document import Node

if TYPE_CHECKING:
    from comp.registry import Registry

_ITEM = re.compile(r"(?:<[^<>]*>|[^,])+")  # of a list; commas in angle brackets belong to an attribute
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_EXPECTED = {bool: "true or false", int: "an integer", float: "a number"}
_PASS_ON_COMMAND_LINE = re.compile(r"\s*([^,{}\s]+)\s*(?:\{([^{}]*)\})?\s*(?:,|$)")


@dataclass(frozen=True, eq=False)
class Step:
    """One pass. `node` is where it was written, and `via` the nodes that included it, outermost first.

    `added_by` is the plugin or the file that put it into a point.
    """

    spec: PassSpec
    options: Mapping[str, Any]
    node: Node
    via: tuple[Node, ...] = ()
    added_by: str | None = None

    @classmethod
    def named(cls, name: Node, registry: Registry) -> Step:
        if name.expect(str, "the name of a pass") not in registry.passes:
            raise unknown("pass", name.value, registry.passes, name.loc)
        return cls(registry.passes[name.value], {}, name)

    @property
    def name(self) -> str:
        return self.spec.name

    @cached_property
    def function(self) -> Any:
        return resolve(self.spec.run)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        return {o.name.replace("-", "_"): self.options.get(o.name, o.default) for o in self.spec.options}

    def with_options(self, given: Node) -> Step:
        declared = {option.name: option for option in self.spec.options}
        options = dict(self.options)
        for name, node in (given.expect(dict, f"the options of '{self.name}'") if given.value else {}).items():
            if name not in declared:
                raise unknown("option", name, declared, (node.key or node).loc, f"the pass '{self.name}'")
            options[name] = _option_value(declared[name], node)
        return replace(self, options=options)

    def __str__(self) -> str:
        options = " ".join(f"{name}={spell_option(value)}" for name, value in self.options.items())
        return f"{self.name}{{{options}}}" if options else self.name


@dataclass(frozen=True, eq=False)
class Point:
    """Where a named point starts. It runs nothing, but lets an edit or a listing find a point that is empty."""

    node: Node
    via: tuple[Node, ...] = ()
    added_by: str | None = None

    @property
    def name(self) -> str:
        return self.node.value


Entry = Step | Point


def passes_of(entries: Iterable[Entry]) -> tuple[Step, ...]:
    return tuple(entry for entry in entries if isinstance(entry, Step))


@dataclass(frozen=True)
class Pipeline:
    """`reads`, `gives` and `takes` are as declared, or else those of the pipelines that it includes."""

    name: str
    description: str
    steps: tuple[Step, ...]
    reads: tuple[str, ...] = ()
    gives: str | None = None
    takes: tuple[str, ...] = ()
    includes: frozenset[str] = frozenset()  # at any depth
    entries: tuple[Entry, ...] = ()  # the steps, and the points between them


def spell_option(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _option_value(option: Option, node: Node) -> Any:
    kind, what = type(option.default), f"the option '{option.name}'"
    if kind is tuple:
        return tuple(part for name in node.names(what) for part in _ITEM.findall(name))
    text = node.expect(str, what)
    try:
        value: Any = _BOOLEANS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise node.error(f"{what} must be {_EXPECTED[kind]}, got '{text}'") from None
    if option.minimum is not None and value < option.minimum:
        raise node.error(f"{what} must be at least {option.minimum}, got {text}")
    return value


def parse_passes(text: str, registry: Registry) -> list[Step]:
    """The steps of `cse,canonicalize{max-iterations=4}`; spaces part several options."""
    steps, position = [], 0

    def node(value: Any, offset: int) -> Node:
        return Node(value, "--passes", text, offset)

    while position < len(text):
        match = _PASS_ON_COMMAND_LINE.match(text, position)
        if match is None:
            raise node("", position).error("expected a pass, as in cse,canonicalize{max-iterations=4}")
        options = {}
        for option in re.finditer(r"([^\s=]+)(?:=(\S*))?", match[2] or ""):
            options[option[1]] = node("true" if option[2] is None else option[2], match.start(2) + option.start())
        steps.append(Step.named(node(match[1], match.start(1)), registry).with_options(node(options, position)))
        position = match.end()
    return steps


def check_order(steps: Sequence[Step], complete: bool = False) -> None:
    """Refuse a pass that comes before one that it needs. Unless `complete`, an earlier pipeline may have run that."""
    first = {step.name: step for step in reversed(steps)}
    done: set[str] = set()
    for step in steps:
        for needed in step.spec.after:
            if needed not in done and (complete or needed in first):
                notes = [(first[needed].node.loc, f"'{needed}' runs later, here")] if needed in first else []
                lacking = "" if notes else ", which the pipeline lacks"
                raise Error(f"the pass '{step.name}' must run after '{needed}'{lacking}", step.node.loc, notes=notes)
        done.add(step.name)
