"""The pass `stablehlo-winograd`: 3×3 convolutions with constant weights, in up to four times fewer multiplications."""

from __future__ import annotations

from typing import Any

from comp.context import Context
from comp.ir import Op, Value, f32
from comp_linalg.costs import CostModel
from comp_stablehlo.dialects import stablehlo as hlo

_SIZES = 2, 4  # of a tile of outputs
_LARGEST_WEIGHT = 2.0**40  # with less, no transform overflows


def run(root: Op, context: Context) -> None:
    for op in [op for op in root.walk() if isinstance(op, hlo.Convolution) and _is_plain(op)]:
        batch, _, *image = (op.result.type.shape[d] for d in op.numbers.output)
        inputs, outputs = (op.rhs.type.shape[d] for d in op.numbers.kernel[:2])
        size = min([0, *_SIZES], key=lambda m: CostModel.of(op).convolution_cycles(m, batch, image, inputs, outputs))
        if size and (known := _known(op.rhs)) is not None and abs(known).max() < _LARGEST_WEIGHT:
            from comp_stablehlo.to_linalg.winograd.transforms import rewrite  # The tensor builder is slow to import.

            rewrite(op, size, known)


def _is_plain(op: hlo.Convolution) -> bool:
    types = [value.type for value in (op.lhs, op.rhs, op.result)]
    if not all(type.is_static and type.size and type.element is f32 for type in types):
        return False
    steps = *op.window_strides, *op.lhs_dilation, *op.rhs_dilation, op.feature_group_count, op.batch_group_count
    is_default = all("DEFAULT" in str(each) for each in op.attrs.get("precision_config") or ())
    taps = [op.rhs.type.shape[d] for d in op.numbers.kernel_spatial_dimensions]
    return taps == [3, 3] and set(steps) == {1} and not any(op.window_reversal) and is_default


def _known(value: Value) -> Any:
    owner: Any = value.owner
    if type(owner) is hlo.Transpose and (known := _known(owner.operand)) is not None:
        return known.transpose(owner.dims)
    return owner.value.array if type(owner) is hlo.Constant else None
