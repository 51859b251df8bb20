"""The one op that StableHLO spells only as a custom call, in a dialect of its own until shapes are known."""

from __future__ import annotations

from comp.ir import Body, Dialect, Op, Operand, Operands, Results, TensorType

hlo_ext = Dialect("hlo_ext", "What JAX's custom calls add to StableHLO, until extents are known.")


@hlo_ext.op("dynamic_reduce_window", pure=True, same_sizes=True)
class DynamicReduceWindow(Op):
    """`stablehlo.reduce_window`, with the windows' geometry as operands."""

    inputs: Operands[TensorType]
    init_values: Operands[TensorType]
    window_dimensions: Operand[TensorType]
    window_strides: Operand[TensorType]
    base_dilations: Operand[TensorType]
    window_dilations: Operand[TensorType]
    padding: Operand[TensorType]
    body: Body
    outputs: Results[TensorType]
