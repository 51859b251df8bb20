"""Elementwise ops, as arith and math on whole tensors."""

from __future__ import annotations

from comp.ir import Op, Value
from comp_linalg import build
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.tables import lower_elementwise
from comp_stablehlo.to_linalg.translation import Translation, rules


@rules.on(hlo.Elementwise)
def elementwise(op: Op, t: Translation) -> list[Value] | None:
    whole = op.operands[1 if type(op) in (hlo.Clamp, hlo.Select) else 0]
    operands = [t.parts(operand) for operand in op.operands]
    if len(operands) == 3 and whole.type.rank:
        shape = t.shape(whole)
        operands = [[x if x.type.rank else build.broadcast(t.b, x, shape) for x in parts] for parts in operands]
    return lower_elementwise(op, t.arithmetic(whole), operands)
