"""Matrix products and distances. Narrow floats are summed as f32."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import i32, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Operand, Tensor, nn
from comp_torch.rules.elementwise import scaled
from comp_torch.rules.promotion import computed_as
from comp_torch.rules.reductions import vector_norm
from comp_torch.rules.table import Out, family, rule, widened


def product(x: Tensor, y: Tensor) -> Tensor:
    return t.matmul(x, y, computed_as(x.element))


def _added(start: Tensor, total: Tensor, beta: Operand, alpha: Operand) -> Any:
    """With a `beta` of 0, not even NaNs come through."""
    return scaled(total, alpha) if beta == 0 else scaled(total, alpha) + scaled(start.to(total.element), beta)


family(
    {
        "mm bmm mv dot": lambda x, y, *_: product(x, y),
        "vdot": lambda x, y: product(t.conj(x), y),
        "_int_mm": lambda x, y: t.matmul(x.to(i32), y.to(i32)),
        "addmm baddbmm addmv": lambda z, x, y, *, beta=1, alpha=1: _added(z, product(x, y), beta, alpha),
        "addbmm": lambda z, x, y, *, beta=1, alpha=1: _added(z, t.reduce_sum(product(x, y), 0), beta, alpha),
        "_weight_int8pack_mm": lambda x, weight, scales: product(x, weight.to(x.element).mT) * nn.widened(scales),
    }
)


@rule("_grouped_mm transformers.grouped_mm_fallback")
def grouped_product(x: Tensor, y: Tensor, ends: Tensor | None = None, bias: Any = None, *_: Any, out: Out) -> Tensor:
    """A matrix among the operands is cut into groups at `ends`; the other has a matrix for each group."""
    if bias is not None:
        raise t.refuse("takes no bias")
    if ends is None:
        return product(x, y)
    if x.rank == 3:
        return grouped_product(y.mT, x.mT, ends, out=Out(out.shape[::-1], out.element)).mT
    limits = t.pad_along(ends.to(i64), 0, 1, 0)

    def step(group: Tensor, total: Tensor) -> Tensor:
        first = t.as_extent(t.take(limits, group))
        count = t.as_extent(t.take(limits, group + 1)) - first
        if y.rank == 3:
            part = product(x.narrow(0, first, count), t.take(y, group))
            return t.overwrite(total, part.to(out.element), [first, 0])
        part = product(x.narrow(1, first, count), y.narrow(0, first, count))
        return t.overwrite(total, part.to(out.element)[None], [group, 0, 0])

    return t.for_loop(ends.shape[0], step, [t.full(out.shape, 0, out.element)])[0]


@rule("transformers.grouped_mm_fallback_backward")
def grouped_product_backward(x: Tensor, y: Tensor, ends: Tensor, grad: Tensor, *, outs: list[Out]) -> list[Tensor]:
    """transformers' mixtures of experts call an operator of their own, unless their weights are bf16."""
    return [grouped_product(grad, y.mT, ends, out=outs[0]), grouped_product(x.mT, grad, ends, out=outs[1])]


@rule("_trilinear", widened)
def trilinear(x: Tensor, y: Tensor, z: Tensor, *dims: Sequence[int]) -> Tensor:
    return t.reduce_sum(x.unsqueeze(*dims[0]) * y.unsqueeze(*dims[1]) * z.unsqueeze(*dims[2]), dims[3])


@rule("_cdist_forward", widened)
def distances(x: Tensor, y: Tensor, order: float, *_: Any) -> Tensor:
    return vector_norm(x[..., :, None, :] - y[..., None, :, :], order, [-1])


@rule("_pdist_forward", widened)
def pair_distances(x: Tensor, order: float = 2, *, out: Out) -> Tensor:
    square = [x.shape[0]] * 2
    first, second = t.unravel(t.true_positions(t.iota(square, 0) < t.iota(square, 1), out.shape[0]), square)
    return vector_norm(t.take(x, first) - t.take(x, second), order, [-1])
