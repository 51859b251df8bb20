"""Reductions and running reductions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from comp.ir import f64, i1, i64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn
from comp_torch.rules.elementwise import power
from comp_torch.rules.promotion import promoted
from comp_torch.rules.table import at_least_1d, family, rule, widened


def _axes(dims: Any) -> Any:
    """No dimensions means all of them."""
    return None if dims == [] else dims


def _over(reduction: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, dims=None, keepdim=False: reduction(x, _axes(dims), keepdim)


def _position(largest: bool) -> Callable[..., Tensor]:
    def find(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        x, dim = (x.reshape([x.size]), 0) if dim is None else (x, dim)
        return t.arg_extreme(x, dim, largest, keepdim)[1]

    return find


family(
    {
        "sum prims.sum": _over(t.reduce_sum),
        "prod prims.prod": _over(t.reduce_prod),
        "mean": _over(t.mean),
        "amax max.default prims.amax": _over(t.reduce_max),
        "amin min.default prims.amin": _over(t.reduce_min),
        "logsumexp": _over(nn.log_sum_exp),
        "cumsum": t.cumsum,
        "cumprod": t.cumprod,
    },
    promoted,
    at_least_1d,
)
family(
    {
        "any": lambda x, dims=None, keepdim=False: t.reduce_any(x.to(i1), dims, keepdim),
        "all": lambda x, dims=None, keepdim=False: t.reduce_all(x.to(i1), dims, keepdim),
        "_is_any_true": t.reduce_any,
        "_is_all_true": t.reduce_all,
        "argmax": _position(largest=True),
        "argmin": _position(largest=False),
        "max.dim": lambda x, dim, keepdim=False: (t.reduce_max(x, dim, keepdim), t.argmax(x, dim, keepdim)),
        "min.dim": lambda x, dim, keepdim=False: (t.reduce_min(x, dim, keepdim), t.argmin(x, dim, keepdim)),
        "cummax": lambda x, dim: t.running_extreme(x, dim, largest=True),
        "cummin": lambda x, dim: t.running_extreme(x, dim, largest=False),
    },
    at_least_1d,
    widened,
)


def log_add_exp(x: Tensor, y: Tensor) -> Tensor:
    return t.where(x.equals(y), x + math.log(2), t.maximum(x, y) + t.log1p(t.exp(-abs(x - y))))


@rule("logcumsumexp _logcumsumexp", promoted, at_least_1d)
def log_cumulative_sum_exp(x: Tensor, dim: int) -> Tensor:
    return t.cumulative([x], [-math.inf], log_add_exp, dim)[0]


@rule("var_mean.correction", at_least_1d, widened)
def var_mean(x: Tensor, dims: Any = None, *, correction: Any = 1, keepdim: bool = False) -> list[Tensor]:
    axes = x.axes(_axes(dims))
    mean = t.mean(x, axes, keepdims=True)
    deviation = abs(x - mean) if x.is_a(t.COMPLEX) else x - mean
    freedom = t.maximum(t.scalar(t.count_of(x, axes), deviation.element) - correction, 0)
    return [t.reduce_sum(deviation * deviation, axes, keepdim) / freedom, mean if keepdim else mean.squeeze(*axes)]


@rule("var.correction prims.var", at_least_1d, widened)
def var(x: Tensor, dims: Any = None, correction: Any = 1, keepdim: bool = False) -> Tensor:
    return var_mean(x, dims, correction=correction, keepdim=keepdim)[0]


@rule("linalg_vector_norm", at_least_1d, widened)
def vector_norm(x: Tensor, order: float = 2, dims: Any = None, keepdim: bool = False, *, out: Any = None) -> Tensor:
    size, axes = abs(x).to(f64) if out and out.element is f64 else abs(x), _axes(dims)
    if math.isinf(order):
        return t.maximum((t.reduce_max if order > 0 else t.reduce_min)(size, axes, keepdim), 0)
    if order == 0:
        return t.reduce_sum(size.differs(0).to(size.element), axes, keepdim)
    return power(t.reduce_sum(power(size, order), axes, keepdim), 1 / order)


@rule("hash_tensor", at_least_1d)
def hash_tensor(x: Tensor, dims: Any = None, *, keepdim: bool = False) -> Tensor:
    bits = x.to(f64).bitcast(i64) if x.is_a(t.FLOAT) else x.to(i64)
    return t.reduce([bits], [0], Tensor.__xor__, _axes(dims), keepdim)[0]
