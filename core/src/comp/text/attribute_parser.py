"""Reads types and attributes, their aliases, and the resources at the end of a file."""

from __future__ import annotations

import math
import re
from typing import Any, Protocol

from comp.ir import (
    DTYPES,
    DYNAMIC,
    FLOAT_TYPES,
    UNIT,
    ComplexType,
    DenseArrayAttr,
    DenseAttr,
    Dialect,
    DictAttr,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    NoneType,
    NumberAttr,
    OpaqueAttr,
    ShapedType,
    Source,
    SymbolRef,
    TensorType,
    TupleType,
    Type,
    UnrankedTensorType,
    VectorType,
    f64,
    i1,
    i64,
    index,
)
from comp.text import dense
from comp.text.limits import MAX_ALIAS_GROWTH, MAX_ELEMENTS, MAX_RANK
from comp.text.scanner import BLANK, NAME, WORD, Scanner, token

_PLAIN_TYPE = token(r"\w++<[\w?*]*+(?:<\w++>)?>|\w++(?!\s*<)")
_INTEGER_TYPE = re.compile(r"([su]?)i([1-9][0-9]{0,3})")
_EXTENT = token(r"(?:[0-9]{1,30}|\?)\s*x")
_UNRANKED = token(r"\*\s*x")
_SCALAR = token(r"[-+\w.]+")
_SIGILED = token(f"[#!]{NAME}")
_ALIAS_DEFINITION = re.compile(f"([#!]{NAME}){BLANK}={BLANK}")
_INNER_NAME = token(rf"<\s*{WORD}")
_RESOURCE_NAME = token(NAME)
_NAMED_TYPES = {**FLOAT_TYPES, "tf32": FloatType("tf32", 19), "index": index, "none": NoneType()}
_SHAPED_TYPES = {kind.keyword: kind for kind in (TensorType, MemRefType, VectorType)}
_CONSTANTS = {"true": True, "false": False, "unit": UNIT}
_UNREAD_ATTRIBUTES = ("affine_map", "affine_set", "strided", "loc")


class Dialects(Protocol):
    def dialect(self, name: str) -> Dialect | None: ...


class AttributeParser(Scanner):
    def __init__(self, source: Source, registry: Dialects) -> None:
        super().__init__(source)
        self.registry = registry
        self.location_aliases: dict[str, str] = {}
        self._types: dict[str | None, Type] = {}
        self._aliases: dict[str, tuple[Any, int, int]] = {}  # The value, its length written out, and its depth.
        self._alias_growth = 0
        self._resources: dict[str, tuple[int, int]] | None = None
        self._resource_values: dict[tuple[str, Type], DenseAttr] = {}

    def type(self) -> Any:
        start = self.pos
        spelling = self.take(_PLAIN_TYPE)
        found = self._types.get(spelling)
        if found is None:
            self.pos = start
            self.descend()
            found = self._new_type()
            self.depth -= 1
            if spelling:
                self._types[spelling] = found
        return found

    def types(self) -> list[Any]:
        """One or more, with commas between."""
        return self.separated(self.type)

    def result_types(self) -> list[Any]:
        """One type, or any number in parentheses."""
        return self.delimited("(", self.type, ")") if self.peek("(") else [self.type()]

    def function_type(self) -> FunctionType:
        inputs = self.delimited("(", self.type, ")")
        self.expect("->")
        return FunctionType(inputs, self.result_types())

    def _new_type(self) -> Any:
        if self.peek("("):
            return self.function_type()
        if self.peek("!"):
            return self._dialect_item()
        start, word = self.pos, self.optional_keyword() or ""
        if word in _SHAPED_TYPES:
            return self.shaped_type(_SHAPED_TYPES[word], start)
        if word in _NAMED_TYPES:
            return _NAMED_TYPES[word]
        if match := _INTEGER_TYPE.fullmatch(word):
            return IntegerType(int(match[2]), match[1])
        if word == "tuple":
            return TupleType(self.delimited("<", self.type, ">"))
        if word == "complex":
            self.expect("<")
            part = self.type()
            self.expect(">")
            if not isinstance(part, FloatType):
                raise self.error(f"the parts of a complex number must be floats, not {part}", start)
            return ComplexType(part)
        self.pos = start
        raise self.expected("a type")

    def shaped_type(self, kind: Any, start: int) -> Any:
        """`<2x?xf32>`, for a type whose keyword stands at `start`."""
        self.expect("<")
        unranked = kind is TensorType and self.take(_UNRANKED)
        shape = []
        while not unranked and (extent := self.take(_EXTENT)):
            shape.append(DYNAMIC if extent[0] == "?" else int(extent[:-1]))
            if len(shape) > MAX_RANK:
                raise self.error(f"this type has more than {MAX_RANK} dimensions", start)
        if math.prod(extent for extent in shape if extent > 0) > MAX_ELEMENTS:
            raise self.error(f"this type has more than {MAX_ELEMENTS:,} elements", start)
        element = self.type()
        if isinstance(element, (TensorType, UnrankedTensorType, MemRefType, TupleType, FunctionType, NoneType)):
            raise self.error(f"{element} cannot be the element type of a {kind.keyword}", start)
        encoding = self.attribute() if not unranked and self.accept(",") else None
        self.expect(">")
        return UnrankedTensorType(element) if unranked else kind(shape, element, encoding)

    def attribute(self) -> Any:
        self.descend()
        value = self._attribute()
        self.depth -= 1
        return value

    def _attribute(self) -> Any:
        start, first = self.pos, self.text[self.pos : self.pos + 1]
        if first == '"':
            return self.string()
        if first == "#":
            return self._dialect_item()
        if first == "[":
            return tuple(self.delimited("[", self.attribute, "]"))
        if first == "{":
            return self.dictionary()
        if first == "@":
            name, nested = self.symbol(), []
            while self.accept("::"):
                nested.append(self.symbol())
            return SymbolRef(name, tuple(nested))
        if first == "-" or first.isdigit():
            return self._typed_number()
        word = self.optional_keyword()
        if word in _CONSTANTS:
            return _CONSTANTS[word]
        try:
            if word == "dense":
                return self._dense()
            if word == "dense_resource":
                return self._dense_resource()
            if word == "array":
                return self._array()
        except ValueError as problem:
            raise self.error(str(problem), start) from None
        if word in _UNREAD_ATTRIBUTES and self.text.startswith(("<", "("), self.pos):
            return OpaqueAttr(word + self.bracketed())
        self.pos = start
        if word is None and first not in ("!", "("):
            raise self.expected("an attribute")
        return self.type()

    def dictionary(self) -> DictAttr:
        """`{name = value, flag}`"""
        entries = DictAttr()

        def entry() -> None:
            start, name = self.pos, self.string() if self.peek('"') else self.keyword()
            if name in entries:
                raise self.error(f"the attribute '{name}' is given twice", start)
            entries[name] = self.attribute() if self.accept("=") else UNIT

        self.delimited("{", entry, "}")
        return entries

    def _typed_number(self) -> Any:
        start, word = self.pos, self.need(_SCALAR, "a number")
        type = self.type() if self.accept(":") else f64 if "." in word else i64
        try:
            if not isinstance(type, (IntegerType, IndexType, FloatType)):
                raise ValueError(f"a number cannot have the type {type}")
            value = dense.scalars([word], type if type in DTYPES else i64).tolist()[0]
        except ValueError as problem:
            raise self.error(str(problem), start) from None
        return value if type in (i1, i64, f64) else NumberAttr(value, type)

    def _array(self) -> DenseArrayAttr:
        self.expect("<")
        element = self.type()
        if not isinstance(element, (IntegerType, FloatType)):
            raise ValueError(f"an array holds integers or floats, not {element}")
        words = self.separated(lambda: self.need(_SCALAR, "a number")) if self.accept(":") else []
        self.expect(">")
        return DenseArrayAttr(element, tuple(dense.scalars(words, element).tolist()))

    def _constant_type(self) -> ShapedType:
        self.expect(">", ":")
        type = self.type()
        if not isinstance(type, ShapedType) or not type.is_static:
            raise ValueError(f"a constant needs a static shape, not {type}")
        return type

    def _dense(self) -> DenseAttr:
        self.expect("<")
        if self.peek('"'):
            start, end = self._hex_span()
            type = self._constant_type()
            return DenseAttr(type, dense.from_hex(self.text[start:end], type))
        start, end = self.pos, self.text.find(">", self.pos)
        if end < 0:
            raise ValueError("this constant does not end")
        self.pos = end
        body = self.text[start:end]
        type = self._constant_type()
        return DenseAttr(type, dense.from_literal(re.sub("//.*", "", body) if "//" in body else body, type))

    def _hex_span(self) -> tuple[int, int]:
        """Skips `"0x..."` at the speed of a search for one character."""
        start, end = self.pos + 3, self.text.find('"', self.pos + 1)
        if not self.peek('"0x'):
            raise self.expected('hex data such as "0x00FF"')
        if end < 0:
            raise self.error("this string does not end", hint="the file may be cut short")
        self.move(end + 1)
        return start, end

    def _dense_resource(self) -> DenseAttr:
        self.expect("<")
        name = self._resource_name()
        type = self._constant_type()
        if self._resources is None:
            self._resources = {}
            resume, section = self.pos, self.text.find("{-#", self.pos)
            if section >= 0:
                self.pos = section
                self.metadata()
                self.pos = resume
        if name not in self._resources:
            raise ValueError(f"the file has no data for the resource '{name}'; export it with its weights")
        if (name, type) not in self._resource_values:
            start, end = self._resources[name]
            alignment_digits = 8
            data = dense.from_hex(self.text[start + alignment_digits : end], type)
            self._resource_values[name, type] = DenseAttr(type, data)
        return self._resource_values[name, type]

    def _resource_name(self) -> str:
        return self.string() if self.peek('"') else self.need(_RESOURCE_NAME, "a name")

    def metadata(self) -> None:
        """`{-# dialect_resources: {builtin: {name: "0x..."}} #-}`"""
        self.delimited("{-#", self._metadata_entry, "#-}")

    def _metadata_entry(self) -> None:
        name = self._resource_name()
        self.expect(":")
        if self.peek("{"):
            self.descend()
            self.delimited("{", self._metadata_entry, "}")
            self.depth -= 1
        elif self.peek('"0x'):
            span = self._hex_span()
            if self._resources is not None:
                self._resources[name] = span
        else:
            self.attribute()

    def alias_definition(self) -> bool:
        """`#name = attribute` or `!name = type`, if that is next."""
        start, name = self.pos, self.take(_ALIAS_DEFINITION)
        if name is None:
            return False
        if name in self._aliases or name in self.location_aliases:
            raise self.error(f"{name} is defined twice", start)
        if self.peek("loc("):
            self.pos += len("loc")
            self.location_aliases[name] = self.bracketed()
            return True
        self._alias_growth = self.deepest = 0
        value = self.attribute() if name[0] == "#" else self.type()
        if self._alias_growth > MAX_ALIAS_GROWTH:
            raise self.error(f"{name} stands for more than {MAX_ALIAS_GROWTH:,} characters", start)
        self._aliases[name] = (value, self._alias_growth + self.pos - start, self.deepest)
        return True

    def _dialect_item(self) -> Any:
        """A type or attribute that starts with `!` or `#`."""
        start, spelling = self.pos, self.need(_SIGILED, "a name")
        if spelling in self._aliases:
            value, length, depth = self._aliases[spelling]
            self._alias_growth += length
            self.descend(depth)
            self.depth -= depth
            return value
        is_type, (prefix, dot, name) = spelling[0] == "!", spelling[1:].partition(".")
        if not dot and not self.peek("<"):
            raise self.error(f"the alias {spelling} is not defined", start)
        dialect = self.registry.dialect(prefix)
        known = {} if dialect is None else dialect.types if is_type else dialect.attributes
        if name in known:
            return known[name].parse(self)
        after = self.pos
        if not dot and (name := (self.take(_INNER_NAME) or "<")[1:].lstrip()) in known:
            value = known[name].parse(self)
            self.expect(">")
            return value
        if is_type:
            raise self.error(f"unknown type {spelling}", start)
        self.pos = after
        return OpaqueAttr(spelling + self.bracketed() if self.peek("<") else spelling)
