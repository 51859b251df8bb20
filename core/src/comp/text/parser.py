"""Reads ops, regions and the names of values."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from comp.ir import Block, Dialect, Location, Module, NoneType, Op, Region, Source, Type, Value, builtin
from comp.ir.collector import collector_paused
from comp.text.attribute_parser import AttributeParser, Dialects
from comp.text.formatting import format_attribute
from comp.text.forms import custom_form
from comp.text.origins import Origin
from comp.text.scanner import NAME, token

_USE = token(f"%{NAME}(?:#[0-9]{{1,9}})?")
_DEFINITION = token(f"%{NAME}")
_NEXT_USE = re.compile(r",\s*(?=%)")
_LABEL = token(rf"\^{NAME}")
_LOCATION_ALIAS = token(rf"loc\(#{NAME}\)")
_VALUE_NAMES = re.compile(f"(%{NAME}(?:#[0-9]+)?)")
_ONE_LINE_OP = re.compile(r"(%[^\n]{1,1000}+)\n\s*+(?=%)")
_UNTYPED = NoneType()

Argument = tuple[str, Type, int]
"""A block argument's name, type and place in the text."""


@dataclass(slots=True)
class _Scope:
    """The names of one region."""

    defined: list[str] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)
    missing_blocks: dict[str, int] = field(default_factory=dict)


class Parser(AttributeParser):
    """What an op's `parse` method works with. `AttributeParser` and `Scanner` have the smaller pieces."""

    def __init__(self, source: Source, registry: Dialects) -> None:
        super().__init__(source, registry)
        self.op_start = 0
        self._values: dict[str, Value] = {}
        self._forward: dict[str, tuple[Value, int]] = {}
        self._past_entry = False  # Only outside entry blocks can a value be read above its definition.
        self._scope = _Scope()
        self._current: type[Op] = Module
        self._unprefixed: Dialect = builtin
        self._classes: dict[str, type[Op]] = {}
        self._lines: dict[str, tuple[type[Op], list[Type], list[Type], dict[str, Any]]] = {}

    @property
    def loc(self) -> Location:
        """Where the op that is being read starts, for ops that its syntax only implies."""
        return Location(self.source, self.op_start)

    def operand(self) -> Value:
        start, name = self.pos, self.need(_USE, "a value such as %0")
        value = self._values.get(name) or self._values.get(name.removesuffix("#0"))
        if value is not None:
            return value
        if not self._past_entry:
            raise self.error(f"{name} is not defined", start)
        return self._forward.setdefault(name.removesuffix("#0"), (Value(_UNTYPED, Block(), 0), start))[0]

    def operands(self) -> list[Value]:
        """Any number, with commas between. A comma that no value follows is left."""
        if not self.peek("%"):
            return []
        values = [self.operand()]
        while comma := _NEXT_USE.match(self.text, self.pos):
            self.pos = comma.end()
            values.append(self.operand())
        return values

    def check_types(self, values: Sequence[Value], types: Sequence[Type]) -> None:
        """Refuse operands whose types are not those that the text gives them."""
        if len(values) != len(types):
            raise self.error(f"{len(values)} operands are given {len(types)} types", self.op_start)
        for value, type in zip(values, types, strict=True):
            if value.type is not type:
                if value.type is _UNTYPED and value.owner.parent_op is None:
                    value.type = type
                    continue
                name = next((name for name, known in self._values.items() if known is value), "a value")
                error = self.error(f"{name} is used as {type}, but it is {value.type}", self.op_start)
                if value.loc:
                    error.notes.append((value.loc, "it is defined here"))
                raise error

    def signature(self, operands: Sequence[Value]) -> Sequence[Type]:
        """Reads `(types) -> types`, checks the operands, and returns the result types."""
        inputs = self.delimited("(", self.type, ")")
        self.check_types(operands, inputs)
        self.expect("->")
        return self.result_types()

    def attrs(self, cls: type[Op], keyword: bool = False) -> dict[str, Any]:
        """The decoded attributes of `{...}`, or of `attributes {...}`, if that is next."""
        present = self.accept("attributes") if keyword else self.peek("{") and not self.peek("{-#")
        return self.decode(cls, self.dictionary()) if present else {}

    def decode(self, cls: type[Op], attributes: Mapping[str, Any]) -> dict[str, Any]:
        """Turn the attributes that the op declares into their Python values."""
        declared, attrs = cls.schema.attrs, dict(attributes)
        for key, value in attributes.items():
            if key in declared:
                try:
                    attrs[key] = declared[key].codec.decode(value)
                except ValueError:
                    expected, got = declared[key].codec.expected, format_attribute(value)[:80]
                    raise self.error(f"{cls.op_name} needs {expected} for '{key}', got {got}", self.op_start) from None
        return attrs

    def successor(self) -> Block:
        start, label, scope = self.pos, self.need(_LABEL, "a block such as ^bb1"), self._scope
        if label not in scope.blocks:
            scope.blocks[label], scope.missing_blocks[label] = Block(), start
        return scope.blocks[label]

    def argument(self, type: Type | None = None, keep_origin: bool = False) -> Argument:
        """`%name: type` for `region`, or only `%name` when the type is given. A `loc` is skipped, or kept."""
        start, name = self.pos, self.need(_DEFINITION, "an argument such as %x")
        if type is None:
            self.expect(":")
            type = self.type()
        if not keep_origin:
            self.origin()
        return name, type, start

    def origin(self) -> Origin | None:
        """`loc(...)`, if that is next."""
        if not self.text.startswith("loc(", self.pos):
            return None
        text = self.take(_LOCATION_ALIAS)
        if text is None:
            self.pos += len("loc")
            text = self.bracketed()
        return Origin(text, self.location_aliases)

    def region(self, arguments: Sequence[Argument] | None = None) -> Region:
        """`{...}`. `arguments` are the entry block's, when the op's syntax has already named them."""
        self.expect("{")
        self.descend()
        owner = self._current
        outer = self._scope, self._values, self._forward, self._past_entry, self._unprefixed, self.op_start
        self._scope = scope = _Scope()
        if owner.isolated:
            self._values, self._forward, self._past_entry = {}, {}, False
        if "function" in owner.traits:
            self._unprefixed = owner.dialect
        region = Region()
        if arguments or not (self.peek("^") or (self.peek("}") and arguments is None and not owner.symbol_table)):
            self._block(region.append(Block()), arguments or ())
        while self.peek("^"):
            self._past_entry |= bool(region.blocks)
            start, block = self.pos, self.successor()
            if block.region is not None:
                raise self.error("this block is defined twice", start)
            self._block(region.append(block), self._block_header())
        self.expect("}")
        self._leave_scope(owner.isolated or not outer[3])
        for name in scope.defined:
            del self._values[name]
        self._scope, self._values, self._forward, self._past_entry, self._unprefixed, self.op_start = outer
        self._current = owner
        self.depth -= 1
        return region

    def _leave_scope(self, is_last_chance: bool) -> None:
        for label, start in self._scope.missing_blocks.items():
            if self._scope.blocks[label].region is None:
                raise self.error(f"the block {label} is not defined", start)
        for name, (_, start) in self._forward.items() if is_last_chance else ():
            raise self.error(f"{name} is not defined", start)

    def _block_header(self) -> list[Argument]:
        arguments = self.delimited("(", self.argument, ")") if self.peek("(") else []
        self.expect(":")
        return arguments

    def _block(self, block: Block, arguments: Sequence[Argument]) -> None:
        for name, type, start in arguments:
            self._define(name, block.add_argument(type), start)
        while not self.text.startswith(("}", "^"), self.pos):
            block.insert(self._repeated_op())

    def _define(self, name: str, value: Value, start: int) -> None:
        if name in self._values:
            raise self.error(f"{name} is defined twice", start)
        self._values[name] = value
        self._scope.defined.append(name)
        if not name[1].isdigit() and "#" not in name:
            value.name = name[1:]
        if self._forward and name in self._forward:
            placeholder, used = self._forward.pop(name)
            if placeholder.type not in (value.type, _UNTYPED):
                raise self.error(f"{name} is used as {placeholder.type}, but it is {value.type}", used)
            placeholder.replace_uses(value)

    def _repeated_op(self) -> Op:
        """Most lines of an export differ from an earlier one in their names only. Those are not read again."""
        start, match = self.pos, _ONE_LINE_OP.match(self.text, self.pos)
        if match is None:
            return self._op()
        line, located, place = match[1].partition(" loc(#")
        pieces = _VALUE_NAMES.split(line)
        outline, values = "%".join(pieces[::2]), self._values
        operands: list[Any] = [values.get(name) for name in pieces[3::2]]
        if len(pieces) < 3 or None in operands or "#" in pieces[1] or (located and not place[:-1].isalnum()):
            return self._op()
        types, known = [operand.type for operand in operands], self._lines.get(outline)
        if known is not None and known[1] == types:
            loc = Location(self.source, start + len(pieces[1]) + len(" = "))
            if located:
                loc.origin = Origin("#" + place, self.location_aliases)
            op = known[0](operands, known[2], known[3].copy(), (), (), loc)
            self._define(pieces[1], op.results[0], start)
            self.pos = match.end()
            return op
        op = self._op()
        is_whole = self.pos == match.end() and len(op.results) == 1 and not op.regions and not op.successors
        if is_whole and list(op.operands) == operands and len(set(operands)) == len(operands) and "//" not in line:
            self._lines[outline] = type(op), types, [op.results[0].type], op.attrs
        return op

    def _op(self) -> Op:
        first = self.pos
        names = self.separated(self._result_name) if self.peek("%") else []
        if names:
            self.expect("=")
        start = self.op_start = self.pos
        if self.peek('"'):
            self._current = cls = self.op_class(self.string(), start)
            op = self._generic(cls)
        else:
            name = self.optional_keyword()
            if name is None:
                raise self.expected("an op")
            self._current = cls = self.op_class(name, start)
            form = custom_form(cls)
            if form is None:
                raise self.error(f"{cls.op_name} has no custom form", start, f'write it as "{cls.op_name}"(...) : ...')
            op = form.parse(self)
        op.loc = Location(self.source, start, self.origin())
        if names:
            self._define_results(op, names, first)
        return op

    def _result_name(self) -> tuple[str, int]:
        return self.need(_DEFINITION, "a name such as %0"), self.integer() if self.accept(":") else 1

    def _define_results(self, op: Op, names: list[tuple[str, int]], start: int) -> None:
        named = sum(count for _, count in names)
        if named != len(op.results) or any(count < 1 for _, count in names):
            raise self.error(f"{op.op_name} has {len(op.results)} results, but {named} are named", start)
        results = iter(op.results)
        for name, count in names:
            for position in range(count):
                self._define(f"{name}#{position}" if position else name, next(results), start)

    def op_class(self, name: str, start: int) -> type[Op]:
        """The op of this name, which stands at `start`."""
        if name in self._classes:
            return self._classes[name]
        prefix, dot, rest = name.partition(".")
        if not dot:
            if found := builtin.ops.get(name) or self._unprefixed.ops.get(name):
                return found
            raise self.error(f"unknown op '{name[:80]}'", start)
        dialect = builtin if prefix == builtin.name else self.registry.dialect(prefix)
        if dialect is None:
            raise self.error(f"unknown op '{name[:80]}'", start, f"no installed plugin has the dialect '{prefix[:80]}'")
        if rest not in dialect.ops:
            close = sorted(difflib.get_close_matches(rest[:80], dialect.ops, 2), key=lambda op: op[0] != rest[:1])
            raise self.error(
                f"unknown op '{name[:80]}'", start, f"did you mean {prefix}.{close[0]}?" if close else None
            )
        return self._classes.setdefault(name, dialect.ops[rest])

    def _generic(self, cls: type[Op]) -> Op:
        operands = self.delimited("(", self.operand, ")")
        successors = self.delimited("[", self.successor, "]") if self.peek("[") else ()
        attrs = {}
        if self.accept("<"):
            attrs = self.decode(cls, self.dictionary())
            self.expect(">")
        regions = self.delimited("(", self.region, ")") if self.peek("(") else ()
        attrs |= self.attrs(cls)
        self.expect(":")
        return cls(operands, self.signature(operands), attrs, regions, successors)

    def file(self) -> Module:
        """A module, or ops to be put into one, among aliases and resources."""
        module = Module.empty(loc=Location(self.source, self.pos))
        body = module.body.entry
        while self.pos < len(self.text):
            if self.peek("{-#"):
                self.metadata()
            elif not self.alias_definition():
                body.insert(self._op())
        self._leave_scope(True)
        return body.first.detach() if isinstance(body.first, Module) and body.first is body.last else module


def parse_module(text: str, registry: Dialects, filename: str = "<text>", first_line: int = 1) -> Module:
    """Read a whole file, without verifying it."""
    if "\r" in text:
        text = re.sub("\r(?!\n)", "\n", text)  # A lone carriage return ends a line too.
    with collector_paused():
        return Parser(Source(filename, text, first_line), registry).file()


def parse_type(text: str, registry: Dialects) -> Any:
    parser = Parser(Source("<type>", text), registry)
    return _whole(parser, parser.type())


def parse_attribute(text: str, registry: Dialects) -> Any:
    parser = Parser(Source("<attribute>", text), registry)
    return _whole(parser, parser.attribute())


def _whole(parser: Parser, value: Any) -> Any:
    if parser.pos < len(parser.text):
        raise parser.expected("nothing more")
    return value
