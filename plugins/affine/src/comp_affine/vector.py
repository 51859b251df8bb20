"""The vector dialect: one-dimensional vectors of a power-of-two length, over flat buffers.

A lane that a mask turns off touches no memory, and reads as zero. Addresses need only be aligned for an element.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from comp.ir import (
    Attr,
    Dialect,
    IndexType,
    MemRefType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Type,
    Value,
    VectorType,
    attr,
    i1,
)
from comp_affine.index_map import BARE_MAP, INDEX_MAP, IndexMap
from comp_affine.ops import check_map
from comp_std.inference import GivesElement

vector = Dialect("vector", "One-dimensional vectors, with masked access to flat buffers.")


def _check_access(op: Any, data: VectorType) -> None:
    check_map(op, 1)
    if data.element is not op.memref.type.element:
        raise op.error(f"cannot move {data} to or from {op.memref.type}")
    if op.mask is not None and op.mask.type is not data.with_element(i1):
        raise op.error(f"needs a mask of type {data.with_element(i1)}, got {op.mask.type}")


@vector.op("load")
class Load(Op):
    """Reads consecutive elements."""

    memref: Operand[MemRefType]
    indices: Operands[IndexType]
    mask: OptionalOperand[VectorType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    result: Result[VectorType]
    syntax = "$memref[$indices] $map {{mask $mask}} $attrs : type($memref) -> type($result)"
    spellings = BARE_MAP

    def verify(self) -> None:
        _check_access(self, self.result.type)


@vector.op("store")
class Store(Op):
    """Writes consecutive elements."""

    value: Operand[VectorType]
    memref: Operand[MemRefType]
    indices: Operands[IndexType]
    mask: OptionalOperand[VectorType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    syntax = "$value, $memref[$indices] $map {{mask $mask}} $attrs : type($value), type($memref)"
    spellings = BARE_MAP

    def verify(self) -> None:
        _check_access(self, self.value.type)


@vector.op("gather")
class Gather(Op):
    """Lane i reads the element at the map's index plus `offsets[i]`, a signed i32 or i64."""

    memref: Operand[MemRefType]
    offsets: Operand[VectorType]
    indices: Operands[IndexType]
    mask: OptionalOperand[VectorType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    result: Result[VectorType]
    syntax = "$memref[$indices] $map + $offsets {{mask $mask}} $attrs : type($memref) -> type($result)"
    spellings = BARE_MAP

    def verify(self) -> None:
        _check_access(self, self.result.type)


@vector.op("scatter")
class Scatter(Op):
    """Lane i writes the element at the map's index plus `offsets[i]`, in the order of the lanes."""

    value: Operand[VectorType]
    memref: Operand[MemRefType]
    offsets: Operand[VectorType]
    indices: Operands[IndexType]
    mask: OptionalOperand[VectorType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    syntax = "$value, $memref[$indices] $map + $offsets {{mask $mask}} $attrs : type($value), type($memref)"
    spellings = BARE_MAP

    def verify(self) -> None:
        _check_access(self, self.value.type)


@vector.op("broadcast", pure=True)
class Broadcast(Op):
    """A scalar in every lane."""

    source: Operand[Any]
    result: Result[VectorType]
    syntax = "$source $attrs : type($result)"

    def verify(self) -> None:
        self.expect_result(self.result.type.with_element(self.source.type))


@vector.op("shuffle", pure=True)
class Shuffle(Op):
    """Lane i is lane `picks[i]` of the two operands laid end to end."""

    first: Operand[VectorType]
    second: Operand[VectorType]
    picks: Attr[tuple[int, ...]]
    result: Result[VectorType]
    syntax = "$first, $second $picks $attrs : type($first)"

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        return (operands[0].type.with_shape((len(attrs["picks"]),)),)

    def verify(self) -> None:
        source = self.first.type
        if self.second.type is not source or not all(0 <= pick < 2 * source.size for pick in self.picks):
            raise self.error(f"needs two vectors of one type, and picks below {2 * source.size}")
        self.expect_result(source.with_shape((len(self.picks),)))


@vector.op("extract", pure=True)
class Extract(GivesElement):
    """One lane."""

    source: Operand[VectorType]
    lane: Attr[int]
    result: Result[Any]
    syntax = "$source[$lane] $attrs : type($source)"

    def verify(self) -> None:
        if not 0 <= self.lane < self.source.type.size:
            raise self.error(f"has no lane {self.lane} in {self.source.type}")
        self.expect_result(self.source.type.element)


@vector.op("insert", pure=True)
class Insert(Op):
    """`into`, with one lane replaced."""

    into: Operand[VectorType]
    value: Operand[Any]
    lane: Attr[int]
    result: Result[VectorType]
    syntax = "$value, $into[$lane] $attrs : type($into)"

    def verify(self) -> None:
        if not 0 <= self.lane < self.into.type.size or self.value.type is not self.into.type.element:
            raise self.error(f"cannot put {self.value.type} in lane {self.lane} of {self.into.type}")
        self.expect_result(self.into.type)


@vector.op("bitcast", pure=True)
class Bitcast(Op):
    """The same bits, as lanes of another type. The lowest lane has the lowest bits."""

    source: Operand[VectorType]
    result: Result[VectorType]
    syntax = "$source $attrs : type($source) to type($result)"

    def verify(self) -> None:
        old, new = self.source.type, self.result.type
        if old.size * old.element.width != new.size * new.element.width:
            raise self.error(f"cannot see {old} as {new}, which has another number of bits")


@vector.op("intrinsic", pure=True)
class Intrinsic(Op):
    """An instruction that touches no memory, by the name of LLVM's intrinsic without `llvm.`. The CPU must have it."""

    arguments: Operands[Any]
    name: Attr[str]
    result: Result[Any]
    syntax = "$name($arguments) $attrs : $signature"

    def verify(self) -> None:
        if not re.fullmatch(r"[a-z][\w.]*", self.name, re.ASCII):
            raise self.error(f"needs the name of an intrinsic, got '{self.name}'")
