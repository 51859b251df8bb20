"""The pass `mhlo-to-stablehlo`: what XLA's reader takes beyond StableHLO's specification."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.context import Context
from comp.ir import Block, Builder, FloatType, Op, Region, Value, i32
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import Term
from comp_stablehlo.prepare.building import cast
from comp_std import func


def run(root: Op, context: Context) -> None:
    for op in reversed([op for op in root.walk() if op.dialect.name == "mhlo" or type(op) is hlo.Return]):
        b = Builder.before(op)
        if type(op) is not hlo.Return:
            values = _CONVERSIONS.get(op.op_name, _function)(op, b)
            op.replace_with([cast(b, value, result.type) for value, result in zip(values, op.results, strict=True)])
        elif isinstance(op.parent_op, func.Func):
            b.create(func.Return, op.operands).verify()
            op.erase()


def _function(op: Any, b: Builder) -> Sequence[Value]:
    return [b.emit(op.plain, *op.operands, type=op.result.type)]


def _bitcast(op: Any, b: Builder) -> Sequence[Value]:
    def outermost_first(layout: hlo.Dims | None, value: Value) -> list[int]:
        return list(range(value.type.rank) if layout is None else reversed(layout))

    stored = Term(b, op.operand).transpose(outermost_first(op.source_layout, op.operand))
    order = outermost_first(op.result_layout, op.result)
    stored = stored.reshape([op.result.type.shape[dim] for dim in order])
    return [stored.transpose([order.index(dim) for dim in range(len(order))]).value]


def _top_k(op: Any, b: Builder) -> Sequence[Value]:
    if op.largest:
        return b.create(chlo.TopK, op.operand, k=op.k, types=hlo.types_of(op.results)).results
    x = Term(b, op.operand)
    order = b.at(Block([hlo.scalar(element) for element in (x.element, i32) for _ in range(2)]))
    total = "TOTALORDER" if isinstance(x.element, FloatType) else None
    order.create(hlo.Return, [order.emit(hlo.Compare, *order.block.args[:2], direction="LT", compare_type=total)])
    inputs, last = [x.value, x.iota(-1, i32).value], len(x.shape) - 1
    sort = b.create(hlo.Sort, inputs, regions=[Region([order.block])], dimension=last, is_stable=True)
    return [Term(b, result, x.shape).slice(last, 0, op.k).value for result in sort.results]


# By name, so that the dialect is loaded only for a program that has it.
_CONVERSIONS: dict[str, Callable[[Any, Builder], Sequence[Value]]] = {
    **dict.fromkeys(("mhlo.copy", "mhlo.domain", "mhlo.add_dependency"), lambda op, b: op.operands[:1]),
    "mhlo.bitcast": _bitcast,
    "mhlo.fusion": lambda op, b: b.inline(op.body.entry, op.operands),
    "mhlo.topk": _top_k,
    "mhlo.trace": lambda op, b: (),
}
