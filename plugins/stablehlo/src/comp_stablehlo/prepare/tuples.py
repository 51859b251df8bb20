"""The pass `stablehlo-flatten-tuples`: ops that pass tuples along pass their leaves instead."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from comp.context import Context
from comp.ir import Block, Builder, DictAttr, FunctionType, Op, TupleType, Type, Value
from comp.ir.fields import SEGMENTS
from comp.rewrite import PatternSet, apply_patterns
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.canonical import element_of_tuple
from comp_stablehlo.prepare.scan import defined_values
from comp_std import cf, func

_cancel = PatternSet()
_cancel.pattern(element_of_tuple)


def run(root: Op, context: Context, branches: bool = False) -> None:
    ops = root.walk()
    if TupleType not in {type(value.type) for value in defined_values(ops)}:
        return
    for op in ops:
        if isinstance(op, (hlo.Tuple, hlo.GetTupleElement)) or (op.dialect is cf.cf and not branches):
            continue
        _flatten_operands(op)
        if any(isinstance(result.type, TupleType) for result in op.results):
            op.results = tuple(_flatten_definitions(op, op.results, Builder.after(op)))
            for key in ("output_operand_aliases", "operand_layouts", "result_layouts"):
                op.attrs.pop(key, None)
        for block in (block for region in op.regions for block in region.blocks[: None if branches else 1]):
            block.args = _flatten_definitions(block, block.args, Builder(block, block.first, op.loc))
        if isinstance(op, func.Func):
            _flatten_signature(op)
    apply_patterns(root, _cancel)


def leaf_types(types: Iterable[Type]) -> list[Type]:
    return [leaf for type in types for leaf in (leaf_types(type.elements) if isinstance(type, TupleType) else [type])]


def _unpack(b: Builder, value: Value) -> list[Value]:
    if not isinstance(value.type, TupleType):
        return [value]
    parts = [b.emit(hlo.GetTupleElement, value, index=i) for i in range(len(value.type.elements))]
    return [leaf for part in parts for leaf in _unpack(b, part)]


def _pack(b: Builder, type: Type, leaves: Iterator[Value]) -> Value:
    if not isinstance(type, TupleType):
        return next(leaves)
    return b.emit(hlo.Tuple, [_pack(b, element, leaves) for element in type.elements])


def _flatten_operands(op: Op) -> None:
    if not any(isinstance(operand.type, TupleType) for operand in op.operands):
        return
    leaves = [_unpack(Builder.before(op), operand) for operand in op.operands]
    op.set_operands(leaf for group in leaves for leaf in group)
    op.attrs.pop("output_operand_aliases", None)
    if SEGMENTS in op.attrs:
        counts = iter(map(len, leaves))
        op.attrs[SEGMENTS] = tuple(sum(next(counts) for _ in range(size)) for size in op.attrs[SEGMENTS])


def _flatten_definitions(owner: Op | Block, values: Iterable[Value], b: Builder) -> list[Value]:
    flat: list[Value] = []
    for value in values:
        if isinstance(value.type, TupleType):
            leaves = [Value(type, owner, 0) for type in leaf_types([value.type])]
            value.replace_uses(_pack(b, value.type, iter(leaves)))
            flat += leaves
        else:
            flat.append(value)
    for position, value in enumerate(flat):
        value.index = position
    return flat


def _flatten_signature(function: func.Func) -> None:
    old = function.function_type
    function.function_type = FunctionType(leaf_types(old.inputs), leaf_types(old.results))
    for key, types in (("arg_attrs", old.inputs), ("res_attrs", old.results)):
        if key in function.attrs:
            flat: list[Any] = []
            for attrs, type in zip(function.attrs[key], types, strict=True):
                flat += [DictAttr()] * len(leaf_types([type])) if isinstance(type, TupleType) else [attrs]
            function.attrs[key] = tuple(flat)
