"""The ops of other dialects whose types change: functions, calls, ties and casts.

Between functions a complex tensor is one real tensor, with a last dimension of 2.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from comp.ir import Block, Builder, ComplexType, FunctionType, Op, TensorType, UnrealizedCast, Value, element_type
from comp_shape.extents import tie, untied
from comp_shape.shapex import TieShape
from comp_stablehlo.to_linalg.bitcasts import pack, unpack
from comp_stablehlo.to_linalg.translation import Translation, part_types, rules
from comp_std import func, tensor


def _is_complex(type: Any) -> bool:
    return isinstance(element_type(type), ComplexType)


def _passed_type(type: Any) -> Any:
    part = part_types(type)[0]
    return part.with_shape((*part.shape, 2)) if _is_complex(type) else part


def _passed(t: Translation, values: Iterable[Value]) -> list[Value]:
    return [pack(t, t.parts(x), t.shape(x)) if _is_complex(x.type) else t[x] for x in values]


def _receive(t: Translation, old: Sequence[Value], new: Sequence[Value]) -> list[Value]:
    pairs = list(zip(old, new, strict=True))
    for value, passed in pairs:  # The extents of one may be read from another.
        t.packed[value], t.mapping[value] = passed, (passed,)
    parts = []
    for value, passed in pairs:
        if _is_complex(value.type):
            shape = t.shape(value)[: value.type.rank]
            parts += unpack(t, tie(t.b, passed, [*shape, 2]), shape)
        else:
            parts.append(passed)
    return parts


def translate_function(function: func.Func) -> None:
    old = function.function_type
    function.function_type = FunctionType(map(_passed_type, old.inputs), map(_passed_type, old.results))
    if function.is_declaration:
        return
    if len(function.body.blocks) > 1:
        if any(isinstance(value.type, TensorType) for op in function.walk() for value in (*op.operands, *op.results)):
            raise function.error("works on tensors in several blocks", hint="use stablehlo.if, case and while")
        return
    body, block = function.body.take().entry, Block(function.function_type.inputs)
    function.body.append(block)
    t = Translation(Builder(block, loc=function.loc))
    for argument, twin in zip(body.args, block.args, strict=True):
        twin.name = argument.name
    t.bind(body.args, _receive(t, body.args, block.args))
    t.ops(body.ops)
    for op in body.ops:
        op.erase()


@rules.pattern
def return_(op: func.Return, t: Translation) -> Sequence[Value]:
    return t.b.create(func.Return, _passed(t, op.operands)).results


@rules.pattern
def call(op: func.Call, t: Translation) -> list[Value]:
    types = [_passed_type(result.type) for result in op.results]
    new = t.b.insert(func.Call(_passed(t, op.operands), types, op.attrs.copy(), loc=op.loc))
    return _receive(t, op.results, new.results)


@rules.pattern
def dim(op: tensor.Dim, t: Translation) -> Value:
    return t.b.emit(tensor.Dim, t.packed.get(op.source) or t[op.source], t[op.index])


@rules.pattern
def tie_shape(op: TieShape, t: Translation) -> list[Value]:
    return [t.b.emit(TieShape, untied(part), t[op.shape]) for part in t.parts(op.operand)]


@rules.on(tensor.Cast, tensor.Reshape)
def alias(op: Op, t: Translation) -> list[Value]:
    source, *extents = op.operands
    type_ = part_types(op.results[0].type)[0]
    return [t.b.insert(type(op)([part, *t.flat(extents)], [type_], loc=op.loc)).results[0] for part in t.parts(source)]


@rules.on(UnrealizedCast)
def cast(op: Op, t: Translation) -> list[Value] | None:
    parts = t.flat(op.operands)
    return parts if [part.type for part in parts] == t.types(op.results) else None
