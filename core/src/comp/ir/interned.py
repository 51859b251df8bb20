"""Immutable values of which equal ones are the same object, so that `is` and hashing cost nothing."""

from __future__ import annotations

from typing import Any, ClassVar, Self


class Interned:
    """A subclass lists its fields, in order, in `__slots__`, and is built from hashable positional arguments."""

    __slots__: tuple[str, ...] = ()
    _instances: ClassVar[dict[tuple[Any, ...], Any]]
    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._instances = {}
        cls._fields += tuple(cls.__dict__.get("__slots__", ()))
        cls.__match_args__ = cls._fields  # type: ignore[misc, attr-defined]

    def __new__(cls, *fields: Any) -> Self:
        found: Self | None = cls._instances.get(fields)
        if found is None:
            found = object.__new__(cls)
            for name, value in zip(cls._fields, fields, strict=True):
                setattr(found, name, value)
            found = cls._instances.setdefault(fields, found)  # Another thread may have been quicker.
        return found

    def __repr__(self) -> str:
        return str(self) if type(self).__str__ is not object.__str__ else type(self).__name__
