"""Products of matrices, and determinants."""

from __future__ import annotations

from comp_onnx.convert.table import lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn


@lowering.op("MatMul")
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


@lowering.op("Gemm")
def gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    y = t.matmul(a.mT if transA and a.rank > 1 else a, b.mT if transB else b, nn.widened(a).element)
    y = y if alpha == 1 else alpha * y
    if c is not None and beta != 0:
        y = y + (c.to(y.element) if beta == 1 else beta * c.to(y.element)).broadcast_to(y.shape)
    return y.to(a.element)


@lowering.op("Einsum")
def einsum(*operands: Tensor, equation: str) -> Tensor:
    return t.einsum(equation, *operands)


@lowering.op("Det")
def det(x: Tensor) -> Tensor:
    """Gaussian elimination, which takes the largest pivot of each column."""
    count, a = x.shape[-1], nn.widened(x)
    t.require_equal(x.shape[-2], count, "Det needs square matrices, got {0} by {1}")
    rows, columns = t.iota(a.shape, -2), t.iota(a.shape, -1)

    def eliminate(k: Tensor, a: Tensor, product: Tensor) -> list[Tensor]:
        def row(at: Tensor) -> Tensor:
            return t.reduce_sum(t.where(rows.equals(at), a, 0), -2, keepdims=True)

        def column(of: Tensor) -> Tensor:
            return t.take(of, k[None], -1)

        best = t.argmax(t.where(rows[..., :1] >= k, abs(column(a)), -1), -2, keepdims=True)
        pivots = row(best)
        pivot, swapped = column(pivots), t.where(rows.equals(best), row(k), a)
        factors = t.where(pivot.equals(0), 0, column(swapped) / pivot)
        rest = t.where((rows > k) & (columns > k), swapped - factors * pivots, 0)
        return [rest, product * t.where(best.equals(k), pivot, -pivot)]

    _, product = t.for_loop(count, eliminate, [a, t.full([*a.shape[:-2], 1, 1], 1, a.element)])
    return product.reshape(x.shape[:-2]).to(x.element)
