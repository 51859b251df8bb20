"""A table whose values are made when they are first asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any


class LazyDict(dict[Any, Any]):
    """Looking up a value that has been made costs what it does in any dict."""

    def __init__(self, has: Callable[[Any], bool], make: Callable[[Any], Any], keys: Callable[[], Iterable[Any]]):
        self._has, self._make, self._keys = has, make, keys

    def __missing__(self, key: Any) -> Any:
        if not self._has(key):
            raise KeyError(key)
        return self.setdefault(key, self._make(key))

    def __contains__(self, key: object) -> bool:
        return dict.__contains__(self, key) or self._has(key)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    get, keys, values, items = Mapping.get, Mapping.keys, Mapping.values, Mapping.items  # type: ignore[assignment]
