"""The pass `stablehlo-control-flow-to-scf`: while, if and case become the ops of scf."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from comp.context import Context
from comp.ir import Builder, Op, Region, TensorType, TupleType, Type, Value
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare.building import cast, element_at
from comp_std import scf, tensor
from comp_std.checks import types_of


def run(root: Op, context: Context) -> None:
    for op in [op for op in root.walk() if type(op) in _LOWERINGS]:
        op.replace_with(_LOWERINGS[type(op)](op, Builder.before(op)))


def _fit(b: Builder, values: Sequence[Value], types: Sequence[Type]) -> list[Value]:
    """scf wants equal types where StableHLO accepts compatible ones."""
    fitted = []
    for value, type in zip(values, types, strict=True):
        if isinstance(type, TupleType) and type is not value.type:
            parts = [b.emit(hlo.GetTupleElement, value, index=i) for i in range(len(type.elements))]
            value = b.emit(hlo.Tuple, _fit(b, parts, type.elements))
        fitted.append(cast(b, value, type) if isinstance(type, TensorType) else value)
    return fitted


def _yielding(region: Region, types: Sequence[Type]) -> Region:
    end = region.entry.terminator
    b = Builder.before(end)
    b.create(scf.Yield, _fit(b, end.operands, types))
    end.erase()
    return region.take()


def _while(op: hlo.While, b: Builder) -> Sequence[Value]:
    tested, advanced = types_of(op.cond.entry.args), types_of(op.body.entry.args)
    end = op.cond.entry.terminator
    inner = Builder.before(end)
    condition = inner.emit(tensor.Extract, end.operands[0], [])
    inner.create(scf.Condition, condition, _fit(inner, op.cond.entry.args, advanced))
    end.erase()
    regions = [op.cond.take(), _yielding(op.body, tested)]
    loop = b.create(scf.While, _fit(b, op.operands, tested), types=advanced, regions=regions)
    return _fit(b, loop.results, types_of(op.results))


def _if(op: hlo.If, b: Builder) -> Sequence[Value]:
    types = types_of(op.results)
    regions = [_yielding(region, types) for region in op.regions]
    return b.create(scf.If, b.emit(tensor.Extract, op.pred, []), types=types, regions=regions, **op.attrs).results


def _case(op: hlo.Case, b: Builder) -> Sequence[Value]:
    types = types_of(op.results)
    *numbered, default = (_yielding(region, types) for region in op.regions)
    selector, cases = element_at(b, op.index), tuple(range(len(numbered)))
    return b.create(scf.IndexSwitch, selector, cases=cases, types=types, regions=[default, *numbered]).results


_LOWERINGS: dict[type, Callable[[Any, Builder], Sequence[Value]]] = {hlo.While: _while, hlo.If: _if, hlo.Case: _case}
