"""A compiled program as plain data: what the encoder makes, a saved file holds and the interpreter loads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from comp.errors import Error
from comp.ir.location import Location, Source
from comp_vm.signature import Signature


class Routine(NamedTuple):
    """Its code runs up to the next `entry`. `arguments` and `results` have r for a ref, i for an integer."""

    name: str
    entry: int
    registers: int  # the arguments come first
    arguments: str
    results: str
    constants: tuple[tuple[int, int], ...]  # (register, value)


class Import(NamedTuple):
    """`module.function` of a runtime module or, if it has a signature, a custom call."""

    name: str
    config: dict[str, Any]
    arguments: str
    results: str
    first_use: int
    signature: Signature | None = None


class Global(NamedTuple):
    """A constant array, a callable for a routine, or else a variable that an initializer sets."""

    name: str
    value: np.ndarray | None = None
    routine: int | None = None


class Export(NamedTuple):
    name: str
    routine: int
    signature: Signature
    reflection: dict[str, str]


class SourceLine(NamedTuple):
    """Where in the source the instruction at `pc`, which can fail, came from.

    A program that was read from bytecode has no text. Then `line` is 0, and `file` is all of its author's location.
    """

    pc: int
    file: str
    line: int
    column: int
    text: str


@dataclass(frozen=True)
class Image:
    code: np.ndarray
    routines: tuple[Routine, ...]
    imports: tuple[Import, ...]
    globals: tuple[Global, ...]
    exports: tuple[Export, ...]
    initializers: tuple[int, ...]
    messages: tuple[str, ...]
    places: tuple[SourceLine, ...]
    metadata: dict[str, Any]
    fallbacks: tuple[Image, ...] = ()  # the same program for other machines, to try in turn if this one does not load

    @property
    def variants(self) -> tuple[Image, ...]:
        return self, *self.fallbacks

    @property
    def public(self) -> list[Export]:
        return [export for export in self.exports if "hidden" not in export.reflection]

    def extent(self, routine: int) -> tuple[int, int]:
        following = self.routines[routine + 1 : routine + 2]
        return self.routines[routine].entry, following[0].entry if following else len(self.code)

    def locate(self, pc: int, error: BaseException) -> BaseException:
        """Give an error of ours that has no location that of the instruction at `pc`."""
        if isinstance(error, Error) and not error.loc:
            for place in self.places:
                if place.pc == pc:
                    source = Source(place.file, place.text, place.line)
                    error.loc = Location(source, place.column - 1) if place.line else Location(origin=place.file)
        return error
