"""Keeps replacing a value cheap when its user has thousands of operands, as a training step's `return` has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

WIDE = 64  # Up to so many operands, a new tuple costs less than putting it off.


class RenamedOperands(Sequence[Any]):
    """Stands for the tuple `before` with `old` replaced by `new`, until somebody reads it.

    `before` may be such a one too, so any number of replacements cost one pass over the operands.
    """

    __slots__ = ("_before", "_length", "_new", "_old", "_user")

    def __init__(self, user: Any, old: Any, new: Any) -> None:
        self._user, self._before, self._old, self._new = user, user.operands, old, new
        self._length = len(user.operands)

    def _settled(self) -> tuple[Any, ...]:
        if self._old is not None:
            final: dict[Any, Any] = {}
            link: Any = self
            while type(link) is RenamedOperands:
                if link._old is not None:
                    final[link._old] = final.get(link._new, link._new)
                link = link._before
            self._before, self._old = tuple(map(final.get, link, link)), None
            if self._user.operands is self:
                self._user.operands = self._before
        return self._before  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, position: Any) -> Any:
        return self._settled()[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._settled())

    def __eq__(self, other: object) -> bool:
        return self._settled() == other

    def __hash__(self) -> int:
        return hash(self._settled())

    def __add__(self, other: Any) -> Any:
        return self._settled() + other

    def __radd__(self, other: Any) -> Any:
        return other + self._settled()

    def __repr__(self) -> str:
        return repr(self._settled())
