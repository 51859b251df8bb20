"""The pass `stablehlo-preprocess`: ops that others can express become those, so that targets lower fewer."""

from __future__ import annotations

from typing import Any

from comp.context import Context
from comp.ir import DYNAMIC, Builder, DenseAttr, NumberAttr, Op, Value, constant_of, i64, index
from comp.rewrite import PatternSet
from comp_shape import shapex
from comp_shape.extents import Extent, broadcast_extents, extents
from comp_stablehlo.dialects import chlo
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import batch_norm, bounded, dot_algorithms, einsum, loops
from comp_stablehlo.prepare.building import broadcast, cast, constant, convert, element_at, full, shape_operand
from comp_stablehlo.prepare.scan import apply_if_needed
from comp_std import arith, func

patterns = PatternSet(batch_norm.patterns, bounded.patterns, dot_algorithms.patterns, einsum.patterns, loops.patterns)


def run(root: Op, context: Context) -> None:
    apply_if_needed(root, patterns)


@patterns.pattern
def call_decomposition(op: hlo.Composite, b: Builder) -> Op:
    return b.create(func.Call, op.operands, callee=op.decomposition, types=hlo.types_of(op.results))


@patterns.pattern
def plain_constant(op: arith.Constant | chlo.Constant, b: Builder) -> Value | None:
    """Tensors have one kind of constant, which StableHLO's folds know."""
    return b.emit(hlo.Constant, value=op.value) if isinstance(op.value, DenseAttr) else None


@patterns.pattern
def constant_like(op: chlo.ConstantLike, b: Builder) -> Value:
    number = op.value.value if isinstance(op.value, NumberAttr) else op.value
    if not isinstance(number, (int, float, complex)):
        raise op.error(f"needs a number as its value, got {number}")
    return cast(b, full(b, number, op.result.type.element, extents(op.operand, b)), op.result.type)


@patterns.pattern
def ranked_broadcast(op: shapex.RankedBroadcastInDim, b: Builder) -> Value:
    sizes = [
        b.emit(shapex.RankedDim, op.shape, index=dim, type=index) if size == DYNAMIC else size
        for dim, size in enumerate(op.result.type.shape)
    ]
    return cast(b, broadcast(b, op.operand, sizes, op.dims), op.result.type)


@patterns.pattern
def explicit_broadcasts(op: chlo.Broadcasting, b: Builder) -> Value:
    """chlo.broadcast_add(x, y) -> add(broadcast(x), broadcast(y)), and so on."""
    rank, given = op.result.type.rank, op.attrs.get("broadcast_dimensions")
    columns: list[list[Extent]] = [[] for _ in range(rank)]
    placements = []
    for operand in op.operands:
        own = operand.type.rank
        placements.append(given if given is not None and own < rank else range(rank - own, rank))
        for dim, size in zip(placements[-1], extents(operand, b), strict=True):
            columns[dim].append(size)
    sizes = [broadcast_extents(b, column) for column in columns]
    operands = [broadcast(b, operand, sizes, dims) for operand, dims in zip(op.operands, placements, strict=True)]
    attrs = {key: value for key, value in op.attrs.items() if key in op.plain.schema.attrs}
    return b.emit(op.plain, *operands, type=op.result.type, **attrs)


@patterns.pattern
def leading_broadcast(op: hlo.Broadcast, b: Builder) -> Value:
    dims = range(len(op.sizes), op.result.type.rank)
    return cast(b, broadcast(b, op.operand, [*op.sizes, *extents(op.operand, b)], dims), op.result.type)


@patterns.pattern
def general_dot(op: hlo.Dot, b: Builder) -> Value:
    numbers = hlo.DotNumbers((), (), (op.lhs.type.rank - 1,), (0,))
    return b.emit(hlo.DotGeneral, *op.operands, numbers=numbers, type=op.result.type)


@patterns.pattern
def gather_selection(op: hlo.TorchIndexSelect, b: Builder) -> Value:
    source, picked = op.operand.type, op.index.type
    dim = op.dim + source.rank * (op.dim < 0)
    shared = op.batch_dims + picked.rank * (op.batch_dims < 0)
    if not (0 <= shared <= min(dim, picked.rank) and dim < source.rank):
        raise op.error(f"cannot index dimension {op.dim} of {source} with {op.batch_dims} batch dimensions")
    batch, added = tuple(range(shared)), picked.rank - shared
    offsets = (*range(shared, dim), *range(dim + added, source.rank + added - 1))
    numbers = hlo.GatherNumbers(offsets, (dim,), batch, batch, (dim,), picked.rank)
    sizes = [1 if d < shared or d == dim else size for d, size in enumerate(extents(op.operand, b))]
    gathered = b.emit(hlo.DynamicGather, *op.operands, shape_operand(b, sizes), numbers=numbers, type=op.result.type)
    gathered.owner.verify()  # type: ignore[union-attr]
    return gathered


@patterns.pattern
def pad_before_convolving(op: hlo.DynamicConv, b: Builder) -> Value:
    """dynamic_conv(x, w, padding) -> convolution(dynamic_pad(x, padding), w), unless the padding is a constant."""
    lhs, attrs = op.lhs, dict(op.attrs)
    if known := constant_of(op.padding):
        attrs["padding"] = tuple(map(tuple, known.array.tolist()))
    else:
        amounts: list[list[Extent]] = [[0] * lhs.type.rank for _ in range(3)]
        for i, dim in enumerate(op.numbers.input_spatial_dimensions):
            low, high = (element_at(b, op.padding, i, side) for side in (0, 1))
            amounts[0][dim], amounts[1][dim], amounts[2][dim] = low, high, op.lhs_dilation[i] - 1
        zero = constant(b, 0, lhs.type.element)
        lhs = b.emit(hlo.DynamicPad, lhs, zero, *(shape_operand(b, sizes) for sizes in amounts))
        attrs.pop("lhs_dilation", None)
    return b.emit(hlo.Convolution, lhs, op.rhs, type=op.result.type, **attrs)


@patterns.on(hlo.Reduce, hlo.ReduceWindow)
def refuse_shaped_initial_values(op: hlo.Reduction, b: Builder) -> None:
    """MLIR's verifier lets these pass, but the specification gives them no meaning."""
    for value in op.init_values:
        if value.type.rank:
            raise op.error(f"needs initial values of rank 0, got {value.type}")


@patterns.on(hlo.Reduce, hlo.ReduceWindow, hlo.Scatter)
def promote_operands(op: Any, b: Builder) -> bool:
    """Where the body combines in a wider type than the operands have, they are converted first."""
    operands, count = list(op.operands), len(op.results)
    for i, result in enumerate(op.results):
        for position in (i, len(operands) - count + i):
            operands[position] = convert(b, operands[position], result.type.element)
    changed = tuple(operands) != op.operands
    if changed:
        op.set_operands(operands)
    return changed


@patterns.pattern
def overwrite_one_window(op: hlo.Scatter, b: Builder) -> Value | None:
    """A scatter that replaces one window, at a constant place inside the operand, is a dynamic_update_slice."""
    known, numbers, body = constant_of(op.scatter_indices), op.numbers, op.body.entry
    if known is None or len(op.results) != 1 or body.terminator.operands[0] is not body.args[1]:
        return None
    (operand,), (update,) = op.inputs, op.updates
    if not (operand.type.is_static and update.type.is_static) or len(numbers.update_window_dims) != update.type.rank:
        return None
    window = iter(update.type.shape)
    sizes = [1 if d in numbers.inserted_window_dims else next(window) for d in range(operand.type.rank)]
    given = dict(zip(numbers.scatter_dims_to_operand_dims, map(int, known.array.flat), strict=True))
    starts = [given.get(d, 0) for d in range(operand.type.rank)]
    if not all(0 <= start <= n - size for start, size, n in zip(starts, sizes, operand.type.shape, strict=True)):
        return None
    update = b.emit(hlo.Reshape, update, type=update.type.with_shape(sizes))
    return b.emit(
        hlo.DynamicUpdateSlice, operand, update, [constant(b, s, i64) for s in starts], type=op.results[0].type
    )
