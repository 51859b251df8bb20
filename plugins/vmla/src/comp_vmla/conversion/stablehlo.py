"""Patterns for StableHLO: an op becomes the VMLA op of its name, and a table gives that op's attributes."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any

from comp.conversion import ConversionBuilder
from comp.ir import ComplexType, Op, Value, index
from comp.rewrite import PatternSet
from comp_stablehlo.dialects import stablehlo as hlo
from comp_std import arith
from comp_vmla.conversion.regions import body_of
from comp_vmla.ops import BUFFER, KERNEL_OPS, Constant, emit

Attributes = dict[str, Any]


def _fields(*same: str, **renamed: str) -> Callable[[Any], Attributes]:
    fields = {name: name for name in same} | renamed
    return lambda op: {keyword: getattr(op, field) for keyword, field in fields.items()}


def _shape(op: Op) -> Attributes:
    return {"shape": op.results[0].type.shape}


def _dtype(op: Op) -> Attributes:
    return {"dtype": op.results[0].type.element}


def _dtypes(op: Op) -> Attributes:
    return {"dtypes": tuple(result.type.element for result in op.results)}


def _comparison(op: hlo.Compare) -> Attributes:
    return {"direction": op.direction, "total_order": op.compare_type == "TOTALORDER"}


def _index_numbers(op: hlo.Gathering | hlo.Scatter) -> Attributes:
    """Gather and scatter have the same dimension numbers, in the same order, under different names."""
    keywords = (
        "window_dims",
        "dropped_dims",
        "operand_batching_dims",
        "indices_batching_dims",
        "index_map",
        "vector_dim",
    )
    return dict(zip(keywords, astuple(op.numbers), strict=True))


def _dot_numbers(op: hlo.DotGeneral) -> Attributes:
    return dict(zip(("lhs_batch", "rhs_batch", "lhs_summed", "rhs_summed"), astuple(op.numbers), strict=True))


def _convolution(op: hlo.Convolving) -> Attributes:
    layouts = {"lhs_layout": op.numbers.input, "rhs_layout": op.numbers.kernel, "result_layout": op.numbers.output}
    return {
        **{keyword: layout[2:] + layout[:2] for keyword, layout in layouts.items()},
        "strides": op.window_strides,
        "base_dilations": op.lhs_dilation,
        "window_dilations": op.rhs_dilation,
        "reversed_dims": tuple(d for d, flipped in enumerate(op.window_reversal) if flipped),
        "feature_groups": op.feature_group_count,
        "batch_groups": op.batch_group_count,
    }


_window = _fields("padding", sizes="window_dimensions", strides="window_strides")

ATTRIBUTES: dict[type[Op], Sequence[Callable[[Any], Attributes]]] = {
    hlo.BitcastConvert: [_dtype],
    hlo.BroadcastInDim: [_shape, _fields("dims")],
    hlo.Cholesky: [_fields("lower")],
    hlo.Compare: [_comparison],
    hlo.Concatenate: [_fields("dim")],
    hlo.Convert: [_dtype],
    hlo.Convolution: [_convolution, _fields("padding"), _dtype],
    hlo.DotGeneral: [_dot_numbers, _dtype],
    hlo.DynamicBroadcastInDim: [_fields("dims")],
    hlo.DynamicConv: [_convolution, _dtype],
    hlo.DynamicGather: [_index_numbers],
    hlo.DynamicIota: [_fields("dim"), _dtype],
    hlo.DynamicSlice: [_fields("sizes")],
    hlo.Fft: [_fields(kind="fft_type", lengths="fft_length"), _dtype],
    hlo.Gather: [_index_numbers, _fields(sizes="slice_sizes")],
    hlo.Iota: [_shape, _fields("dim"), _dtype],
    hlo.Pad: [_fields("low", "high", "interior")],
    hlo.Reduce: [_fields("dims"), _dtypes],
    hlo.ReducePrecision: [_fields("exponent_bits", "mantissa_bits")],
    hlo.ReduceWindow: [_window, _fields("base_dilations", "window_dilations"), _dtypes],
    hlo.Reshape: [_shape],
    hlo.Reverse: [_fields("dims")],
    hlo.Scatter: [_index_numbers, _dtypes],
    hlo.SelectAndScatter: [_window, _dtype],
    hlo.Slice: [_fields("strides", starts="start_indices", limits="limit_indices")],
    hlo.Sort: [_fields(dim="dimension")],
    hlo.Transpose: [_fields("dims")],
    hlo.TriangularSolve: [_fields("left_side", "lower", "unit_diagonal", transpose="transpose_a")],
}

patterns = PatternSet()


@patterns.on(*(op for name, op in hlo.stablehlo.ops.items() if name in KERNEL_OPS))
def same_name(op: Op, b: ConversionBuilder) -> Op | None:
    if any(b.types.convert(value.type) is not BUFFER for value in (*op.operands, *op.results)):
        return None
    if isinstance(op, hlo.Remainder) and isinstance(op.result.type.element, ComplexType):
        raise op.error("of complex numbers has no definition in the specification")
    attrs = {key: value for part in ATTRIBUTES.get(type(op), ()) for key, value in part(op).items()}
    operands = [*(body_of(b, region) for region in op.regions), *b.all_converted(op.operands)]
    return b.create(KERNEL_OPS[op.op_name.partition(".")[2]], operands, types=[BUFFER] * len(op.results), **attrs)


@patterns.pattern
def constant(op: hlo.Constant, b: ConversionBuilder) -> Value:
    return b.emit(Constant, value=op.value, type=BUFFER)


@patterns.pattern
def barrier(op: hlo.OptimizationBarrier, b: ConversionBuilder) -> list[Value]:
    return b.all_converted(op.operands)


@patterns.pattern
def dimension_size(op: hlo.GetDimensionSize, b: ConversionBuilder) -> Value:
    extent = emit(b, "dim", b.converted(op.operand), arith.constant(b, op.dim), type=index)
    return emit(b, "from_elements", extent, shape=(), dtype=op.result.type.element)
