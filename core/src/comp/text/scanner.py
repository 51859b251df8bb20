"""Reads tokens straight from the text, each with the blank space and comments after it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from comp.errors import Error
from comp.ir import Location, Source
from comp.text.limits import MAX_DEPTH

T = TypeVar("T")

BLANK = r"\s*+(?://[^\n]*+\s*+)*+"
WORD = r"[^\W\d][\w$.]*+"
NAME = r"[\w$.-]++"


def token(pattern: str) -> re.Pattern[str]:
    """A pattern for `Scanner.take`."""
    return re.compile(f"({pattern}){BLANK}")


_BLANK = re.compile(BLANK)
_WORD = token(WORD)
_INTEGER = token(r"-?(?:0x[0-9a-fA-F]{1,40}|[0-9]{1,40})")
_NUMBER = token(r"-?(?:0x[0-9a-fA-F]{1,40}|[0-9]+\.[0-9]*(?:[eE][-+]?[0-9]+)?|[0-9]{1,40})")
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_SYMBOL = token("@" + NAME)
_BRACKET = re.compile(rf"{_STRING.pattern}|->|[<>]=(?= )|[][<>(){{}}]")
_NEXT = re.compile(r"[%@#!^]?[\w$.-]{1,40}|.", re.DOTALL)


class Scanner:
    """`pos` is always at the start of the next token."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.depth = self.deepest = 0
        self.pos = 0
        self.move(int(self.text.startswith("\ufeff")))

    def move(self, pos: int) -> None:
        """Go to the first token at or after `pos`."""
        self.pos = _BLANK.match(self.text, pos).end()  # type: ignore[union-attr]

    def error(self, message: str, pos: int | None = None, hint: str | None = None) -> Error:
        return Error(message, Location(self.source, self.pos if pos is None else pos), hint=hint)

    def expected(self, what: str) -> Error:
        found = _NEXT.match(self.text, self.pos)
        return self.error(f"expected {what}, found {repr(found[0]) if found else 'the end of the file'}")

    def descend(self, levels: int = 1) -> None:
        """Count a level of nesting; the caller lowers `depth` again."""
        self.depth += levels
        if self.depth > self.deepest:
            self.deepest = self.depth
            if self.depth > MAX_DEPTH:
                raise self.error(f"this is nested more than {MAX_DEPTH} levels deep")

    def take(self, pattern: re.Pattern[str]) -> str | None:
        """The next token, if it matches a pattern from `token`."""
        match = pattern.match(self.text, self.pos)
        if match is None:
            return None
        self.pos = match.end()
        return match[1]

    def need(self, pattern: re.Pattern[str], what: str) -> str:
        match = pattern.match(self.text, self.pos)
        if match is None:
            raise self.expected(what)
        self.pos = match.end()
        return match[1]

    def peek(self, prefix: str) -> bool:
        return self.text.startswith(prefix, self.pos)

    def accept(self, literal: str) -> bool:
        """Read one piece of punctuation or one whole word, if it is next."""
        text = self.text
        if not text.startswith(literal, self.pos):
            return False
        end = self.pos + len(literal)
        if literal[-1].isalnum() and ((after := text[end : end + 1]).isalnum() or after in ("_", ".")):
            return False
        self.pos = _BLANK.match(text, end).end()  # type: ignore[union-attr]
        return True

    def accept_all(self, *literals: str) -> bool:
        """Read all of them, or none."""
        start = self.pos
        for literal in literals:
            if not self.accept(literal):
                self.pos = start
                return False
        return True

    def expect(self, *literals: str) -> None:
        for literal in literals:
            if not self.accept(literal):
                raise self.expected(f"'{literal}'")

    def keyword(self, *choices: str) -> str:
        """A bare word; one of `choices`, if there are any."""
        start, word = self.pos, self.take(_WORD)
        if word is None or (choices and word not in choices):
            self.pos = start
            raise self.expected(f"one of {', '.join(choices)}" if choices else "a name")
        return word

    def optional_keyword(self) -> str | None:
        return self.take(_WORD)

    def integer(self) -> int:
        digits = self.need(_INTEGER, "an integer")
        return int(digits, 16 if "x" in digits else 10)

    def number(self) -> int | float:
        digits = self.need(_NUMBER, "a number")
        return float(digits) if "." in digits else int(digits, 16 if "x" in digits else 10)

    def integers(self) -> tuple[int, ...]:
        """`[1, 2]`"""
        return tuple(self.delimited("[", self.integer, "]"))

    def string(self) -> str:
        """Bytes that are not UTF-8 come back as surrogate escapes."""
        match = _STRING.match(self.text, self.pos)
        if match is None:
            raise self.error("this string does not end") if self.peek('"') else self.expected("a string")
        body = self.unescape(match[0][1:-1])
        self.move(match.end())
        return body

    def unescape(self, body: str) -> str:
        if "\\" not in body:
            return body
        return _ESCAPE.sub(self._unescape, body.encode(errors="surrogateescape")).decode(errors="surrogateescape")

    def _unescape(self, match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 2:
            return bytes([int(match[1], 16)])
        if match[1] not in _ESCAPES:
            raise self.error("this string has an unknown escape")
        return _ESCAPES[match[1]]

    def symbol(self) -> str:
        """`@name` or `@"name"`, without the at sign."""
        if self.peek('@"'):
            self.pos += 1
            return self.string()
        return self.need(_SYMBOL, "a symbol such as @name")[1:]

    def separated(self, item: Callable[[], T]) -> list[T]:
        """One or more items, with commas between."""
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def delimited(self, opening: str, item: Callable[[], T], closing: str) -> list[T]:
        """Any number of items between brackets."""
        self.expect(opening)
        if self.accept(closing):
            return []
        items = self.separated(item)
        if not self.accept(closing):
            raise self.expected(f"',' or '{closing}'")
        return items

    def bracketed(self) -> str:
        """The text from the bracket that is next to the one that closes it."""
        start, depth = self.pos, 0
        for match in _BRACKET.finditer(self.text, start):
            depth += (match[0] in "<([{") - (match[0] in ">)]}")
            if depth <= 0:
                self.move(match.end())
                return self.text[start : match.end()]
        raise self.error("this bracket is never closed")
