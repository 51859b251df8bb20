"""The names of a library's files and symbols. A name from the model becomes an identifier that is safe in C and C++."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from comp.errors import Error

_FILE_NAME = re.compile(r"(?:lib)?(?P<name>.+?)\.(?P<kind>a|so(?:\.\d+)*)", re.DOTALL)
_LONGEST = 100  # characters of an identifier's part
_OWN_WORDS = ("tensor", "free", "error", "weights", "h")


def _word(text: str) -> str:
    return "_".join(re.findall("[A-Za-z0-9]+", text))[:_LONGEST].rstrip("_")


@dataclass(frozen=True)
class Names:
    library: Path
    header: Path
    prefix: str  # of every symbol
    is_static: bool

    @classmethod
    def of(cls, library: Path) -> Names:
        match = _FILE_NAME.fullmatch(library.name)
        if not match:
            raise Error(f"cannot tell what kind of library {library} is", hint="name it libNAME.so or libNAME.a")
        word = _word(match["name"])
        # The runtime's own symbols start with `comp_`.
        is_usable = word[:1].isalpha() and not f"{word}_".startswith("comp_")
        prefix = word if is_usable else f"model_{word}".rstrip("_")
        return cls(library, library.with_name(f"{match['name']}.h"), prefix, match["kind"] == "a")

    def symbols(self, functions: Iterable[str]) -> dict[str, str]:
        """A distinct symbol for each function. They differ in upper case too, which their macros use."""
        taken, symbols = set(_OWN_WORDS), dict.fromkeys(functions, "")
        for function in sorted(symbols, key=lambda name: _word(name) != name):  # A plain name keeps its spelling.
            word = base = _word(function) or "function"
            count = 1
            while word.lower() in taken:
                count += 1
                word = f"{base}_{count}"
            taken |= {f"{word}{suffix}".lower() for suffix in ("", "_arguments", "_results")}
            symbols[function] = f"{self.prefix}_{word}"
        return symbols
