"""The one dialect that the kernel knows."""

from __future__ import annotations

from typing import Any

from comp.ir.core import Block, Op, Region, Value
from comp.ir.declare import Dialect
from comp.ir.fields import Attr, Body, Operands, Results
from comp.ir.location import UNKNOWN, Location

builtin = Dialect("builtin", "Modules, and the casts that a conversion leaves between two type systems.")


@builtin.op("module", isolated=True, symbol_table=True)
class Module(Op):
    """A block of symbols, such as functions, with no terminator."""

    sym_name: Attr[str | None]
    body: Body

    @staticmethod
    def empty(name: str | None = None, loc: Location = UNKNOWN) -> Module:
        return Module(attrs={"sym_name": name} if name else {}, regions=[Region([Block()])], loc=loc)


@builtin.op("unrealized_conversion_cast", pure=True)
class UnrealizedCast(Op):
    """The inputs, seen as other types until a later step converts the other side too."""

    inputs: Operands[Any]
    outputs: Results[Any]
    syntax = "$inputs : type($inputs) to type($outputs)"


def constant_of(value: Value) -> Any:
    """The constant that defines a value, of whichever dialect, or None."""
    owner: Any = value.owner
    return owner.value if getattr(owner, "constant", False) else None
