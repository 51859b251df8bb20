"""Joins relocatable objects into one image of code and constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from comp.errors import Error

from .elf import UNDEFINED, ObjectFile, Symbol, read_object
from .relocations import ARCHITECTURES

_STUB_BYTES = 16  # a jump, then the address, which doubles as the symbol's slot


class Image:
    """The objects' sections end to end, and a stub for each symbol that needs one."""

    def __init__(self, objects: Sequence[bytes]) -> None:
        self._files = [read_object(data) for data in objects]
        self._bytes = bytearray()
        self._starts = [
            {index: self._append(*section) for index, section in file.sections.items()} for file in self._files
        ]
        self._stubs = [self._append_stubs(file) for file in self._files]
        self.offsets = {
            symbol.name: starts[symbol.section] + symbol.offset
            for file, starts in zip(self._files, self._starts, strict=True)
            for symbol in file.symbols
            if symbol.is_global and symbol.section in starts
        }

    def __len__(self) -> int:
        return len(self._bytes)

    def link(self, base: int, resolve: Callable[[str], int]) -> bytes:
        """The image as it must read at address `base`. `resolve` finds what no object defines."""

        def address(symbol: Symbol, starts: dict[int, int]) -> int:
            if symbol.section != UNDEFINED:
                return base + starts[symbol.section] + symbol.offset
            return base + self.offsets[symbol.name] if symbol.name in self.offsets else resolve(symbol.name)

        image = self._bytes.copy()
        for file, starts, stubs in zip(self._files, self._starts, self._stubs, strict=True):
            rules = ARCHITECTURES[file.machine].rules
            for index, stub in stubs.items():
                image[stub + 8 : stub + 16] = address(file.symbols[index], starts).to_bytes(8, "little")
            for section, offset, kind, index, addend in file.relocations:
                encode, through, size = rules[kind]
                if through and index in stubs:
                    target = base + stubs[index] + (8 if through == "slot" else 0)
                else:
                    target = address(file.symbols[index], starts)
                at = starts[section] + offset
                bits = int.from_bytes(image[at : at + size], "little") | encode(target + addend, base + at)
                image[at : at + size] = bits.to_bytes(size, "little")
        return bytes(image)

    def _append(self, data: bytes, alignment: int) -> int:
        self._bytes += bytes(-len(self._bytes) % alignment)
        start = len(self._bytes)
        self._bytes += data
        return start

    def _append_stubs(self, file: ObjectFile) -> dict[int, int]:
        architecture = ARCHITECTURES[file.machine]
        stubs: dict[int, int] = {}
        for relocation in file.relocations:
            rule = architecture.rules.get(relocation.kind)
            if rule is None:
                raise Error(f"the machine code has relocation type {relocation.kind}, which the loader does not know")
            is_far = rule.through == "stub" and file.symbols[relocation.symbol].section == UNDEFINED
            if (is_far or rule.through == "slot") and relocation.symbol not in stubs:
                stubs[relocation.symbol] = self._append(architecture.stub + bytes(8), _STUB_BYTES)
        return stubs
