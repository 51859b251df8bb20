"""A library's constants, as one object file. Equal ones are stored once."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from comp_export.c_text import string

_ALIGNMENT = 64
_PIECE_BYTES = 1 << 30  # that the assembler reads at once

# Code reaches its data by 32-bit offsets, so constants of any size must lie beyond both. Linkers for x86-64 put a
# section of this name there, and others are told to by LINKER_SCRIPT.
_SECTION = ".lrodata"
LINKER_SCRIPT = f"SECTIONS {{ {_SECTION} ALIGN(CONSTANT(MAXPAGESIZE)) : {{ *({_SECTION}) }} }} INSERT AFTER .bss;"


class Weights:
    """Writes each constant to `file` as it is added."""

    def __init__(self, symbol: str, file: BinaryIO) -> None:
        self.symbol, self._file = symbol, file
        self._offsets: dict[bytes, int] = {}

    def add(self, array: np.ndarray) -> str:
        """The array's address, in C. A zero follows it, which ends a string."""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        digest = hashlib.sha256(data).digest()
        if digest not in self._offsets:
            self._offsets[digest] = self._file.tell()
            self._file.writelines([data, bytes(_ALIGNMENT - len(data) % _ALIGNMENT)])
        return f"{self.symbol} + {self._offsets[digest]}"

    def assembly(self) -> str:
        self._file.flush()
        size, path = self._file.tell(), string(bytes(Path(self._file.name)))
        lines = [f'.section {_SECTION}, "a"', f".balign {_ALIGNMENT}", f".globl {self.symbol}"]
        lines += [f".hidden {self.symbol}", f"{self.symbol}:", ".byte 0" * (not size)]
        lines += [f".incbin {path}, {at}, {min(_PIECE_BYTES, size - at)}" for at in range(0, size, _PIECE_BYTES)]
        return "\n".join([*lines, '.section .note.GNU-stack, "", %progbits\n'])
