"""Buffers: dense, row-major memory that ops read and write."""

from __future__ import annotations

from typing import Any

from comp.ir import DYNAMIC, Attr, Dialect, IndexType, MemRefType, Op, Operand, Operands, Result, i8
from comp_std import arith
from comp_std.checks import expect_extents, expect_indices, expect_types
from comp_std.inference import GivesElement, GivesIndex

memref = Dialect("memref", "Buffers, and loads and stores of their elements.")
memref.make_constant = arith.constant


class Allocation(Op):
    extents: Operands[IndexType]
    alignment: Attr[int | None]
    result: Result[MemRefType]
    syntax = "($extents) $attrs : type($result)"

    def verify(self) -> None:
        expect_extents(self, self.result.type, self.extents)


@memref.op("alloc")
class Alloc(Allocation):
    """A new buffer with undefined contents, given one extent per `?`."""


@memref.op("alloca")
class Alloca(Allocation):
    """A buffer on the stack, which lasts until its function returns."""


@memref.op("dealloc")
class Dealloc(Op):
    """Ends the life of what `memref.alloc` made."""

    buffer: Operand[MemRefType]
    syntax = "$buffer $attrs : type($buffer)"


@memref.op("load")
class Load(GivesElement):
    """Reads one element."""

    buffer: Operand[MemRefType]
    indices: Operands[IndexType]
    result: Result[Any]
    syntax = "$buffer[$indices] $attrs : type($buffer)"

    def verify(self) -> None:
        expect_indices(self, self.buffer.type, self.indices)
        self.expect_result(self.buffer.type.element)


@memref.op("store")
class Store(Op):
    """Writes one element."""

    value: Operand[Any]
    buffer: Operand[MemRefType]
    indices: Operands[IndexType]
    syntax = "$value, $buffer[$indices] $attrs : type($buffer)"

    def verify(self) -> None:
        expect_indices(self, self.buffer.type, self.indices)
        expect_types(self, "a value", [self.value], [self.buffer.type.element])


@memref.op("copy")
class Copy(Op):
    """Copies every element of `source` to `target`."""

    source: Operand[MemRefType]
    target: Operand[MemRefType]
    syntax = "$source, $target $attrs : type($source) to type($target)"

    def verify(self) -> None:
        expect_types(self, "a target", [self.target], [self.source.type])


@memref.op("view", pure=True)
class View(Op):
    """The bytes of `source` from `offset` on, as a buffer of another type, given one extent per `?`."""

    source: Operand[MemRefType]
    offset: Operand[IndexType]
    extents: Operands[IndexType]
    result: Result[MemRefType]
    syntax = "$source[$offset][$extents] $attrs : type($source) to type($result)"

    def verify(self) -> None:
        if self.source.type.rank != 1 or self.source.type.element is not i8:
            raise self.error(f"needs a flat buffer of i8, got {self.source.type}")
        expect_extents(self, self.result.type, self.extents)


@memref.op("dim", pure=True)
class Dim(GivesIndex):
    """The extent of one dimension."""

    source: Operand[MemRefType]
    index: Operand[IndexType]
    result: Result[IndexType]
    syntax = "$source, $index $attrs : type($source)"

    def fold(self) -> int | None:
        shape, position = self.source.type.shape, arith.integer_of(self.index)
        known = position is not None and 0 <= position < len(shape) and shape[position] != DYNAMIC
        return shape[position or 0] if known else None
