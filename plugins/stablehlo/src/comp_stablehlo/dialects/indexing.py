"""Gather and scatter, which read and write windows at computed indices."""

from __future__ import annotations

from comp.ir import DYNAMIC, Attr, Body, Operand, Operands, Results, TensorType, Value, attr
from comp_stablehlo.dialects.attributes import Dims, GatherNumbers, ScatterNumbers
from comp_stablehlo.dialects.base import HloOp, Types, known_integers, types_of
from comp_stablehlo.dialects.movement import Movement
from comp_stablehlo.dialects.reduction import accumulators
from comp_stablehlo.dialects.types import INT, same_extent, same_shape, scalar, stablehlo


def _batch_shape(op: HloOp, numbers: GatherNumbers | ScatterNumbers, operand: Dims, indices: Value) -> Dims:
    """The indices' shape without the index vector. Both kinds of numbers hold the same things in the same order."""
    window, dropped, batching, index_batching, index_map, vector_dim = vars(numbers).values()
    names = list(vars(numbers))
    shape, rank = indices.type.shape, len(operand)
    op.need(indices, INT)
    op.need_dim("index_vector_dim", vector_dim, len(shape) + 1)
    batch: Dims = shape[:vector_dim] + shape[vector_dim + 1 :]
    op.need_dims(names[0], window, len(batch) + len(window), ordered=True)
    op.need_dims(names[1], dropped, rank, ordered=True)
    op.need_dims(names[2], batching, rank, ordered=True)
    op.need_dims(f"{names[1]} and {names[2]}", dropped + batching, rank)
    op.need_dims(f"{names[4]} and {names[2]}", index_map + batching, rank)
    op.need_dims(names[3], index_batching, len(shape))
    op.require(vector_dim not in index_batching, "{} {} include index_vector_dim", names[3], index_batching)
    counted = len(window + dropped + batching)
    op.require(counted == rank, "has {} entries in {}, {} and {}, for an operand of rank {}", counted, *names[:3], rank)
    extents = [operand[d] for d in batching], [shape[d] for d in index_batching]
    op.require(same_shape(*extents), "has batching extents {} in its operand, but {} in its indices", *extents)
    length = shape[vector_dim] if vector_dim < len(shape) else 1
    op.require(
        same_extent(length, len(index_map)), "has index vectors of length {} for {} {}", length, names[4], index_map
    )
    return batch


class Gathering(Movement):
    __slots__ = ()
    start_indices: Operand[TensorType]
    numbers: Attr[GatherNumbers] = attr("dimension_numbers")
    indices_are_sorted: Attr[bool] = attr(default=False)

    def with_sizes(self, sizes: Dims, known: bool) -> Types:
        source, numbers = self.operand.type, self.numbers
        batch = iter(_batch_shape(self, numbers, source.shape, self.start_indices))
        dropped = numbers.collapsed_slice_dims + numbers.operand_batching_dims
        if known:
            self.need_length("slice_sizes", sizes, source.rank)
            fits = all(s >= 0 and (e == DYNAMIC or s <= e) for s, e in zip(sizes, source.shape, strict=True))
            self.require(fits, "cannot fit slices of the shape {} in {}", sizes, source)
            self.require(all(sizes[d] <= 1 for d in dropped), "cannot drop dimensions {} of slices {}", dropped, sizes)
        window = (size for d, size in enumerate(sizes) if d not in dropped)
        indices_rank = self.start_indices.type.rank
        rank = len(numbers.offset_dims) + indices_rank - (numbers.index_vector_dim < indices_rank)
        return [source.with_shape([next(window if d in numbers.offset_dims else batch) for d in range(rank)])]


@stablehlo.op("gather")
class Gather(Gathering):
    """A slice of the operand for each index vector. Starts are clamped so that slices lie inside the operand."""

    slice_sizes: Attr[Dims]

    def infer(self) -> Types:
        return self.with_sizes(self.slice_sizes, known=True)


@stablehlo.op("dynamic_gather")
class DynamicGather(Gathering):
    """`gather`, with the slices' shape as an operand."""

    slice_sizes: Operand[TensorType]
    memoized = False

    def infer(self) -> Types:
        rank = self.operand.type.rank
        self.need_extents("slice_sizes", self.slice_sizes, rank)
        sizes = known_integers(self.slice_sizes)
        return self.with_sizes(tuple(sizes or [DYNAMIC] * rank), known=sizes is not None)


@stablehlo.op("scatter", pure=True, same_sizes=True)
class Scatter(HloOp):
    """The inputs, with a window of updates combined in at each index vector. Updates outside them are dropped."""

    inputs: Operands[TensorType]
    scatter_indices: Operand[TensorType]
    updates: Operands[TensorType]
    numbers: Attr[ScatterNumbers] = attr("scatter_dimension_numbers")
    indices_are_sorted: Attr[bool] = attr(default=False)
    unique_indices: Attr[bool] = attr(default=False)
    body: Body
    outputs: Results[TensorType]

    def infer(self) -> Types:
        shape, updates, numbers = self.common_shape(self.inputs), self.common_shape(self.updates), self.numbers
        batch, window = _batch_shape(self, numbers, shape, self.scatter_indices), numbers.update_window_dims
        self.need_rank("updates", self.updates[0], len(batch) + len(window))
        found = [extent for d, extent in enumerate(updates) if d not in window]
        self.require(same_shape(found, batch), "has updates for {} windows, but indices for {}", found, batch)
        dropped = numbers.inserted_window_dims + numbers.input_batching_dims
        room = [extent for d, extent in enumerate(shape) if d not in dropped]
        fits = all(extent == DYNAMIC or updates[d] <= extent for d, extent in zip(window, room, strict=True))
        self.require(fits, "cannot fit windows of the shape {} in {}", [updates[d] for d in window], room)
        inputs = types_of(self.inputs)
        elements = accumulators(self, "body", inputs, [scalar(value.type.element) for value in self.updates])
        return [tensor.with_element(element) for tensor, element in zip(inputs, elements, strict=True)]


@stablehlo.op("torch_index_select")
class TorchIndexSelect(Movement):
    """Indexes dimension `dim` by `index`, with which the operand shares its first `batch_dims` dimensions."""

    index: Operand[TensorType]
    dim: Attr[int]
    batch_dims: Attr[int]
