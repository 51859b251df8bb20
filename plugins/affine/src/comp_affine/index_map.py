"""A list of index expressions as an op's attribute, and its spelling."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from comp.ir import codecs
from comp.text import Parser, Spelling
from comp_affine.index import UNBOUNDED, Expr, Var, expr, maximum, minimum, variable

_NAME = operator.attrgetter("text")


@dataclass(frozen=True, slots=True)
class IndexMap:
    """Expressions over `variables`, which the op binds in order. It applies only where no guard is negative.

    It is spelt `(i in 0:64, s) -> (4*i + s, i // 8) if (s - 1)`, in quotes where it stands as an attribute.
    """

    variables: tuple[Var, ...]
    results: tuple[Expr, ...]
    guards: tuple[Expr, ...] = ()

    @staticmethod
    def over_used(results: Iterable[Expr]) -> IndexMap:
        """The map whose variables are the ones that `results` use."""
        return _over_used(tuple(results))

    def __str__(self) -> str:
        text = f"({', '.join(map(_declaration, self.variables))}) -> ({', '.join(map(str, self.results))})"
        return f"{text} if ({', '.join(map(str, self.guards))})" if self.guards else text


@lru_cache(maxsize=1 << 10)
def _over_used(results: tuple[Expr, ...]) -> IndexMap:
    return IndexMap(tuple(sorted({v for result in results for v in result.variables}, key=_NAME)), results)


def _declaration(v: Var) -> str:
    span = f"{'' if v.low == -UNBOUNDED else v.low}:{'' if v.high == UNBOUNDED else v.high + 1}"
    return v.text if span == ":" else f"{v.text} in {span}"


_OPERATORS: dict[Any, Callable[..., Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    "min": minimum,
    "max": maximum,
}


def _read(node: ast.expr, names: dict[str, Var]) -> Expr:
    match node:
        case ast.Constant(value=int(value)):
            return expr(value)
        case ast.Name(id=name):
            return names[name].expr
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_read(operand, names)
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATORS[type(op)](_read(left, names), _read(right, names))
        case ast.Call(func=ast.Name(id=name), args=[left, right]):
            return _OPERATORS[name](_read(left, names), _read(right, names))
    raise ValueError(node)


def _read_list(text: str, names: dict[str, Var]) -> tuple[Expr, ...]:
    match ast.parse(f"[{text.strip()[1:-1]}]", mode="eval").body:
        case ast.List(elts=items):
            return tuple(_read(item, names) for item in items)
    raise ValueError(text)


def _decode(text: Any) -> IndexMap:
    try:
        head, body = text.split("->")
        names = {}
        for declaration in filter(str.strip, head.strip()[1:-1].split(",")):
            name, _, span = declaration.strip().partition(" in ")
            low, _, end = span.partition(":")
            names[name] = variable(name, int(low or -UNBOUNDED), int(end or UNBOUNDED + 1) - 1)
        results, _, guards = body.partition(" if ")
        return IndexMap(tuple(names.values()), _read_list(results, names), _read_list(guards, names))
    except (AttributeError, KeyError, SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(text) from error


INDEX_MAP = codecs.Codec('an index map such as "(i, j) -> (j, 2*i + 1)"', _decode, str)


def _parse(p: Parser) -> IndexMap:
    def group() -> str:
        if not p.peek("("):
            raise p.expected(INDEX_MAP.expected)
        # The scanner would take `//` for a comment, so the parentheses are counted here.
        depth = 0
        for bracket in _PARENTHESIS.finditer(p.text, p.pos):
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                text = p.text[p.pos : bracket.end()]
                p.move(bracket.end())
                return text
        raise p.error("this bracket is never closed")

    start, head = p.pos, group()
    p.expect("->")
    text = f"{head} -> {group()}" + (f" if {group()}" if p.accept("if") else "")
    try:
        return _decode(text)
    except ValueError:
        raise p.error(f"expected {INDEX_MAP.expected}", start) from None


_PARENTHESIS = re.compile(r"[()]")
BARE_MAP = {"map": Spelling(_parse, str)}
"""The `spellings` of an op whose syntax has `$map`."""
