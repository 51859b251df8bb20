"""Reductions and running reductions. Narrow floats are summed as f32."""

from __future__ import annotations

from collections.abc import Callable

from comp.ir import f64
from comp_onnx.convert.folding import fold_reduction
from comp_onnx.convert.table import Axes, lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor, nn

Reduction = Callable[[Tensor, Axes, bool], Tensor]


def _real(x: Tensor) -> Tensor:
    return x if x.is_a(t.FLOAT) else x.to(f64)


REDUCTIONS: dict[str, Reduction] = {
    "ReduceSum": t.reduce_sum,
    "ReduceProd": t.reduce_prod,
    "ReduceMax": t.reduce_max,
    "ReduceMin": t.reduce_min,
    "ReduceMean": t.mean,
    "ReduceL1": lambda x, *how: t.reduce_sum(abs(x), *how),
    "ReduceL2": lambda x, *how: t.sqrt(_real(t.reduce_sum(x * x, *how))),
    "ReduceSumSquare": lambda x, *how: t.reduce_sum(x * x, *how),
    "ReduceLogSum": lambda x, *how: t.log(_real(t.reduce_sum(x, *how))),
    "ReduceLogSumExp": lambda x, *how: nn.log_sum_exp(_real(x), *how),
}
_OF_EXTENTS = {"ReduceSum": "Add", "ReduceProd": "Mul", "ReduceMax": "Max", "ReduceMin": "Min"}


def _add_reduction(name: str, reduction: Reduction) -> None:
    @lowering.op(name)
    def convert(x: Tensor, axes: Axes = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
        dims = x.axes(axes if axes or noop_with_empty_axes else None)
        if (
            dims
            and name in _OF_EXTENTS
            and (folded := fold_reduction(_OF_EXTENTS[name], x, bool(keepdims))) is not None
        ):
            return folded
        return reduction(nn.widened(x), dims, bool(keepdims)).to(x.element)


for _row in REDUCTIONS.items():
    _add_reduction(*_row)


def _position_of(find: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def convert(x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
        return find(x, axis, bool(keepdims), bool(select_last_index))

    return convert


def _running(accumulate: Callable[..., Tensor], neutral: int) -> Callable[..., Tensor]:
    def convert(x: Tensor, axis: int, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
        if exclusive and x.shape[x.axis(axis)] != 0:
            x = t.pad_along(x, axis, *((-1, 1) if reverse else (1, -1)), neutral)  # type: ignore[call-arg, misc]
        return accumulate(nn.widened(x), axis, bool(reverse)).to(x.element)

    return convert


lowering.family({"ArgMax": _position_of(t.argmax), "ArgMin": _position_of(t.argmin)})
lowering.family({"CumSum": _running(t.cumsum, 0), "CumProd": _running(t.cumprod, 1)})
