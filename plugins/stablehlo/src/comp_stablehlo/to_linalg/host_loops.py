"""Reduce, scatter and sort as loops on the host, an element at a time. `body` works on tensors of rank 0."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.ir import Block, Builder, TensorType, Value, i64, index
from comp_affine.index import linearize
from comp_linalg import build
from comp_linalg.build import Domain
from comp_shape.extents import Extent, as_value, tie
from comp_stablehlo.prepare.building import multiply_extents
from comp_stablehlo.scalars.arithmetic import Arithmetic
from comp_std import arith, scf, tensor

Step = Callable[[Builder, Value, list[Value]], Sequence[Value]]


def _loop(b: Builder, limit: Extent, carried: Sequence[Value], step: Step, doubling: bool = False) -> list[Value]:
    """The counter takes the values 0, 1, 2, ... below `limit`; or, when `doubling`, 1, 2, 4, ..."""
    shapes = [build.extents(b, value) if isinstance(value.type, TensorType) else None for value in carried]

    def tied(b: Builder, values: Sequence[Value]) -> list[Value]:
        return [tie(b, value, shape) if shape else value for value, shape in zip(values, shapes, strict=True)]

    end = as_value(b, limit)
    loop = scf.While.build(b, [arith.constant(b, doubling), *carried])
    test, inner = b.at(loop.before.entry), b.at(loop.after.entry)
    test.create(scf.Condition, Arithmetic(test).compare("slt", test.block.args[0], end), test.block.args)
    counter, *state = inner.block.args
    results = step(inner, counter, tied(inner, state))
    inner.create(scf.Yield, [Arithmetic(inner)(arith.AddI, counter, counter if doubling else 1), *results])
    return tied(b, loop.results[1:])


def _get(b: Builder, tensors: Sequence[Value], *position: Value) -> list[Value]:
    domain = Domain(())
    return [build.view(b, source, domain, [domain.symbol(i, 0) for i in position]) for source in tensors]


def _set(b: Builder, tensors: Sequence[Value], elements: Sequence[Value], *position: Value) -> list[Value]:
    domain = Domain(())
    return build.scatter(b, tensors, elements, domain, [domain.symbol(i, 0) for i in position], unique=True)


def _as_rows(b: Builder, tensors: Sequence[Value], split: int) -> tuple[list[Value], Extent, Extent]:
    shape = build.extents(b, tensors[0])
    rows, columns = multiply_extents(b, shape[:split]), multiply_extents(b, shape[split:])
    return [build.reshape(b, value, [rows, columns]) for value in tensors], rows, columns


def reduce(b: Builder, body: Block, inputs: Sequence[Value], inits: Sequence[Value], count: int) -> list[Value]:
    shape = build.extents(b, inputs[0])[: inputs[0].type.rank - count]
    tables, rows, columns = _as_rows(b, inputs, len(shape))

    def fold_row(b: Builder, row: Value, results: list[Value]) -> list[Value]:
        totals = _loop(b, columns, inits, lambda b, i, totals: b.inline(body, totals + _get(b, tables, row, i)))
        return _set(b, results, totals, row)

    results = _loop(b, rows, [build.broadcast(b, init, [rows]) for init in inits], fold_row)
    return [build.reshape(b, result, shape) for result in results]


def scatter(
    b: Builder, body: Block, targets: list[Value], updates: list[Value], domain: Domain, indices: Any, guards: Any
) -> list[Value]:
    shape = build.extents(b, targets[0])
    size, count = multiply_extents(b, shape), multiply_extents(b, domain.shape)
    whole = Domain(shape)
    numbered = build.iota(b, whole, linearize(whole.indices, map(whole.extent, shape)), i64)
    places = build.view(b, numbered, domain, indices, guards, build.splat(b, -1, (), i64))
    columns = [build.reshape(b, value, [count]) for value in (places, *updates)]

    def apply(b: Builder, i: Value, results: list[Value]) -> list[Value]:
        place, *elements = _get(b, columns, i)
        e = Arithmetic(b)
        position = e.cast(arith.IndexCast, b.emit(tensor.Extract, place, []), index)
        branch = scf.If.build(b, e.compare("sge", position, 0), [result.type for result in results])
        inside, outside = (b.at(region.entry) for region in branch.regions)
        combined = inside.inline(body, _get(inside, results, position) + elements)
        inside.create(scf.Yield, _set(inside, results, combined, position))
        outside.create(scf.Yield, results)
        return [tie(b, result, [size]) for result in branch.results]

    results = _loop(b, count, [build.reshape(b, target, [size]) for target in targets], apply)
    return [build.reshape(b, result, shape) for result in results]


def sort(b: Builder, body: Block, inputs: Sequence[Value]) -> list[Value]:
    """Merges sorted runs whose width doubles. `left` is the next element of the first run of a pair."""
    shape = build.extents(b, inputs[0])
    tables, rows, columns = _as_rows(b, inputs, -1)
    length, zero = as_value(b, columns), arith.constant(b, 0)

    def merge_runs(b: Builder, width: Value, runs: list[Value]) -> list[Value]:
        def place_next(b: Builder, row: Value, k: Value, left: Value, *merged: Value) -> list[Value]:
            e = Arithmetic(b)
            start = e(arith.SubI, k, e(arith.RemUI, k, e(arith.MulI, width, 2)))
            middle = e(arith.MinSI, e(arith.AddI, start, width), length)
            last = e(arith.SubI, e(arith.MinSI, e(arith.AddI, middle, width), length), 1)
            left = e.select(e.compare("eq", k, start), start, left)
            right = e(arith.AddI, middle, e(arith.SubI, k, left))
            heads = [_get(b, runs, row, e(arith.MinSI, position, last)) for position in (right, left)]
            (is_less,) = b.inline(body, [head for pair in zip(*heads, strict=True) for head in pair])
            prefer_right = e(arith.OrI, b.emit(tensor.Extract, is_less, []), e.compare("sge", left, middle))
            take_right = e(arith.AndI, prefer_right, e.compare("sle", right, last))
            taken = _get(b, runs, row, e.select(take_right, right, left))
            return [e.select(take_right, left, e(arith.AddI, left, 1)), *_set(b, merged, taken, row, k)]

        def merge_row(b: Builder, row: Value, merged: list[Value]) -> list[Value]:
            return _loop(b, columns, [zero, *merged], lambda b, k, state: place_next(b, row, k, *state))[1:]

        return _loop(b, rows, runs, merge_row)

    return [build.reshape(b, table, shape) for table in _loop(b, columns, tables, merge_runs, doubling=True)]
