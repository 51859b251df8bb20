"""The lmhlo dialect. It is written in MLIR's generic form: `"lmhlo.add"(%lhs, %rhs, %out) : (...) -> ()`."""

from __future__ import annotations

from typing import Any

from comp.ir import Dialect, MemRefType, Op, Operand

lmhlo = Dialect("lmhlo", "Array operations that read buffers and write the last one.")


class OnBuffers(Op):
    lhs: Operand[MemRefType]
    rhs: Operand[MemRefType]
    out: Operand[MemRefType]


class Elementwise(OnBuffers):
    """Combines the elements of `lhs` and `rhs` at each position."""


def _elementwise(name: str, doc: str) -> Any:
    return lmhlo.derive(Elementwise, name, doc)


Add = _elementwise("add", "The sum; for booleans, or.")
And = _elementwise("and", "Bitwise and.")
Divide = _elementwise("divide", "The quotient. Integers round toward zero, and a division by zero gives all ones.")
Maximum = _elementwise("maximum", "The maximum; NaN if either is.")
Minimum = _elementwise("minimum", "The minimum; NaN if either is.")
Multiply = _elementwise("multiply", "The product.")
Subtract = _elementwise("subtract", "The difference.")


@lmhlo.op("dot")
class Dot(OnBuffers):
    """Adds the matrix product of `lhs` and `rhs` into `out`."""


@lmhlo.op("terminator", terminator=True)
class Terminator(Op):
    """Ends a function, as a `return` of nothing does."""
