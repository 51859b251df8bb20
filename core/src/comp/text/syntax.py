"""Turns a `syntax` string into a list of directives, each of which can read and write its part of an op."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from comp.ir import Op, Type, Value, codecs, f64
from comp.ir.fields import REQUIRED, SEGMENTS
from comp.text.formatting import format_attribute, format_number, format_symbol

if TYPE_CHECKING:
    from comp.text.parser import Parser
    from comp.text.printer import Printer

_PIECE = re.compile(r"(\s*)(\{\{|\}\}|(?:type|keyword|symbol)\(\$[\w$ ]+\)|\$?\w+|->|\S)")


class Spelling(NamedTuple):
    """How one attribute's Python value is read and written."""

    parse: Callable[[Parser], Any]
    print: Callable[[Any], str]


_WRAPPED = {"keyword": Spelling(lambda p: p.keyword(), str), "symbol": Spelling(lambda p: p.symbol(), format_symbol)}
_BARE = {
    codecs.I64.expected: Spelling(lambda p: p.integer(), str),
    codecs.F64.expected: Spelling(lambda p: _read_float(p), lambda value: format_number(value, f64)),
    codecs.I64_ARRAY.expected: Spelling(lambda p: p.integers(), lambda values: format_attribute(tuple(values))),
    codecs.FLAG.expected: Spelling(lambda p: True, lambda value: ""),
}


class _Parts:
    """What has been read of one op. `fields` and `types` go by field name."""

    __slots__ = ("attrs", "fields", "result_types", "types")

    def __init__(self) -> None:
        self.fields: dict[str, Sequence[Any]] = {}
        self.types: dict[str, Sequence[Type]] = {}
        self.attrs: dict[str, Any] = {}
        self.result_types: Sequence[Type] | None = None


class _Directive(NamedTuple):
    read: Callable[[Parser, _Parts], Any]
    write: Callable[[Any, Printer], str]
    literal: str = ""
    opening: str = ""  # What its text starts with, where that is known.
    is_set: Callable[[Any], bool] | None = None


class _Unspellable(Exception):
    """The op is not what its syntax presumes, so it needs the generic form."""


class Syntax:
    def __init__(self, cls: type[Op], text: str) -> None:
        self.cls = cls
        self.schema = cls.schema
        self.spelt = {SEGMENTS}
        if not re.search(r"\$attr(s|ibutes)\b", text):
            head, colon, tail = text.rpartition(": ")
            text = f"{head}$attrs {colon}{tail}" if colon and head.count("{{") == head.count("}}") else f"{text} $attrs"
        self.directives = self._sequence(iter(_PIECE.findall(text if text[0] == "(" else " " + text)))
        self.readers = [directive.read for _, directive in self.directives]

    def parse(self, p: Parser) -> Op:
        parts, schema = _Parts(), self.schema
        for read in self.readers:
            read(p, parts)
        fields, operands = parts.fields, self._operands(parts)
        if schema.segmented:
            parts.attrs[SEGMENTS] = tuple([len(fields.get(field.name, ())) for field in schema.operands])
        regions = [region for field in schema.regions for region in fields.get(field.name, ())]
        successors = [block for field in schema.successors for block in fields.get(field.name, ())]
        types = parts.result_types
        if types is None:
            if all(field.name in parts.types or field.varies for field in schema.results):
                types = [type for field in schema.results for type in parts.types.get(field.name, ())]
            else:
                types = self.cls.result_types(operands, parts.attrs)
        return self.cls(operands, types, parts.attrs, regions, successors)

    def print(self, op: Op, p: Printer) -> str | None:
        try:
            return _write(self.directives, op, p)
        except (_Unspellable, IndexError):
            return None

    def _operands(self, parts: _Parts) -> list[Value]:
        return [value for field in self.schema.operands for value in parts.fields.get(field.name, ())]

    def _sequence(self, pieces: Iterator[tuple[str, str]]) -> list[tuple[str, _Directive]]:
        """Directives with the space before each, up to the end of the group."""
        found = []
        for space, piece in pieces:
            if piece == "}}":
                break
            found.append((space, self._group(self._sequence(pieces)) if piece == "{{" else self._directive(piece)))
        return found

    def _directive(self, piece: str) -> _Directive:
        wrapper, _, inner = piece.rstrip(")").partition("($")
        if inner and wrapper == "type":
            return self._types([self.schema.fields[name] for name in re.findall(r"\w+", inner)])
        if inner:
            return self._attribute(self.schema.fields[inner], wrapper)
        if piece in ("$attrs", "$attributes"):
            keyword = piece == "$attributes"
            return _Directive(
                lambda p, parts: parts.attrs.update(p.attrs(self.cls, keyword)),
                lambda op, p: p.attrs(op, self.spelt, keyword)[1:],
            )
        if piece == "$signature":
            return _Directive(self._read_signature, lambda op, p: p.signature(op), opening="(")
        if piece == "$type":
            return _Directive(self._read_shared_type, _write_shared_type)
        if piece[0] != "$":
            return _Directive(lambda p, parts: p.expect(piece), lambda op, p: piece, piece)
        field = self.schema.fields[piece[1:]]
        return self._attribute(field) if field.group == "attrs" else _ssa_field(field)

    def _read_signature(self, p: Parser, parts: _Parts) -> None:
        parts.result_types = p.signature(self._operands(parts))

    def _read_shared_type(self, p: Parser, parts: _Parts) -> None:
        if p.peek("("):
            return self._read_signature(p, parts)
        type, operands = p.type(), self._operands(parts)
        p.check_types(operands, [type] * len(operands))
        parts.result_types = [type] * len(self.schema.results)

    def _types(self, fields: list[Any]) -> _Directive:
        first, is_shared = fields[0], len(fields) > 1

        def read(p: Parser, parts: _Parts) -> None:
            if is_shared or not first.varies:
                types = [p.type()]
            elif first.group == "operands":
                types = _counted_types(p, len(parts.fields.get(first.name, ())))
            else:
                types = p.types()
            for field in fields:
                if field.group == "operands":
                    values = parts.fields.get(field.name, ())
                    p.check_types(values, types * len(values) if is_shared else types)
                parts.types[field.name] = types

        def write(op: Op, p: Printer) -> str:
            values = [value for field in fields for value in _items(op, field)]
            if is_shared and len({value.type for value in values}) != 1:
                raise _Unspellable
            if first.group == "results" and not values:
                raise _Unspellable
            return p.types(values[:1] if is_shared else values)

        return _Directive(read, write, is_set=lambda op: bool(_items(op, first)))

    def _attribute(self, field: Any, wrapper: str = "") -> _Directive:
        key, codec = field.key, field.codec
        own = getattr(self.cls, "spellings", {}).get(field.name) or _WRAPPED.get(wrapper) or _BARE.get(codec.expected)
        self.spelt.add(key)

        def read(p: Parser, parts: _Parts) -> None:
            start, value = p.pos, own.parse(p) if own else p.decode(self.cls, {key: p.attribute()})[key]
            if wrapper == "keyword":
                try:
                    codec.decode(codec.encode(value))
                except (LookupError, ValueError):
                    p.pos = start
                    raise p.expected(codec.expected) from None
            parts.attrs[key] = value

        def write(op: Op, p: Printer) -> str:
            value = op.attrs.get(key, field.default)
            if value is REQUIRED or value is None:
                raise _Unspellable
            return own.print(value) if own else format_attribute(codec.encode(value))

        def is_set(op: Op) -> bool:
            value = op.attrs.get(key)
            return value is not None and (value is not False or codec is not codecs.FLAG)

        opening = "@" if wrapper == "symbol" or codec is codecs.SYMBOL else '"' if codec is codecs.STRING else ""
        return _Directive(read, write, opening="" if wrapper == "keyword" else opening, is_set=is_set)

    def _group(self, members: list[tuple[str, _Directive]]) -> _Directive:
        directives = [directive for _, directive in members]
        count = next(i for i, directive in enumerate(directives) if not directive.literal)
        literals, rest = [directive.literal for directive in directives[:count]], directives[count:]
        tests = [directive.is_set for directive in rest if directive.is_set]
        assert literals or rest[0].opening, f"a group of {self.cls.op_name} needs leading text"

        def read(p: Parser, parts: _Parts) -> None:
            start = p.pos
            is_led = p.accept_all(*literals)
            if is_led and p.peek(rest[0].opening):
                for directive in rest:
                    directive.read(p, parts)
            elif not (is_led and literals == [","] and p.peek(",")):  # MLIR may print an empty list as `, ,`.
                p.pos = start

        return _Directive(read, lambda op, p: _write(members, op, p) if any(test(op) for test in tests) else "")


def _ssa_field(field: Any) -> _Directive:
    """Operands, regions or successors."""
    method, opening = {"operands": ("operand", "%"), "regions": ("region", "{"), "successors": ("successor", "^")}[
        field.group
    ]
    name, writer = field.name, "value" if method == "operand" else method

    def read(p: Parser, parts: _Parts) -> None:
        if field.arity == "many" and method == "operand":
            parts.fields[name] = p.operands()
        elif not field.varies or p.peek(opening):
            one = getattr(p, method)
            parts.fields[name] = p.separated(one) if field.arity == "many" else (one(),)

    def write(op: Op, p: Printer) -> str:
        return ", ".join(map(getattr(p, writer), _items(op, field)))

    return _Directive(read, write, opening=opening, is_set=lambda op: bool(_items(op, field)))


def _counted_types(p: Parser, count: int) -> list[Type]:
    """A comma after the last belongs to what follows."""
    types = [p.type()] if count else []
    while len(types) < count:
        p.expect(",")
        types.append(p.type())
    return types


def _items(op: Op, field: Any) -> Sequence[Any]:
    found = getattr(op, field.name)
    return found if field.arity == "many" else () if found is None else (found,)


def _write(directives: list[tuple[str, _Directive]], op: Op, p: Printer) -> str:
    text = ""
    for space, directive in directives:
        if written := directive.write(op, p):
            text += written if written[0] in ", " else space + written
    return text


def _write_shared_type(op: Op, p: Printer) -> str:
    types = {value.type for value in (*op.operands, *op.results)}
    return str(types.pop()) if len(types) == 1 else p.signature(op)


def _read_float(p: Parser) -> float:
    """Hex digits give the bits, which is how infinities and NaNs are spelt."""
    start, value = p.pos, p.number()
    if p.text.startswith("0x", start):
        return float(memoryview((int(value) % (1 << 64)).to_bytes(8, "little")).cast("d")[0])
    return float(value)
