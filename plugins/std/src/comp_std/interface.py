"""How callers outside the program see a function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from comp.ir import DenseArrayAttr, DictAttr, FunctionType, NumberAttr, Op
from comp.text import Parser, format_attribute

ATTRIBUTE = "func.interface"
IREE_ATTRIBUTE = "iree.reflection"
"""A dictionary that a program's text may have instead: the fields of `Interface`, with its `notes` among them."""


def _all_of(kind: type) -> Callable[[Any], bool]:
    return lambda items: isinstance(items, tuple) and all(isinstance(item, kind) for item in items)


_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "signature": ("a function type", lambda value: isinstance(value, FunctionType)),
    "names": ("a list of strings", _all_of(str)),
    "donated": ("a list of positions", _all_of(int)),
    "written": ("a list of positions", _all_of(int)),
    "updated": ("a list of positions", _all_of(int)),
    "result_names": ("a list of strings", _all_of(str)),
    "hidden": ("true or false", lambda value: isinstance(value, bool)),
    "notes": ("a dictionary of strings", lambda value: isinstance(value, dict) and _all_of(str)((*value.values(),))),
}


@dataclass(frozen=True)
class Interface:
    """`#func.interface<signature = (tensor<2xf32>) -> (), names = ["x"]>`. Positions count flattened arguments."""

    signature: FunctionType | None = None  # as it was before any lowering
    names: tuple[str, ...] = ()
    donated: tuple[int, ...] = ()  # the arguments that a call may overwrite
    written: tuple[int, ...] | None = None  # the memrefs that it stores to; None for all
    updated: tuple[int, ...] = ()  # The last results are not returned, but become these arguments' contents.
    hidden: bool = False  # Only custom calls can find it.
    notes: DictAttr = field(default_factory=DictAttr)  # text that the compiled function carries as its `reflection`
    result_names: tuple[str, ...] = ()  # "" for one without

    @classmethod
    def of(cls, function: Op) -> Interface:
        found = function.attrs.get(ATTRIBUTE, _PLAIN)
        if not isinstance(found, Interface):
            raise function.error(f"needs a #{ATTRIBUTE}<...> in '{ATTRIBUTE}'")
        if IREE_ATTRIBUTE not in function.attrs:
            return found
        if not isinstance(entries := function.attrs[IREE_ATTRIBUTE], dict):
            raise function.error(f"needs a dictionary in '{IREE_ATTRIBUTE}'")
        known = {key: _plain(entries[key]) for key in ("signature", "names", "donated", "written") if key in entries}
        if problem := _problem(known):
            raise function.error(f"has a faulty '{IREE_ATTRIBUTE}': {problem}")
        notes = {key: text for key, text in entries.items() if isinstance(text, str) and key != "hidden"}
        return replace(found, **known, hidden=found.hidden or "hidden" in entries, notes=DictAttr(found.notes, **notes))

    @classmethod
    def update(cls, function: Op, **changes: Any) -> None:
        replace(cls.of(function), **changes).stamp(function)

    def stamp(self, function: Op) -> None:
        function.attrs.pop(IREE_ATTRIBUTE, None)
        function.attrs[ATTRIBUTE] = self
        if self == _PLAIN:
            del function.attrs[ATTRIBUTE]

    @classmethod
    def parse(cls, p: Parser) -> Interface:
        def entry() -> tuple[str, Any]:
            start, key = p.pos, p.keyword(*_RULES)
            p.expect("=")
            if problem := _problem({key: (value := p.attribute())}):
                raise p.error(problem, start)
            return key, value

        return cls(**dict(p.delimited("<", entry, ">")))

    def __str__(self) -> str:
        given = [f.name for f in fields(self) if getattr(self, f.name) != getattr(_PLAIN, f.name)]
        return f"#{ATTRIBUTE}<{', '.join(f'{name} = {format_attribute(getattr(self, name))}' for name in given)}>"


_PLAIN = Interface()


def _problem(entries: Mapping[str, Any]) -> str | None:
    return next(
        (f"'{key}' must be {_RULES[key][0]}" for key, value in entries.items() if not _RULES[key][1](value)), None
    )


def _plain(value: Any) -> Any:
    """A list of integers, however it is spelt."""
    if isinstance(value, tuple):
        return tuple(item.value if isinstance(item, NumberAttr) else item for item in value)
    return value.values if isinstance(value, DenseArrayAttr) else value
