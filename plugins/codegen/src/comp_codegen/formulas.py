"""Each `linalg.apply` in a kernel becomes a call of its formula's code for that many lanes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from comp.ir import Builder, Op, Type, Value
from comp_codegen.elements import Elements
from comp_codegen.kernel import Function
from comp_linalg.indexing import Indexer
from comp_linalg.ops import Apply, Formula
from comp_std import func

if TYPE_CHECKING:
    from comp_codegen.executable import Library


def formulas_of(module: Op) -> dict[str, Formula]:
    return {op.sym_name: op for op in module.regions[0].entry.ops if isinstance(op, Formula)}


def call_formulas(function: Op, library: Library) -> None:
    for op in function.walk():
        if type(op) is Apply:
            formula, types = library.formulas[op.formula], [value.type for value in op.operands]
            name = library.subroutine(op.formula, (formula, types[0]), formula.loc, partial(_emit, formula, types))
            call = Builder.before(op).create(func.Call, op.operands, types=[r.type for r in op.results], callee=name)
            op.replace_with(call.results)


def _emit(formula: Formula, types: list[Type], f: Function) -> list[Value]:
    first: Any = types[0]
    results = Elements(f, Indexer()).call(formula.body.entry, [f.entry.add_argument(type) for type in types])
    return [f.broadcast(result, getattr(first, "size", 1)) for result in results]
