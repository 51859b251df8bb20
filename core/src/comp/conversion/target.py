"""What a conversion may leave, and the error for the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from comp.errors import Error
from comp.ir import Op, UnrealizedCast

OpKind = str | type[Op]
"""A dialect's name, an op's full name, or a class of ops."""

_LISTED_OPS = 50


class ConversionTarget:
    """What may be left after a conversion. The most specific entry for an op decides.

    Legal ops are never rewritten. Ops that no entry names are rewritten where a pattern applies, and may stay
    unless the conversion is `full`. `name` completes the message "conversion to ... failed".
    """

    def __init__(
        self,
        name: str,
        *,
        legal: Iterable[OpKind] = (),
        illegal: Iterable[OpKind] = (),
        legal_if: Mapping[Any, Callable[[Any], bool]] | None = None,
        full: bool = False,
    ) -> None:
        self.name = name
        self.full = full
        self._rules: dict[Any, Any] = dict.fromkeys(legal, True) | dict.fromkeys(illegal, False) | dict(legal_if or {})
        self._by_class: dict[type[Op], Any] = {UnrealizedCast: True}

    def rule(self, cls: type[Op]) -> bool | Callable[[Any], bool] | None:
        if cls not in self._by_class:
            keys = (cls.op_name, *cls.__mro__, cls.dialect.name)
            self._by_class[cls] = next((self._rules[key] for key in keys if key in self._rules), None)
        return self._by_class[cls]

    def may_stay(self, op: Op) -> bool:
        rule = self.rule(type(op))
        if rule is None:
            return not self.full
        return rule if isinstance(rule, bool) else rule(op)


def refusal(message: str, ops: Sequence[Op], hint: str | None = None) -> Error:
    """One error for many ops that should be gone, each with its source line."""
    names = ", ".join(dict.fromkeys(op.op_name for op in ops))
    notes: list[Any] = [(op.loc, f"{op.op_name} is left") for op in ops[:_LISTED_OPS]]
    if len(ops) > _LISTED_OPS:
        notes.append((None, f"and {len(ops) - _LISTED_OPS} more"))
    return Error(f"{message}: {names}", ops[0].loc, notes=notes, hint=hint)
