"""JAX's serialised `Exported`: a flatbuffer that holds a portable artifact, and how its author called it."""

from __future__ import annotations

import json
import struct
from typing import TYPE_CHECKING, Any

from flatbuffers import number_types
from flatbuffers.table import Table

from comp.errors import Error
from comp.ir import DictAttr, Location, Module, symbols
from comp_stablehlo.formats import artifact
from comp_stablehlo.formats.specs import BYTECODE_MAGIC
from comp_std.interface import Interface

if TYPE_CHECKING:
    from comp.registry import Registry

# The positions of fields in the tables `Exported` and `PyTreeDef`.
IN_TREE, OUT_TREE, PLATFORMS, MODULE, KEPT_ARGUMENTS = 2, 4, 9, 13, 15
OUT_TYPES, UNIQUE_TYPES, OUT_TYPE_NUMBERS = 5, 19, 23
KIND, CHILDREN, KEYS, CUSTOM_NAME, CUSTOM_DATA = range(5)
DTYPE = 2  # in `AbstractValue`
KEY_DTYPES = {27: "threefry2x32", 28: "rbg", 29: "unsafe_rbg"}
TREE_KINDS = ("leaf", "none", "tuple", "list", "dict", "custom")


class Record:
    """A flatbuffer table, read by the positions of its fields."""

    def __init__(self, data: bytes, position: int) -> None:
        self.table = Table(data, position)

    def _offset(self, field: int) -> int:
        return int(self.table.Offset(4 + 2 * field))

    def _vector(self, field: int, item_size: int) -> range:
        if not (offset := self._offset(field)):
            return range(0)
        start = self.table.Vector(offset)
        end = start + item_size * self.table.VectorLen(offset)
        if end > len(self.table.Bytes):
            raise IndexError(end)
        return range(start, end, item_size)

    def byte(self, field: int) -> int:
        return int(self.table.GetSlot(4 + 2 * field, 0, number_types.Uint8Flags))

    def blob(self, field: int) -> bytes:
        span = self._vector(field, 1)
        return bytes(self.table.Bytes[span.start : span.stop])

    def integers(self, field: int, kind: Any) -> list[int]:
        return [self.table.Get(kind, position) for position in self._vector(field, kind.bytewidth)]

    def strings(self, field: int) -> list[str]:
        return [self.table.String(position).decode() for position in self._vector(field, 4)]

    def record(self, field: int) -> Record:
        return Record(self.table.Bytes, self.table.Indirect(self.table.Pos + self._offset(field)))

    def records(self, field: int) -> list[Record]:
        return [Record(self.table.Bytes, self.table.Indirect(position)) for position in self._vector(field, 4)]


def _tree(node: Record, seen: set[int]) -> list[Any]:
    """[kind, children, keys]; a node of a custom type also has its static data, in hex."""
    if node.table.Pos in seen:
        raise ValueError("a tree shares no nodes")
    seen.add(node.table.Pos)
    children, keys = [_tree(child, seen) for child in node.records(CHILDREN)], node.strings(KEYS)
    kind = TREE_KINDS[node.byte(KIND)]
    if kind == "custom" and node.blob(CUSTOM_NAME) == b"collections.OrderedDict":
        kind, keys = "ordered", [str(key) for key in json.loads(node.blob(CUSTOM_DATA))]
    if kind in ("dict", "ordered") and len(keys) != len(children):
        raise ValueError("a dictionary has a key per child")
    return [kind, children, keys, node.blob(CUSTOM_DATA).hex()] if kind == "custom" else [kind, children, keys]


def _result_generators(exported: Record) -> list[str | None]:
    """For each result that is a random key, the name of its generator."""
    unique = exported.records(UNIQUE_TYPES)
    types = [unique[number] for number in exported.integers(OUT_TYPE_NUMBERS, number_types.Uint32Flags)]
    return [KEY_DTYPES.get(type.byte(DTYPE)) for type in types or exported.records(OUT_TYPES)]


def read(data: bytes, registry: Registry, filename: str) -> Module:
    try:
        exported = Record(data, int.from_bytes(data[:4], "little"))
        bytecode = exported.blob(MODULE)
        call = {
            "arguments": _tree(exported.record(IN_TREE), set()),
            "results": _tree(exported.record(OUT_TREE), set()),
            "kept": exported.integers(KEPT_ARGUMENTS, number_types.Uint16Flags),
            "platforms": exported.strings(PLATFORMS),
            "generators": _result_generators(exported),
        }
        if not bytecode.startswith(BYTECODE_MAGIC):
            raise ValueError("it holds no module")
    except (struct.error, IndexError, TypeError, ValueError, RecursionError):
        message = "the file starts like a serialised jax.export.Exported, but is cut short or damaged"
        raise Error(message, Location(origin=filename)) from None
    module = artifact.read(bytecode, registry, filename)
    if main := symbols(module).get("main"):
        Interface(notes=DictAttr(call=json.dumps(call, separators=(",", ":")))).stamp(main)
    return module
