"""Patterns for the standard dialects and for shapex."""

from comp.conversion import ConversionBuilder, retype
from comp.ir import Builder, DenseAttr, Op, TensorType, Value, index, symbols
from comp.rewrite import PatternSet
from comp_shape import shapex
from comp_shape.extents import as_value, shape_extents
from comp_std import arith, cf, func, scf, tensor
from comp_vmla.flat import FLAT
from comp_vmla.ops import BUFFER, Constant, emit

patterns = PatternSet()
patterns.on(*func.func.ops.values(), *scf.scf.ops.values(), *cf.cf.ops.values())(retype)


@patterns.pattern
def constant(op: arith.Constant, b: ConversionBuilder) -> Value | None:
    return b.emit(Constant, value=op.value, type=BUFFER) if isinstance(op.value, DenseAttr) else None


@patterns.pattern
def select_buffer(op: arith.Select, b: ConversionBuilder) -> bool | None:
    return None if isinstance(op.operands[0].type, TensorType) else retype(op, b)


@patterns.pattern
def cast(op: tensor.Cast, b: ConversionBuilder) -> Value:
    return b.converted(op.source)


@patterns.pattern
def dim(op: tensor.Dim, b: ConversionBuilder) -> Value:
    buffer, axis = b.converted(op.source), arith.integer_of(op.index)
    shape = buffer.owner.shape if isinstance(buffer.owner, shapex.TieShape) else None
    if shape and isinstance(shape.owner, shapex.MakeRankedShape) and axis in range(len(shape.type.shape)):
        return b.emit(shapex.RankedDim, shape, index=axis)
    return emit(b, "dim", buffer, op.index, type=index)


@patterns.pattern
def extract(op: tensor.Extract, b: ConversionBuilder) -> Value:
    return emit(b, "extract", b.converted(op.source), *op.indices, type=op.result.type)


@patterns.pattern
def from_elements(op: tensor.FromElements, b: ConversionBuilder) -> Value:
    return emit(b, "from_elements", *op.elements, shape=op.result.type.shape, dtype=op.result.type.element)


def _extent_buffer(b: Builder, shape: Value) -> Value:
    extents = [as_value(b, extent) for extent in shape_extents(shape, b)]
    return emit(b, "from_elements", *extents, shape=(len(extents),), dtype=index)


@patterns.pattern
def to_extent_tensor(op: shapex.ToExtentTensor, b: ConversionBuilder) -> Value:
    return emit(b, "convert", _extent_buffer(b, op.shape), dtype=op.result.type.element)


@patterns.pattern
def ranked_broadcast(op: shapex.RankedBroadcastInDim, b: ConversionBuilder) -> Value:
    return emit(b, "dynamic_broadcast_in_dim", b.converted(op.operand), _extent_buffer(b, op.shape), dims=op.dims)


def flatten_custom_calls(root: Op) -> None:
    """Give custom calls, and the declarations that they call, the VM's flat form."""
    declared = {name: op for name, op in symbols(root).items() if "comp.custom_call" in op.attrs}
    calls = [op for op in root.walk() if isinstance(op, func.Call) and op.callee in declared] if declared else []
    for op in (*calls, *declared.values()):
        retype(op, ConversionBuilder(FLAT, op))
