"""The pass `codegen-group-narrow`: where a contraction's factors are widened from narrow types, and a micro-kernel
multiplies several such numbers at once, it puts those that follow each other along the sum into one element.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from comp import Context
from comp.ir import Builder, DenseAttr, FloatType, IntegerType, Op, Value, constant_of, i8
from comp.text import parse_type
from comp_affine.space import variables
from comp_codegen.micro_kernels.specs import MicroKernelSpec, available, read_held
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.indexing import Index, Indexer, is_plain, splat_of
from comp_linalg.ops import Contract, View
from comp_linalg.ties import as_extents, bypass_ties
from comp_shape.extents import Extent, tie
from comp_std import arith


class _Factor(NamedTuple):
    """`source[at]`, whose dimension `dim` is the last of the sum. `widening` made its elements."""

    source: Value
    shape: list[Extent]  # of the source
    whole: list[Extent]  # of the contraction's operands
    at: Index
    dim: int
    widening: Op


class _Grouping(NamedTuple):
    """`offset` is added to the columns, to bring them into the range that the micro-kernel takes."""

    spec: MicroKernelSpec
    members: int
    offset: int


def run(module: Op, context: Context) -> None:
    indexers: dict[Any, Indexer] = {}
    for op in [op for op in module.walk() if type(op) is Contract and not op.holds]:
        if op.block not in indexers:
            indexers[op.block] = bypass_ties(op.block)
        factors = [_factor(indexers[op.block], operand) for operand in op.operands]
        if factors[0] and factors[1]:
            groupings = _groupings(op, factors[0], factors[1], context)
            best = min(groupings, key=lambda each: (each.spec.cycles / each.members, bool(each.offset)), default=None)
            if best and best.members > 1:
                _group(op, factors[0], factors[1], best)


def _factor(indexer: Indexer, operand: Value) -> _Factor | None:
    whole = build.Domain(as_extents(indexer, indexer.shape(operand)))
    last = whole.variables[-1]
    source, at = indexer.origin(operand, tuple(whole.indices))
    dims = [dim for dim, each in enumerate(at) if last in each.variables]
    op: Any = _under_views(source).owner
    if type(op) not in (arith.ExtSI, arith.ExtUI, arith.ExtF) or not isinstance(whole.shape[-1], int) or len(dims) != 1:
        return None
    is_whole = at[dims[0]].atom is last and source.type.shape[dims[0]] == operand.type.shape[-1]
    if not is_whole or not is_plain(at, whole.variables):
        return None
    return _Factor(source, as_extents(indexer, indexer.shape(source)), whole.shape, at, dims[0], op)


def _under_views(value: Value) -> Value:
    """What it only moves, or pads with zeros."""
    while isinstance(op := value.owner, View) and (op.fallback is None or splat_of(op.fallback) == 0):
        value = op.source
    return value


def _groupings(op: Contract, rows: _Factor, columns: _Factor, context: Context) -> Iterator[_Grouping]:
    element = op.result.type.element
    for spec in available(context.registry, CostModel.of(op).machine).values():
        if str(element) in spec.totals and not spec.holds:
            yield _Grouping(spec, 1, 0)
        elif str(element) in spec.totals:
            held = [(parse_type(name, context.registry), largest) for name, largest in map(read_held, spec.holds)]
            count, offset = element.width // held[0][0].width, _offset(columns, *held[1])  # type: ignore[attr-defined]
            if _offset(rows, *held[0]) == 0 and offset is not None and op.rows.type.shape[-1] >= max(count, 4):
                yield _Grouping(spec, count, offset)


def _offset(factor: _Factor, held: Any, largest: float) -> int | None:
    """What to add so that a factor's numbers fit a type, or None if nothing would do."""
    own = factor.widening.operands[0].type.element
    if isinstance(own, FloatType) or isinstance(held, FloatType):
        return 0 if own is held else None
    least, most = _range(held.width, not str(held).startswith("u"))
    is_signed = type(factor.widening) is arith.ExtSI
    low, high = _range(own.width, is_signed)
    if largest < most:
        least, most = max(least, -int(largest)), int(largest)
        low, high = _known_range(factor.widening.operands[0], is_signed) or (low, high)
    if least <= low and high <= most:
        return 0
    return least - low if high - low <= most - least else None


def _range(bits: int, is_signed: bool) -> tuple[int, int]:
    low = -is_signed << bits - 1
    return low, low + (1 << bits) - 1


def _known_range(value: Value, is_signed: bool) -> tuple[int, int] | None:
    """Of a constant's numbers, and of the zeros that may pad them."""
    if not isinstance(held := constant_of(_under_views(value)), DenseAttr) or value.type.element is not i8:
        return None
    numbers = held.data.view("i1" if is_signed else "u1")
    return int(numbers.min(initial=0)), int(numbers.max(initial=0))


def _group(op: Contract, rows: _Factor, columns: _Factor, grouping: _Grouping) -> None:
    """sum(r * c) = sum(r * (c + offset)) - offset * sum(r)"""
    b, shape, (spec, count, offset) = Builder.before(op), rows.whole, grouping
    grouped = build.Domain([*shape[:-1], -(-op.rows.type.shape[-1] // count)])
    moves = dict(zip(build.Domain(shape).variables, grouped.indices, strict=True))
    operands = [
        build.view(b, _grouped(b, factor, count, shift), grouped, [each.substitute(moves) for each in factor.at])
        for factor, shift in ((rows, 0), (columns, offset))
    ]
    result = b.emit(Contract, *operands, count=op.count, holds=tuple(spec.holds), type=op.result.type)
    kept = shape[: op.result.type.rank]
    if offset:
        sums = _row_sums(b, op, rows)
        scaled = b.emit(arith.MulI, sums, build.splat(b, offset, build.extents(b, sums), sums.type.element))
        result = b.emit(arith.SubI, result, build.broadcast(b, scaled, kept, range(len(kept))))
    op.replace_with([tie(b, result, kept)])


def _grouped(b: Builder, factor: _Factor, count: int, offset: int) -> Value:
    source, dim, element = factor.source, factor.dim, factor.source.type.element
    extent, bits, word = source.type.shape[dim], element.width // count, IntegerType(element.width)
    domain = build.Domain([-(-extent // count) if d == dim else n for d, n in enumerate(factor.shape)])

    def number(value: int) -> Value:
        return build.splat(b, value, domain.shape, word)

    def member(position: int) -> Value:
        at = [count * each + position if d == dim else each for d, each in enumerate(domain.indices)]
        value = build.view(b, source, domain, at, [extent - 1 - at[dim]], build.splat(b, 0, (), element))
        if isinstance(element, FloatType):
            narrow = b.emit(arith.TruncF, value, type=domain.type(factor.widening.operands[0].type.element))
            value = b.emit(
                arith.ExtUI, b.emit(arith.Bitcast, narrow, type=domain.type(IntegerType(bits))), type=domain.type(word)
            )
        else:
            value = b.emit(
                arith.AndI, b.emit(arith.AddI, value, number(offset)) if offset else value, number((1 << bits) - 1)
            )
        return b.emit(arith.ShLI, value, number(bits * position)) if position else value

    words = reduce(lambda low, high: b.emit(arith.OrI, low, high), map(member, range(count)))
    return words if element is word else b.emit(arith.Bitcast, words, type=domain.type(element))


def _row_sums(b: Builder, op: Contract, rows: _Factor) -> Value:
    """With an extent of 1 in each dimension of the result that the rows do not vary with."""
    whole, used, kept = build.Domain(rows.whole), variables(rows.at), op.result.type.rank
    own = build.Domain([n if d >= kept or whole.variables[d] in used else 1 for d, n in enumerate(rows.whole)])
    moves = dict(zip(whole.variables, own.indices, strict=True))
    items = build.view(b, rows.source, own, [each.substitute(moves) for each in rows.at])
    element = items.type.element
    return build.reduce(b, [items], [build.splat(b, 0, (), element)], op.count, build.combiner(b, arith.AddI, element))[
        0
    ]
