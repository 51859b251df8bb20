"""The matrix dialect: factorisations and solves of f32 or f64 matrices, with LAPACK's conventions.

Every operand and result has the static shape `[rows, columns, *batch]`. A vector is one column, and a number is
1 x 1. The batch comes last so that vectors can run along it. An `info` is 0, or the first step that failed, from 1.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from comp.ir import Attr, Dialect, Op, Operand, Results, TensorType, Type, Value, attr, f32, f64, i32

matrix = Dialect("matrix", "Factorisations and solves of small matrices, with a batch in the last dimensions.")

Size = tuple[int, int]
Shapes = Sequence[Size]


class MatrixOp(Op):
    """Each states the sizes that go with those of its operands, and its work."""

    __slots__ = ()
    traits = frozenset({"pure"})
    float_results = 1  # Any further ones are i32.

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        """The rows and columns that the operands must have, and those of the results."""
        raise NotImplementedError

    @staticmethod
    def steps(*operands: Size) -> int:
        """About how many multiply-adds one problem takes."""
        raise NotImplementedError

    @property
    def batch(self) -> tuple[int, ...]:
        return self.operands[0].type.shape[2:]  # type: ignore[no-any-return]

    @property
    def problems(self) -> int:
        return math.prod(self.batch)

    @property
    def problem_steps(self) -> int:
        return self.steps(*map(size_of, self.operands))

    @classmethod
    def result_types(cls, operands: Sequence[Value], attrs: dict[str, Any]) -> Sequence[Type]:
        first, (_, sizes) = operands[0].type, cls.sizes(*map(size_of, operands))
        elements = [first.element if number < cls.float_results else i32 for number in range(len(sizes))]
        return [TensorType((*size, *first.shape[2:]), element) for size, element in zip(sizes, elements)]

    def verify(self) -> None:
        types = [operand.type for operand in self.operands]
        if types[0].element not in (f32, f64) or not all(t.is_static and t.rank >= 2 and t.size for t in types):
            raise self.error("needs matrices of f32 or f64, with static extents that are not 0")
        sizes, _ = self.sizes(*map(size_of, self.operands))
        if types != [types[0].with_shape((*size, *self.batch)) for size in sizes]:
            raise self.error(f"cannot take {', '.join(map(str, types))}")
        if [result.type for result in self.results] != list(wanted := self.result_types(self.operands, self.attrs)):
            raise self.error(f"needs the results {', '.join(map(str, wanted))}")


def size_of(value: Value) -> Size:
    return value.type.shape[:2]  # type: ignore[no-any-return]


@matrix.op("lu")
class Lu(MatrixOp):
    """`getrf`: L and U in one matrix, the pivots from 1, `info`, and the row of `a` that each row was, from 0."""

    a: Operand[TensorType]
    outputs: Results[TensorType]
    syntax = "$a $attrs : type($outputs)"

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        (a,) = operands
        return [a], [a, (min(a), 1), (1, 1), (a[0], 1)]

    @staticmethod
    def steps(*operands: Size) -> int:
        (a,) = operands
        return math.prod(a) * (min(a) + 3) * 2 // 3  # Exchanging rows costs as much as eliminating.


@matrix.op("cholesky")
class Cholesky(MatrixOp):
    """`potrf`: the upper triangle becomes U, where `a` = Uᵀ U, and `info`. From a failed step on, U is NaN."""

    a: Operand[TensorType]
    outputs: Results[TensorType]
    syntax = "$a $attrs : type($outputs)"

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        n = operands[0][0]
        return [(n, n)], [(n, n), (1, 1)]

    @staticmethod
    def steps(*operands: Size) -> int:
        n = operands[0][0]
        return n * n * (n + 9) // 6


@matrix.op("triangular_solve")
class TriangularSolve(MatrixOp):
    """`trsm`: X, where T X = `b`. T is the `lower` or upper triangle of `a`, or of its transpose if `transposed`."""

    a: Operand[TensorType]
    b: Operand[TensorType]
    lower: Attr[bool] = attr(default=False)
    transposed: Attr[bool] = attr(default=False)
    unit_diagonal: Attr[bool] = attr(default=False)
    outputs: Results[TensorType]
    syntax = "$a, $b $attrs : type($outputs)"

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        _, b = operands
        return [(b[0], b[0]), b], [b]

    @staticmethod
    def steps(*operands: Size) -> int:
        _, (n, columns) = operands
        return n * (n + 3) * columns // 2


@matrix.op("tridiagonal_solve")
class TridiagonalSolve(MatrixOp):
    """`gtsv`, with pivoting: the solution and `info`. The first of `below` and the last of `above` are ignored."""

    below: Operand[TensorType]
    diagonal: Operand[TensorType]
    above: Operand[TensorType]
    b: Operand[TensorType]
    outputs: Results[TensorType]
    syntax = "$below, $diagonal, $above, $b $attrs : type($outputs)"

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        b = operands[3]
        return [*[(b[0], 1)] * 3, b], [b, (1, 1)]

    @staticmethod
    def steps(*operands: Size) -> int:
        n, columns = operands[3]
        return n * (12 + 6 * columns)


@matrix.op("qr")
class Qr(MatrixOp):
    """`geqrf`: R with Householder's reflectors below it, and their factors."""

    a: Operand[TensorType]
    outputs: Results[TensorType]
    syntax = "$a $attrs : type($outputs)"
    float_results = 2

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        (a,) = operands
        return [a], [a, (min(a), 1)]

    @staticmethod
    def steps(*operands: Size) -> int:
        (a,) = operands
        return math.prod(a) * (min(a) + 6)


@matrix.op("reflect")
class Reflect(MatrixOp):
    """`ormqr`: Q `b`, or Qᵀ `b` if `transposed`, where `a` and `factors` are Q as `matrix.qr` gives it."""

    a: Operand[TensorType]
    factors: Operand[TensorType]
    b: Operand[TensorType]
    transposed: Attr[bool] = attr(default=False)
    outputs: Results[TensorType]
    syntax = "$a, $factors, $b $attrs : type($outputs)"

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        a, factors, b = operands
        return [(b[0], a[1]), (min(*a, factors[0]), 1), b], [b]

    @staticmethod
    def steps(*operands: Size) -> int:
        _, (count, _), (rows, columns) = operands
        return count * (2 * rows - count + 3) * columns


@matrix.op("eigenvalues")
class Eigenvalues(MatrixOp):
    """Those of a symmetric matrix, in ascending order, from its upper triangle. They are NaN if it is not finite."""

    a: Operand[TensorType]
    outputs: Results[TensorType]
    syntax = "$a $attrs : type($outputs)"

    @staticmethod
    def sizes(*operands: Size) -> tuple[Shapes, Shapes]:
        n = operands[0][0]
        return [(n, n)], [(n, 1)]

    @staticmethod
    def steps(*operands: Size) -> int:
        n = operands[0][0]
        return n + n * (n - 1) * (2 * n + 12)  # for one sweep
