"""Fills in the schedule of one op, a field at a time. What is given already is kept, or refused if it is impossible."""

from __future__ import annotations

import json
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, Generic, TypeVar

from comp.ir import Op
from comp_affine.index import Expr
from comp_codegen.attributes import SCHEDULE, Schedule

Kind = TypeVar("Kind", bound=Schedule)
T = TypeVar("T")

ANY_COUNT = range(1 << 20)
"""Larger pieces would only ask for absurd amounts of scratch memory."""


class Choice(Generic[Kind]):
    def __init__(self, op: Op, kind: type[Kind]) -> None:
        written = op.attrs.get(SCHEDULE) or kind()
        if type(written) is not kind:
            raise op.error(f"needs a schedule of the kind #codegen.{kind.keyword}, got {written}")
        self.op, self.kind, self.given = op, kind, written.given
        self.chosen: dict[str, Any] = {}

    def cheapest(self, name: str, candidates: Sequence[T], cycles: Callable[[T], float]) -> T:
        """Of equally cheap candidates, the first."""
        if name not in self.given:
            self.chosen[name] = min(candidates, key=cycles)
            return self.chosen[name]  # type: ignore[no-any-return]
        return self.take(name, candidates[0], candidates)

    def take(self, name: str, default: T, possible: Container[Any], expected: str | None = None) -> T:
        value = self.chosen[name] = self.given.get(name, default)
        if name in self.given and value not in possible:
            raise self.refusal(name, f"it can be {expected or _spelt(possible)}")
        return value  # type: ignore[no-any-return]

    def refusal(self, name: str, reason: str) -> Exception:
        value = json.dumps(self.given.get(name, self.chosen.get(name)))
        return self.op.error(
            f"cannot be scheduled with {name} = {value}", hint=f"{reason}; leave it out to have it chosen"
        )

    def write(self, **facts: Any) -> Kind:
        for name in self.given.keys() - self.chosen.keys() - set(self.kind.facts):
            raise self.refusal(name, "it has no meaning here")
        schedule = self.op.attrs[SCHEDULE] = self.kind(**self.chosen, **facts)
        return schedule


class Such:
    """The values that pass a test."""

    def __init__(self, test: Callable[[Any], bool]) -> None:
        self._test = test

    def __contains__(self, value: object) -> bool:
        return self._test(value)


def shown(extents: Iterable[Expr]) -> tuple[int, ...]:
    return tuple([extent.high if not extent.terms or extent.high in ANY_COUNT else -1 for extent in extents])


def _spelt(possible: Any) -> str:
    if isinstance(possible, range) and len(possible) > 1:
        return f"from {possible[0]} to {possible[-1]}"
    return " or ".join(map(json.dumps, dict.fromkeys(possible)))
