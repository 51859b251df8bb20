"""map and scan, as loops over slices. A map whose body is elementwise is that body on whole tensors instead."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Block, Builder, Value
from comp.rewrite import PatternSet
from comp_shape.extents import Extent, as_value, extents
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_stablehlo.prepare.building import cast, reshape
from comp_std import arith, scf

patterns = PatternSet()


@patterns.pattern
def expand_map(op: hlo.Map, b: Builder) -> Value:
    body = op.body.entry.ops[:-1]
    elementwise = all(
        isinstance(inner, (hlo.Elementwise, hlo.Constant)) and not inner.result.type.rank for inner in body
    )
    return cast(b, _on_whole_tensors(op, b) if elementwise else _element_by_element(op, b), op.result.type)


def _on_whole_tensors(op: hlo.Map, b: Builder) -> Value:
    sizes, shape = extents(op.inputs[0], b), op.inputs[0].type.shape
    whole = dict(zip(op.body.entry.args, op.inputs, strict=True))

    def spread(value: Value) -> Value:
        return whole[value] if value in whole else building.broadcast(b, value, sizes)

    for inner in op.body.entry.ops[:-1]:
        (result,) = inner.results
        if inner.operands:
            operands, type = [spread(operand) for operand in inner.operands], result.type.with_shape(shape)
            whole[result] = b.insert(inner.__class__(operands, [type], dict(inner.attrs), loc=inner.loc)).results[0]
        else:
            whole[result] = building.broadcast(b, b.insert(inner.clone({})).results[0], sizes)
    return spread(op.body.entry.terminator.operands[0])


def _element_by_element(op: hlo.Map, b: Builder) -> Value:
    sizes = extents(op.inputs[0], b)
    count = building.multiply_extents(b, sizes)
    rows = [reshape(b, value, [count]) for value in op.inputs]
    output = building.full(b, 0, op.result.type.element, [count])
    return reshape(b, _sweep(b, op.body.entry, rows, [output], [], 0, count)[0], sizes)


@patterns.pattern
def expand_scan(op: chlo.Scan, b: Builder) -> list[Value]:
    body, dim = op.body.entry, op.dim
    returned = hlo.types_of(body.terminator.operands)
    stacked = returned[: len(returned) - len(op.inits)]
    slices = [x.type.with_shape(x.type.shape[:dim] + x.type.shape[dim + 1 :]) for x in op.inputs]
    op.need_signature("body", op.body, [*slices, *hlo.types_of(op.inits)], [*stacked, *hlo.types_of(op.inits)])
    count = extents(op.inputs[0], b)[dim] if op.inputs else op.attrs.get("scan_dim_size")
    if not isinstance(count, (int, Value)) or not all(type.is_static and dim <= type.rank for type in stacked):
        raise op.error("needs an input or a scan_dim_size, and outputs whose slices have static shapes")
    outputs = [building.full(b, 0, t.element, [*t.shape[:dim], count, *t.shape[dim:]]) for t in stacked]
    results = _sweep(b, body, op.inputs, outputs, op.inits, dim, count, op.is_reverse)
    if not hlo.all_compatible(hlo.types_of(results), hlo.types_of(op.results)):
        raise op.error(f"gives {hlo.spell(hlo.types_of(results))}, which its results are not declared as")
    return [cast(b, value, result.type) for value, result in zip(results, op.results, strict=True)]


def _sweep(
    b: Builder,
    body: Block,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    carries: Sequence[Value],
    dim: int,
    count: Extent,
    backwards: bool = False,
) -> list[Value]:
    """`body` takes a slice of each input and the carries, and gives a slice of each output and the next carries."""
    if count == 0:
        return [*outputs, *carries]
    zero, one = arith.constant(b, 0), arith.constant(b, 1)
    total = as_value(b, count)
    loop = scf.While.build(b, [zero, *outputs, *carries])
    test, b = b.at(loop.before.entry), b.at(loop.after.entry)
    test.create(scf.Condition, test.emit(arith.CmpI, test.block.args[0], total, predicate="slt"), test.block.args)
    done, *state = b.block.args
    following = b.emit(arith.AddI, done, one)
    position = b.emit(arith.SubI, total, following) if backwards else done
    given = [*(_slice_at(b, value, dim, position) for value in inputs), *state[len(outputs) :]]
    made = b.inline(body, [cast(b, value, arg.type) for value, arg in zip(given, body.args, strict=True)])
    for i, output in enumerate(state[: len(outputs)]):
        shape = made[i].type.shape
        starts = [building.scalar_tensor(b, position if d == dim else 0) for d in range(output.type.rank)]
        made[i] = b.emit(hlo.DynamicUpdateSlice, output, reshape(b, made[i], [*shape[:dim], 1, *shape[dim:]]), starts)
    b.create(scf.Yield, [following, *(cast(b, value, old.type) for value, old in zip(made, state, strict=True))])
    return list(loop.results[1:])


def _slice_at(b: Builder, value: Value, dim: int, position: Value) -> Value:
    sizes = extents(value, b)
    return reshape(b, building.window(b, value, dim, position, 1), sizes[:dim] + sizes[dim + 1 :])
