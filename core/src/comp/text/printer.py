"""Writes ops and regions, and names their values."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from comp.ir import Block, FunctionType, Module, Op, Region, Value
from comp.ir.float_mode import ieee_mode
from comp.text.formatting import format_attribute, format_dictionary
from comp.text.forms import custom_form

_USABLE_HINT = re.compile(r"[A-Za-z_$.][A-Za-z0-9_$.-]*")


@dataclass(slots=True)
class _Names:
    """The names in use inside one isolated op."""

    taken: dict[str, int] = field(default_factory=dict)  # How many values asked for each.
    results: int = 0
    arguments: int = 0

    def fresh(self, value: Value) -> str:
        name = value.name
        if name is None or not _USABLE_HINT.fullmatch(name):
            if not isinstance(value.owner, Block):
                self.results += 1
                return f"%{self.results - 1}"
            name, self.arguments = f"arg{self.arguments}", self.arguments + 1
        hint = name
        while name in self.taken:
            name = f"{hint}_{self.taken[hint]}"
            self.taken[hint] += 1
        self.taken[name] = 0
        return f"%{name}"


class Printer:
    """What an op's `print` method works with. Each method returns text."""

    def __init__(self, generic: bool = False) -> None:
        self.generic = generic
        self.newline = "\n"  # With the current indentation.
        self._names = _Names()
        self._values: dict[Value, str] = {}
        self._labels: dict[Block, str] = {}

    def value(self, value: Value) -> str:
        if value not in self._values:
            name, owner = self._names.fresh(value), value.owner
            if isinstance(owner, Op) and len(owner.results) > 1:
                self._values |= {result: f"{name}#{result.index}" for result in owner.results}
            self._values.setdefault(value, name)
        return self._values[value]

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def share_names(self, values: Iterable[Value], named: Iterable[Value]) -> None:
        """Call `values` by the names of `named`, for two regions whose arguments are listed once."""
        self._values |= zip(values, map(self.value, named), strict=True)

    def arguments(self, values: Iterable[Value]) -> str:
        """`%a: type, %b: type`"""
        return ", ".join([f"{self.value(value)}: {value.type}" for value in values])

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join([str(value.type) for value in values])

    def signature(self, op: Op) -> str:
        return str(FunctionType([value.type for value in op.operands], [value.type for value in op.results]))

    def attribute(self, value: Any) -> str:
        return format_attribute(value)

    def attrs(self, op: Op, skip: Collection[str] = (), keyword: bool = False) -> str:
        """` {...}` or ` attributes {...}` with all but the MLIR names in `skip`; nothing if none is left."""
        entries = _encoded(op, skip)
        return f" {'attributes ' * keyword}{format_dictionary(entries)}" if entries else ""

    def successor(self, block: Block) -> str:
        return self._labels.get(block, "^elsewhere")

    def region(self, region: Region, arguments: bool = True, terminator: bool = True) -> str:
        """`{...}`. The entry block's arguments and the last op can be left to the op's own syntax."""
        outer = self.newline
        self.newline = inner = outer + "  "
        self._labels |= {block: f"^bb{position}" for position, block in enumerate(region.blocks)}
        lines = ["{"]
        for position, block in enumerate(region.blocks):
            if position or (arguments and (block.args or (self.generic and block.first is None))):
                lines += [outer, self._labels[block], f"({self.arguments(block.args)}):" if block.args else ":"]
            for op in block.ops if terminator else block.ops[:-1]:
                lines += [inner, self.op(op)]
        self.newline = outer
        return "".join([*lines, outer, "}"])

    def op(self, op: Op) -> str:
        results = self.value(op.results[0]).partition("#")[0] if op.results else ""
        if results:
            results += f":{len(op.results)} = " if len(op.results) > 1 else " = "
        outer = self._names
        if op.isolated and not op.operands:
            self._names = _Names()
        form = None if self.generic else custom_form(type(op))
        text = form.print(op, self) if form else None
        text = self._generic(op) if text is None else _short_name(op) + text.rstrip(" ")
        self._names = outer
        return results + text

    def _generic(self, op: Op) -> str:
        text = f'"{op.op_name}"({self.values(op.operands)})'
        if op.successors:
            text += f"[{', '.join(map(self.successor, op.successors))}]"
        if properties := _encoded(op, op.attrs.keys() - op.schema.attrs.keys()) | getattr(op, "typed_attrs", {}):
            text += f" <{format_dictionary(properties)}>"
        if op.regions:
            text += f" ({', '.join(map(self.region, op.regions))})"
        return f"{text}{self.attrs(op, op.schema.attrs)} : {self.signature(op)}"


def _encoded(op: Op, skip: Collection[str]) -> dict[str, Any]:
    declared = op.schema.attrs
    return {
        key: declared[key].codec.encode(value) if key in declared else value
        for key, value in op.attrs.items()
        if key not in skip and value is not None
    }


def _short_name(op: Op) -> str:
    """As in MLIR, `module` has no prefix, nor have the ops of `func` right inside the op that is named after it."""
    prefix, _, short = op.op_name.partition(".")
    parent = op.parent_op
    is_at_home = parent is not None and parent.op_name == f"{prefix}.{prefix}" and "function" in parent.traits
    return short if is_at_home or isinstance(op, Module) else op.op_name


@ieee_mode()
def print_op(op: Op, generic: bool = False) -> str:
    """The op as MLIR text, in the custom form where it has one."""
    return Printer(generic).op(op)
