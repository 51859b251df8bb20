"""The container of MLIR bytecode, versions 0 to 6: its tables of strings, names and attributes, and the ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, IntFlag
from typing import Any, TypeVar

from comp.ir import Block, DictAttr, Location, Op, Region, Type, Value
from comp_stablehlo.formats.cursor import Cursor, Damaged
from comp_stablehlo.formats.specs import BYTECODE_MAGIC

T = TypeVar("T")

# The version that brought each change to the format.
DIALECT_VERSIONS, REGION_SECTIONS, USE_ORDERS, OPTIONAL_ARGUMENT_LOCATIONS, PROPERTIES, NEWEST = 1, 2, 3, 4, 5, 6


class Section(IntEnum):
    STRINGS = 0
    DIALECTS = 1
    ENTRIES = 2
    ENTRY_SIZES = 3
    OPS = 4
    PROPERTIES = 8


class Has(IntFlag):
    ATTRIBUTES = 1
    RESULTS = 2
    OPERANDS = 4
    SUCCESSORS = 8
    REGIONS = 16
    USE_ORDERS = 32
    PROPERTIES = 64


def item(table: Sequence[T], position: int, what: str) -> T:
    if position >= len(table):
        raise Damaged(f"it refers to {what} that it does not hold")
    return table[position]


class Entry(Cursor):
    """The bytes of one attribute or type, or of an op's properties, which may refer to others."""

    __slots__ = ("file",)

    def __init__(self, file: Bytecode, cursor: Cursor) -> None:
        super().__init__(cursor.data, cursor.position, cursor.end)
        self.file = file

    def string(self) -> str:
        return item(self.file.strings, self.varint(), "a string")

    def blob(self) -> memoryview:
        return self.part(self.varint()).rest()

    def integers(self) -> tuple[int, ...]:
        return self.many(self.signed)

    def attribute(self, kind: Any = object) -> Any:
        return self.file.attribute(self.varint(), kind)

    def optional_attribute(self) -> Any:
        position, present = self.flagged()
        return self.file.attribute(position) if present else None

    def type(self, kind: Any = Type) -> Any:
        return self.file.type(self.varint(), kind)


class Bytecode:
    """An opened file. A subclass knows the dialects: it decodes their entries, and names the class of each op."""

    def __init__(self, data: bytes) -> None:
        self._file = Cursor(data, len(BYTECODE_MAGIC), len(data))
        self.version = self._file.varint()
        self.producer = self._file.terminated()

    def decode(self, kind: str, dialect: str, entry: Entry, as_text: bool) -> Any:
        """The attribute or type in `entry`; `kind` says which."""
        raise NotImplementedError

    def create(self, name: str, properties: Entry | None, **parts: Any) -> Op:
        """The op with these arguments of its constructor."""
        raise NotImplementedError

    def hint(self, key: str, value: Any) -> Any:
        raise NotImplementedError

    def name_argument(self, argument: Value, location: Location) -> None:
        raise NotImplementedError

    def read_tables(self) -> None:
        self._sections: dict[int, Cursor] = {}
        while self._file.left:
            number, section = self._file.section()
            self._sections[number] = section
        if not self._sections.keys() >= set(range(Section.OPS + 1)):
            raise Damaged("it is cut short")
        self._read_strings(self._sections[Section.STRINGS])
        self._read_names(self._sections[Section.DIALECTS])
        self._read_entries(self._sections[Section.ENTRY_SIZES], self._sections[Section.ENTRIES])
        section = self._sections.get(Section.PROPERTIES, Cursor(b"", 0, 0))
        self._properties = section.many(lambda: section.part(section.varint())) if section.left else ()

    def _read_strings(self, section: Cursor) -> None:
        sizes = reversed(section.many(section.varint))
        self.strings = [bytes(section.part(size).rest()[:-1]).decode(errors="surrogateescape") for size in sizes]

    def _read_names(self, section: Cursor) -> None:
        def dialect() -> str:
            position, versioned = section.flagged() if self.version >= DIALECT_VERSIONS else (section.varint(), False)
            if versioned:
                section.section()
            return item(self.strings, position, "a string")

        self.dialects = section.many(dialect)
        if self.version >= OPTIONAL_ARGUMENT_LOCATIONS:
            section.varint()  # the number of names
        self.op_names: list[str] = []
        while section.left:
            prefix = item(self.dialects, section.varint(), "a dialect")
            for position in section.many(section.varint):
                name = item(self.strings, position >> (self.version >= PROPERTIES), "a string")
                self.op_names.append(f"{prefix}.{name}")

    def _read_entries(self, sizes: Cursor, data: Cursor) -> None:
        attributes = sizes.varint()
        sizes.varint()  # the number of types, which follow
        entries = []
        while sizes.left:
            dialect = item(self.dialects, sizes.varint(), "a dialect")
            entries += [(dialect, data.part(size), not custom) for size, custom in sizes.many(sizes.flagged)]
        self._entries: Mapping[str, list[Any]] = {"an attribute": entries[:attributes], "a type": entries[attributes:]}
        self._decoded: dict[tuple[str, int], Any] = {}

    def _entry(self, what: str, position: int, kind: Any) -> Any:
        key = what, position
        if key not in self._decoded:
            dialect, cursor, as_text = item(self._entries[what], position, what)
            self._decoded[key] = self.decode(what.split()[1], dialect, Entry(self, cursor), as_text)
        if not isinstance(self._decoded[key], kind):
            raise Damaged(f"it has {what} of the wrong kind")
        return self._decoded[key]

    def attribute(self, position: int, kind: Any = object) -> Any:
        return self._entry("an attribute", position, kind)

    def type(self, position: int, kind: Any = Type) -> Any:
        return self._entry("a type", position, kind)

    def read_ops(self) -> list[Op]:
        block = Block()
        self._read_block(Entry(self, self._sections[Section.OPS]), block, [], lambda value: None)
        return [op.detach() for op in block.ops]

    def _read_region(self, ir: Entry, region: Region, values: list[Value | None]) -> None:
        """Values are numbered from the nearest isolated region, and a region's own come before its nested ones'."""
        blocks = ir.varint()
        if blocks > 1:
            raise Damaged("it has a region of several blocks, which VHLO does not allow")
        if blocks:
            first, count = len(values), ir.varint()
            if count > ir.left:
                raise Damaged("a region has more values than bytes")
            values += [None] * count
            free = list(range(len(values) - 1, first - 1, -1))
            self._read_block(ir, region.append(Block()), values, lambda value: values.__setitem__(free.pop(), value))
            del values[first:]

    def _read_block(self, ir: Entry, block: Block, values: list[Value | None], define: Callable[[Value], None]) -> None:
        count, has_arguments = ir.flagged()
        if has_arguments:
            for _ in range(ir.varint()):
                type, located = ir.flagged() if self.version >= OPTIONAL_ARGUMENT_LOCATIONS else (ir.varint(), True)
                define(block.add_argument(self.type(type)))
                if located:
                    self.name_argument(block.args[-1], ir.attribute(Location))
            if self.version >= USE_ORDERS and ir.byte():
                _skip_use_orders(ir, len(block.args))
        for _ in range(count):
            self._read_op(ir, block, values, define)

    def _read_op(self, ir: Entry, block: Block, values: list[Value | None], define: Callable[[Value], None]) -> None:
        name, has, loc = item(self.op_names, ir.varint(), "an op"), ir.byte(), ir.attribute(Location)
        attrs = dict(ir.attribute(DictAttr)) if has & Has.ATTRIBUTES.value else {}
        properties = (
            Entry(self, item(self._properties, ir.varint(), "properties")) if has & Has.PROPERTIES.value else None
        )
        types = ir.many(ir.type) if has & Has.RESULTS.value else ()
        operands = [item(values, i, "a value") for i in ir.many(ir.varint)] if has & Has.OPERANDS.value else []
        if None in operands or has & Has.SUCCESSORS.value:
            raise Damaged(f"{name} reads a value before it is defined, or branches")
        if has & Has.USE_ORDERS.value:
            _skip_use_orders(ir, len(types))
        count, isolated = ir.flagged() if has & Has.REGIONS.value else (0, False)
        regions = ir.many(Region, count)
        op = self.create(name, properties, operands=operands, types=types, attrs=attrs, regions=regions, loc=loc)
        block.insert(op)
        for result in op.results:
            define(result)
        if regions and isolated:
            values = []
            ir = Entry(self, ir.section()[1]) if self.version >= REGION_SECTIONS else ir
        for region in regions:
            self._read_region(ir, region, values)


def _skip_use_orders(ir: Cursor, values: int) -> None:
    for _ in range(ir.varint() if values > 1 else 1):
        if values > 1:
            ir.varint()
        ir.many(ir.varint, ir.flagged()[0])
