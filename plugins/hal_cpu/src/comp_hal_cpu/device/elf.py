"""Reads a relocatable ELF64 object: the sections to load, the symbols and the relocations."""

from __future__ import annotations

import struct
from typing import NamedTuple

_SYMTAB, _RELA, _NOBITS = 2, 4, 8
_ALLOC = 2
_LOCAL = 0
UNDEFINED = 0


class Section(NamedTuple):
    data: bytes
    alignment: int


class Symbol(NamedTuple):
    name: str
    section: int
    offset: int
    is_global: bool


class Relocation(NamedTuple):
    section: int
    offset: int
    kind: int
    symbol: int
    addend: int


class ObjectFile(NamedTuple):
    machine: int
    sections: dict[int, Section]
    symbols: list[Symbol]
    relocations: list[Relocation]


class _Header(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


def read_object(data: bytes) -> ObjectFile:
    machine, table, count, names_index = struct.unpack_from("<18xH20xQ12xHH", data)
    headers = [_Header(*fields) for fields in struct.iter_unpack("<IIQQQQIIQQ", data[table : table + 64 * count])]

    def contents(header: _Header) -> bytes:
        return bytes(header.size) if header.type == _NOBITS else data[header.offset : header.offset + header.size]

    def string(strings: int, offset: int) -> str:
        start = headers[strings].offset + offset
        return data[start : data.index(0, start)].decode()

    sections = {
        index: Section(contents(header), header.alignment or 1)
        for index, header in enumerate(headers)
        if header.flags & _ALLOC and string(names_index, header.name) != ".eh_frame"  # kernels never unwind
    }
    symbols = [
        Symbol(string(header.link, name), section, offset, info >> 4 != _LOCAL)
        for header in headers
        if header.type == _SYMTAB
        for name, info, section, offset in struct.iter_unpack("<IBxHQ8x", contents(header))
    ]
    relocations = [
        Relocation(header.info, *fields)
        for header in headers
        if header.type == _RELA and header.info in sections
        for fields in struct.iter_unpack("<QIIq", contents(header))
    ]
    return ObjectFile(machine, sections, symbols, relocations)
