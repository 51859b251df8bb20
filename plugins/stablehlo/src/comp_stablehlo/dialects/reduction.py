"""Ops that apply a region to elements: reductions, windows, map and sort."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import DYNAMIC, Attr, Body, Operand, Operands, Result, Results, TensorType, attr, i1
from comp_stablehlo.dialects import syntax
from comp_stablehlo.dialects.attributes import PAIRS, Dims, Pairs
from comp_stablehlo.dialects.base import HloOp, Types, spell, types_of
from comp_stablehlo.dialects.types import (
    BOOL,
    FLOAT,
    INT,
    compatible,
    kind_of,
    same_extent,
    same_shape,
    scalar,
    stablehlo,
)


def _promotes(source: Any, target: Any) -> bool:
    a, b = kind_of(source), kind_of(target)
    if (a | b) in (INT | BOOL):
        return bool(source.width <= target.width)
    same_kind = a is b and getattr(source, "expressed", None) is getattr(target, "expressed", None)
    return same_kind and (a is FLOAT or source.width <= target.width)


def accumulators(op: HloOp, name: str, inputs: Sequence[Any], initial: Sequence[Any], spare: Dims = ()) -> list[Any]:
    """The element types that the op's last region combines in; they may be wider than those of the inputs.

    The specification has it combine tensors of rank 0. Older programs keep some of the extents `spare` in them.
    """
    if not op.regions:  # A builder is asking.
        return [tensor.element for tensor in initial]
    region = op.regions[-1]
    returned = types_of(region.entry.terminator.operands)
    if len(returned) != len(inputs) or not all(isinstance(tensor, TensorType) for tensor in returned):
        raise op.error(f"needs its {name} to return {len(inputs)} tensors, not {spell(returned)}")
    op.need_signature(name, region, returned * 2, None)
    for source, start, wide in zip(inputs, initial, returned, strict=True):
        remaining = iter(spare)
        kept = all(any(same_extent(extent, other) for other in remaining) for extent in wide.shape)
        op.require(
            kept and same_shape(start.shape, wide.shape), "combines tensors of rank 0, not {} and {}", start, wide
        )
        fits = _promotes(source.element, wide.element) and _promotes(start.element, wide.element)
        op.require(fits, "cannot combine the elements of {} and {} as {}", source, start, wide)
    return [tensor.element for tensor in returned]


def window_counts(op: HloOp, shape: Dims, window: Dims, padding: Pairs, **steps: Dims) -> Dims:
    """How many windows fit along each dimension. `steps` are the strides, base dilations and window dilations."""
    for name, values in (("the window", window), ("padding", padding), *steps.items()):
        op.need_length(name, values, len(shape))
    for name, factors in steps.items():
        op.require(min(factors, default=1) > 0, "needs positive {}, got {}", name, factors)
    counts = []
    for extent, size, (low, high), stride, base, spread in zip(shape, window, padding, *steps.values(), strict=True):
        padded = low + (extent and (extent - 1) * base + 1) + high
        span = size and (size - 1) * spread + 1
        fitting = 0 if padded == 0 or span > padded else (padded - span) // stride + 1
        counts.append(DYNAMIC if DYNAMIC in (extent, size) else fitting)
    return tuple(counts)


def filled(key: str, default: Any) -> Any:
    """An optional attribute with an entry per window dimension, as a property that is never absent."""
    return property(lambda op: op.attrs.get(key) or (default,) * op.window_rank)


class Reduction(HloOp):
    __slots__ = ()
    traits = frozenset({"pure", "same_sizes"})
    inputs: Operands[TensorType]
    init_values: Operands[TensorType]
    body: Body
    outputs: Results[TensorType]

    def with_shape(self, shape: Dims, spare: Dims) -> Types:
        elements = accumulators(self, "body", types_of(self.inputs), types_of(self.init_values), spare)
        return [TensorType(shape, element) for element in elements]


@stablehlo.op("reduce")
class Reduce(syntax.ReduceSyntax, Reduction):
    """Combines the elements along `dims`. The body takes all the accumulators, then an element of each input."""

    dims: Attr[Dims] = attr("dimensions")

    def infer(self) -> Types:
        shape = self.common_shape(self.inputs)
        self.need_dims("dimensions", self.dims, len(shape))
        kept = tuple([extent for d, extent in enumerate(shape) if d not in self.dims])
        return self.with_shape(kept, kept)


class Windowed(HloOp):
    __slots__ = ()
    given_strides: Attr[Dims | None] = attr("window_strides")
    given_padding: Attr[Pairs | None] = attr("padding", codec=PAIRS)
    window_strides = filled("window_strides", 1)
    padding = filled("padding", (0, 0))

    @property
    def window_rank(self) -> int:
        return len(self.operands[0].type.shape)

    def need_positive(self, window: Dims) -> None:
        self.require(min(window, default=1) > 0, "needs positive window dimensions, got {}", window)


@stablehlo.op("reduce_window")
class ReduceWindow(Reduction, Windowed):
    """Combines the elements of each window of the dilated and padded inputs."""

    window_dimensions: Attr[Dims]
    given_base_dilations: Attr[Dims | None] = attr("base_dilations")
    given_window_dilations: Attr[Dims | None] = attr("window_dilations")
    base_dilations = filled("base_dilations", 1)
    window_dilations = filled("window_dilations", 1)

    def infer(self) -> Types:
        shape = self.common_shape(self.inputs)
        self.need_positive(self.window_dimensions)
        steps = {name: getattr(self, name) for name in ("window_strides", "base_dilations", "window_dilations")}
        counts = window_counts(self, shape, self.window_dimensions, self.padding, **steps)
        return self.with_shape(counts, self.window_dimensions)


@stablehlo.op("select_and_scatter", pure=True)
class SelectAndScatter(Windowed):
    """`select` picks an element in each window of the operand, and `scatter` adds that window's `source` there."""

    operand: Operand[TensorType]
    source: Operand[TensorType]
    init_value: Operand[TensorType]
    window_dimensions: Attr[Dims] = attr(default=())
    select: Body
    scatter: Body
    result: Result[TensorType]

    def infer(self) -> Types:
        operand, source, ones = self.operand.type, self.source.type, (1,) * self.window_rank
        self.need_positive(self.window_dimensions)
        steps = {"window_strides": self.window_strides, "base_dilations": ones, "window_dilations": ones}
        counts = window_counts(self, operand.shape, self.window_dimensions, self.padding, **steps)
        wanted = operand.with_shape(counts)
        self.require(compatible(source, wanted), "needs a source of the type {}, got {}", wanted, source)
        return [operand.with_element(*accumulators(self, "scatter region", [source], [self.init_value.type]))]

    def check(self) -> None:
        self.need_signature("select region", self.select, [scalar(self.operand.type.element)] * 2, [scalar(i1)])


def _element_types(op: Any, repeats: int) -> list[TensorType]:
    return [scalar(value.type.element) for value in op.inputs for _ in range(repeats)]


@stablehlo.op("map", pure=True)
class Map(HloOp):
    """Applies the body to the elements of the inputs at each index."""

    inputs: Operands[TensorType]
    dims: Attr[Dims] = attr("dimensions")
    body: Body
    result: Result[TensorType]

    def check(self) -> None:
        shape, result = self.common_shape(self.inputs), self.result.type
        self.require(self.dims == tuple(range(len(shape))), "needs every dimension, in order, got {}", self.dims)
        self.require(same_shape(shape, result.shape), "cannot change the shape {} to {}", shape, result)
        self.need_signature("body", self.body, _element_types(self, 1), [scalar(result.element)])


@stablehlo.op("sort", pure=True)
class Sort(HloOp):
    """Sorts all inputs together along `dim`. The comparator takes two elements of each input, in turn."""

    inputs: Operands[TensorType]
    dimension: Attr[int] = attr(default=-1)
    is_stable: Attr[bool] = attr(default=False)
    comparator: Body
    outputs: Results[TensorType]

    @property
    def dim(self) -> int:
        """`dimension`, counted from the front."""
        return self.dimension % self.inputs[0].type.rank

    def infer(self) -> Types:
        rank = len(self.common_shape(self.inputs))
        self.require(-rank <= self.dimension < rank, "dimension {} is out of range for rank {}", self.dimension, rank)
        return types_of(self.inputs)

    def check(self) -> None:
        self.need_signature("comparator", self.comparator, _element_types(self, 2), [scalar(i1)])
