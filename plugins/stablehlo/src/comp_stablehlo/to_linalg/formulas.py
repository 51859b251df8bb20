"""The pass `stablehlo-share-formulas`: a long special function is expanded once, however often it is used."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from comp.context import Context
from comp.ir import Block, Builder, Op, Region, Type, f32, f64
from comp.passes import cse
from comp.rewrite import erase_dead
from comp_linalg.formulas import Formulas
from comp_linalg.ops import Apply
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.passes import expand_chlo
from comp_stablehlo.to_linalg import passes  # noqa: F401
from comp_stablehlo.to_linalg.bodies import Body, is_scalar
from comp_stablehlo.to_linalg.translation import Translation
from comp_std import func, scf

_LONG = frozenset((chlo.Lgamma, chlo.Digamma, chlo.Zeta, chlo.Polygamma, chlo.BesselI1e, chlo.ErfInv))


def run(module: Op, context: Context) -> None:
    uses: dict[tuple[type[Op], Type], list[Op]] = defaultdict(list)
    for op in module.walk():
        if type(op) in _LONG and _suits(op):
            uses[type(op), op.results[0].type.element].append(op)
    formulas = Formulas(module)
    for ops in uses.values():
        if block := _on_scalars(ops[0]):
            attrs = formulas.define(ops[0].op_name.partition(".")[2], block)
            for op in ops:
                op.replace_with(Builder.before(op).create(Apply, op.operands, **attrs).results)


def _suits(op: Op) -> bool:
    type, parent = op.results[0].type, op.parent_op
    while parent is not None and parent.dialect is scf.scf:
        parent = parent.parent_op
    is_plain = type.is_static and type.element in (f32, f64) and all(value.type is type for value in op.operands)
    return is_plain and isinstance(parent, func.Func)


def _on_scalars(op: Any) -> Block | None:
    """None if its expansion reads a table."""
    scalar = hlo.scalar(op.results[0].type.element)
    b = Builder(Block([scalar] * len(op.operands)), loc=op.loc)
    b.create(hlo.Return, b.insert(type(op)(b.block.args, [scalar], loc=op.loc)).results)
    holder = func.Func(regions=[Region([b.block])])
    expand_chlo(holder)
    cse.run(holder)
    erase_dead(holder)
    return Body.of(Translation(b), holder.body).block if is_scalar(holder.body) else None
