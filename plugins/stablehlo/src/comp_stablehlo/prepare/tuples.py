"""The pass `stablehlo-flatten-tuples`: ops that pass tuples along pass their leaves instead."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.context import Context
from comp.conversion import ConversionBuilder, ConversionTarget, TypeConverter, convert, retype
from comp.ir import Op, TupleType, Value
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import cast
from comp_stablehlo.prepare.scan import defined_values

LEAVES: TypeConverter = TypeConverter(lambda type: LEAVES.flat(type.elements) if isinstance(type, TupleType) else None)
_TARGET = ConversionTarget("leaves of tuples", legal_if={Op: LEAVES.is_legal_op})

patterns = PatternSet()
patterns.on(Op)(retype)


def run(root: Op, context: Context, branches: bool = False) -> None:
    if TupleType in {type(value.type) for value in defined_values(root.walk())}:
        convert(root, _TARGET, patterns, LEAVES)


@patterns.pattern
def pack(op: hlo.Tuple, b: ConversionBuilder) -> Sequence[Value]:
    return _as_declared(op, b, b.all_converted(op.operands))


@patterns.pattern
def unpack(op: hlo.GetTupleElement, b: ConversionBuilder) -> Sequence[Value]:
    elements: Any = op.operand.type.elements
    start = len(LEAVES.flat(elements[: op.index]))
    return _as_declared(op, b, b.parts(op.operand)[start : start + len(LEAVES.parts(elements[op.index]))])


def _as_declared(op: Op, b: ConversionBuilder, leaves: Sequence[Value]) -> list[Value]:
    return [cast(b, *pair) for pair in zip(leaves, LEAVES.parts(op.results[0].type), strict=True)]


@patterns.pattern
def custom_call(op: hlo.CustomCall, b: ConversionBuilder) -> bool | None:
    """Aliases and layouts go by positions, which change."""
    for key in ("output_operand_aliases", "operand_layouts", "result_layouts"):
        op.attrs.pop(key, None)
    return retype(op, b)
