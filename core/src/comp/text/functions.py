"""The form that function ops share: `private @name(%x: type {attrs}) -> (type {attrs}) attributes {...} {...}`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from comp.ir import DictAttr, FunctionType, Op, Region
from comp.text.formatting import format_dictionary, format_symbol

if TYPE_CHECKING:
    from comp.text.parser import Parser
    from comp.text.printer import Printer

ARGUMENT_NAME = "comp.name"
"""The argument attribute that keeps the name in an argument's `loc("name")`."""

_SPELT = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")


def parse_function(cls: type[Op], p: Parser) -> Op:
    def result() -> tuple[Any, DictAttr]:
        return p.type(), p.dictionary() if p.peek("{") else DictAttr()

    def parameter() -> tuple[Any, DictAttr]:
        if not p.peek("%"):
            return result()
        arguments.append(p.argument(keep_origin=True))
        entries, origin = p.dictionary() if p.peek("{") else DictAttr(), p.origin()
        if origin is not None and (name := origin.name):
            entries.setdefault(ARGUMENT_NAME, p.unescape(name))
        return arguments[-1][1], entries

    arguments: list[Any] = []
    attrs: dict[str, Any] = {} if p.peek("@") else {"sym_visibility": p.keyword("public", "private", "nested")}
    attrs["sym_name"] = p.symbol()
    inputs, results = p.delimited("(", parameter, ")"), []
    if p.accept("->"):
        results = p.delimited("(", result, ")") if p.peek("(") else [(p.type(), DictAttr())]
    attrs["function_type"] = FunctionType([type for type, _ in inputs], [type for type, _ in results])
    for key, items in (("arg_attrs", inputs), ("res_attrs", results)):
        if any(entries for _, entries in items):
            attrs[key] = tuple([entries for _, entries in items])
    attrs |= p.attrs(cls, keyword=True)
    has_body = p.peek("{") and not p.peek("{-#")
    return cls((), (), attrs, [p.region(arguments) if has_body else Region()])


def print_function(op: Op, p: Printer) -> str | None:
    attrs, body = op.attrs, op.regions[0]
    type = attrs["function_type"]
    if body.blocks and tuple([arg.type for arg in body.entry.args]) != type.inputs:
        return None
    inputs = [p.arguments([arg]) for arg in body.entry.args] if body.blocks else type.inputs
    text = f" {attrs['sym_visibility']}" if attrs.get("sym_visibility") else ""
    text += f" {format_symbol(attrs['sym_name'])}({_listed(inputs, attrs.get('arg_attrs'))})"
    if results := _listed(type.results, attrs.get("res_attrs")):
        is_bare = len(type.results) == 1 and not results.startswith("(") and not results.endswith("}")
        text += f" -> {results}" if is_bare else f" -> ({results})"
    text += p.attrs(op, _SPELT, keyword=True)
    return f"{text} {p.region(body, arguments=False)}" if body.blocks else text


def _listed(items: Any, dictionaries: Any) -> str:
    entries = dict(enumerate(dictionaries or ()))
    return ", ".join(f"{x} {format_dictionary(entries[i])}" if entries.get(i) else str(x) for i, x in enumerate(items))
