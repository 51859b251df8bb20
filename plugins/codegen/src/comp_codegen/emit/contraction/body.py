"""Runs the body of a packed contraction for every accumulator of a register tile."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from comp.ir import Value, VectorType
from comp_codegen.analysis.step import Step
from comp_codegen.kernel import Function
from comp_linalg.indexing import is_elementwise
from comp_linalg.ops import MultiplyAdd

Word = Callable[[int, int], Value]


def run_body(
    f: Function, step: Step, multiply_add: Any, totals: dict[tuple[int, int], Value], row: Word, column: Word
) -> list[Value]:
    """`totals` goes by row and vector. All take each multiply-add before any takes the next, which keeps the
    multipliers busy and few words in registers. What depends on a column alone is built once.
    """
    assert step.body is not None
    block, lanes = step.body, next(iter(totals.values())).type.size
    known = {cell: {block.args[0]: total} for cell, total in totals.items()}

    def at(value: Value, cell: tuple[int, int]) -> Value:
        if value in known[cell]:
            return known[cell][value]
        if value.owner is not block:
            return f.constant(value.owner.value, VectorType((lanes,), value.type))  # type: ignore[union-attr]
        word = value.index - 1
        return row(cell[0], word) if word < step.row_words else column(cell[1], word - step.row_words)

    phases: list[list[Any]] = [[]]
    for op in block.ops[:-1]:
        if not op.constant:
            phases[-1].append(op)
        if type(op) is MultiplyAdd:
            phases.append([])
    for phase in phases:
        for cell, values in known.items():
            for op in phase:
                operands, kind = (
                    [at(operand, cell) for operand in op.operands],
                    VectorType((lanes,), op.results[0].type),
                )
                if type(op) is MultiplyAdd:
                    values[op.result] = multiply_add(f, *operands)
                elif is_elementwise(op):
                    values[op.results[0]] = f.pure(type(op), *operands, type=kind, **op.attrs)
                else:
                    raise op.error("cannot be compiled inside the body of a contraction")
    return [at(block.terminator.operands[0], cell) for cell in totals]
