"""What one step of a contraction's sum reads and computes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from comp.ir import Block, Type, Value, element_bytes
from comp_codegen.analysis.body import block_structure
from comp_linalg.ops import Contract, MultiplyAdd, PackedContract


@dataclass(frozen=True)
class Step:
    """Equal for contractions that can share a register tile. Without a `body`, it is one multiply-add.

    `multiplied` is the type that the micro-kernel works on. Beside its `multiply_adds` and `other_ops`, which are for
    each accumulator, there are `column_ops` for each vector of the columns.
    """

    row_element: Type
    column_element: Type
    multiplied: Type
    row_words: int = 1
    column_words: int = 1
    multiply_adds: int = 1
    other_ops: int = 0
    column_ops: int = 0
    structure: Hashable = None
    body: Block | None = field(default=None, compare=False)

    @staticmethod
    def of(op: Contract) -> Step:
        rows, columns = op.rows.type, op.columns.type
        if not isinstance(op, PackedContract):
            return Step(rows.element, columns.element, rows.element)
        block = op.body.entry
        by_row: set[Value] = set(block.args[: 1 + rows.shape[-1]])
        by_column: set[Value] = {block.args[0], *block.args[1 + rows.shape[-1] :]}
        computing: list[Any] = block.ops[:-1]
        for inner in computing:
            for varying in (by_row, by_column):
                if not varying.isdisjoint(inner.operands):
                    varying.add(inner.results[0])
        products = [inner for inner in computing if type(inner) is MultiplyAdd]
        results = {inner.results[0] for inner in computing}
        return Step(
            *(rows.element, columns.element, products[0].result.type, rows.shape[-1], columns.shape[-1], len(products)),
            other_ops=len(results & by_row & by_column) - len(products),
            column_ops=len(results & by_column - by_row),
            structure=block_structure(block, {}),
            body=block,
        )

    @property
    def column_bytes(self) -> int:
        """For one column."""
        return self.column_words * element_bytes(self.column_element)
