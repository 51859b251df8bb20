"""The affine dialect: counted loops, and memory reached through index expressions."""

from __future__ import annotations

from typing import Any

from comp.ir import (
    Attr,
    Body,
    Dialect,
    IndexType,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    attr,
    index,
)
from comp_affine.index_map import BARE_MAP, INDEX_MAP, IndexMap
from comp_std.inference import GivesElement, GivesIndex

affine = Dialect("affine", "Counted loops, and memory reached through index expressions.")


def check_map(op: Any, results: int) -> None:
    """For ops whose `indices` operands bind the variables of their `map`."""
    if len(op.map.variables) != len(op.indices) or len(op.map.results) != results or op.map.guards:
        raise op.error(f"needs a map from {len(op.indices)} operands to {results} indices, got {op.map}")


@affine.op("apply", pure=True)
class Apply(GivesIndex):
    """The value of one index expression. A symbolic divisor of 0 counts as 1, so that it cannot trap."""

    indices: Operands[IndexType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    result: Result[IndexType]
    syntax = "[$indices] $map $attrs"
    spellings = BARE_MAP

    def verify(self) -> None:
        check_map(self, 1)


@affine.op("for")
class For(Op):
    """Runs its body for each index from `lower` up to, but not including, `upper`."""

    lower: Attr[int] = attr(default=0)
    upper: Attr[int]
    step: Attr[int] = attr(default=1)
    body: Body
    syntax = "$lower to $upper {{step $step}} $attributes $body"

    def verify(self) -> None:
        if self.step < 1 or [[arg.type for arg in block.args] for block in self.body.blocks] != [[index]]:
            raise self.error("needs a positive step and one block, with one index argument")


@affine.op("yield", terminator=True)
class Yield(Op):
    """Ends the body of a loop."""

    syntax = "$attrs"


@affine.op("load")
class Load(GivesElement):
    """Reads one element."""

    memref: Operand[MemRefType]
    indices: Operands[IndexType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    result: Result[Any]
    syntax = "$memref[$indices] $map $attrs : type($memref)"
    spellings = BARE_MAP

    def verify(self) -> None:
        check_map(self, self.memref.type.rank)
        self.expect_result(self.memref.type.element)


@affine.op("store")
class Store(Op):
    """Writes one element."""

    value: Operand[Any]
    memref: Operand[MemRefType]
    indices: Operands[IndexType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    syntax = "$value, $memref[$indices] $map $attrs : type($memref)"
    spellings = BARE_MAP

    def verify(self) -> None:
        check_map(self, self.memref.type.rank)
        if self.value.type is not self.memref.type.element:
            raise self.error(f"cannot store {self.value.type} in {self.memref.type}")


@affine.op("prefetch")
class Prefetch(Op):
    """Asks for an element's cache line ahead of its use, or of a store if it `writes`. The element need not exist."""

    memref: Operand[MemRefType]
    indices: Operands[IndexType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    locality: Attr[int] = attr(default=3)
    writes: Attr[bool] = attr(default=False)
    syntax = "$memref[$indices] $map $attrs : type($memref)"
    spellings = BARE_MAP

    def verify(self) -> None:
        check_map(self, self.memref.type.rank)


@affine.op("advance", pure=True)
class Advance(Op):
    """A flat buffer without its first elements: what a subroutine is given. The offset may lie outside it."""

    memref: Operand[MemRefType]
    indices: Operands[IndexType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    result: Result[MemRefType]
    syntax = "$memref[$indices] $map $attrs : type($memref)"
    spellings = BARE_MAP

    def verify(self) -> None:
        check_map(self, 1)
        self.expect_result(self.memref.type)
