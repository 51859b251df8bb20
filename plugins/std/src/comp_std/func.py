"""Functions, calls and returns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from comp.ir import (
    Attr,
    Block,
    Body,
    Builder,
    Dialect,
    FunctionType,
    Op,
    Operands,
    Region,
    Results,
    Type,
    attr,
    codecs,
)
from comp_std.checks import expect_types, types_of
from comp_std.interface import Interface

func = Dialect("func", "Functions, calls and returns.")
func.attribute("interface")(Interface)

ARGUMENT_NAME = "comp.name"
"""The key in `arg_attrs` of the name that an exporter gave to an argument by its location."""
WEIGHT_NAME = "comp.name"
"""On a constant that was an argument or a named weight, so that options can still name it."""


@func.op("func", isolated=True, function=True)
class Func(Op):
    """A function. One whose body has no block is only declared. `arg_attrs` and `res_attrs` hold a dict per item."""

    sym_name: Attr[str]
    function_type: Attr[FunctionType]
    sym_visibility: Attr[str | None]
    arg_attrs: Attr[tuple[Any, ...] | None]
    res_attrs: Attr[tuple[Any, ...] | None]
    body: Body

    @staticmethod
    def build(
        b: Builder,
        name: str,
        inputs: Iterable[Type],
        results: Iterable[Type] = (),
        declared: bool = False,
        **attrs: Any,
    ) -> Func:
        """Create one with an empty entry block or, if it is only `declared`, a private one with none."""
        if declared:
            attrs.setdefault("sym_visibility", "private")
        type = FunctionType(inputs, results)
        body = Region(() if declared else [Block(type.inputs)])
        return b.create(Func, regions=[body], sym_name=name, function_type=type, **attrs)

    @property
    def is_public(self) -> bool:
        return self.sym_visibility in (None, "public")

    @property
    def is_declaration(self) -> bool:
        return not self.regions[0].blocks

    @property
    def entry(self) -> Block:
        return self.regions[0].blocks[0]

    def update_type(self) -> None:
        """Make the signature follow the types of the entry block's arguments and of what is returned."""
        returns = [block.last for block in self.body.blocks if isinstance(block.last, Return)]
        results = types_of(returns[0].operands) if returns else self.function_type.results
        self.function_type = FunctionType(types_of(self.entry.args), results)

    def verify(self) -> None:
        type = self.function_type
        if self.sym_visibility not in (None, "public", "private", "nested"):
            raise self.error(f"has the unknown visibility '{self.sym_visibility}'")
        for key, count in (("arg_attrs", len(type.inputs)), ("res_attrs", len(type.results))):
            dicts = self.attrs.get(key)
            if dicts is not None and (len(dicts) != count or not all(isinstance(item, dict) for item in dicts)):
                raise self.error(f"needs {count} dictionaries in '{key}'")
        Interface.of(self)
        if not self.is_declaration:
            expect_types(self, "block arguments", self.entry.args, type.inputs)
        elif self.is_public:
            raise self.error(f"@{self.sym_name} is public, but has no body", hint="give it one, or declare it private")


@func.op("return", terminator=True)
class Return(Op):
    """Ends a function with its results."""

    values: Operands[Any]
    syntax = "$attrs {{$values : type($values)}}"

    def verify(self) -> None:
        function = self.parent_op
        if not isinstance(function, Func):
            raise self.error("must end a func.func")
        expect_types(self, "operands", self.operands, function.function_type.results)


@func.op("call", call=True)
class Call(Op):
    """Calls a function of the same module."""

    callee: Attr[str] = attr(codec=codecs.SYMBOL)
    arguments: Operands[Any]
    outputs: Results[Any]
    syntax = "$callee($arguments) $attrs : $signature"

    def verify_symbols(self, symbols: dict[str, Op]) -> None:
        callee = symbols.get(self.callee)
        if not isinstance(callee, Func):
            raise self.error(f"refers to @{self.callee}, which is not a function of this module")
        expect_types(self, "operands", self.operands, callee.function_type.inputs)
        expect_types(self, "results", self.results, callee.function_type.results)
