"""map as its body on whole tensors or, if the body is not elementwise, as a loop over the elements."""

from __future__ import annotations

from comp.ir import Builder, Value, i64
from comp.rewrite import PatternSet
from comp_shape.extents import extents
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import building
from comp_stablehlo.prepare.building import cast, constant, reshape
from comp_std import scf, tensor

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
    output = building.full(b, 0, op.result.type.element, [count])
    if count == 0:
        return reshape(b, output, sizes)
    rows, limit = [reshape(b, value, [count]) for value in op.inputs], building.scalar_tensor(b, count)
    loop = scf.While.build(b, [constant(b, 0, i64), output])
    test, step = b.at(loop.before.entry), b.at(loop.after.entry)
    more = test.emit(hlo.Compare, test.block.args[0], limit, direction="LT")
    test.create(scf.Condition, test.emit(tensor.Extract, more, []), test.block.args)
    position, output = step.block.args
    picked = [reshape(step, step.emit(hlo.DynamicSlice, row, [position], sizes=(1,)), []) for row in rows]
    (element,) = step.inline(op.body.entry, picked)
    output = step.emit(hlo.DynamicUpdateSlice, output, reshape(step, element, [1]), [position])
    step.create(scf.Yield, [step.emit(hlo.Add, position, constant(step, 1, i64)), output])
    return reshape(b, loop.results[1], sizes)
