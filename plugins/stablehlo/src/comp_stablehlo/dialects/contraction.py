"""Sums of products: dots, einsums and convolutions."""

from __future__ import annotations

from collections.abc import Iterator

from comp.ir import DYNAMIC, Attr, Operand, Operands, TensorType, Value, attr
from comp_stablehlo.dialects import syntax
from comp_stablehlo.dialects.attributes import (
    PAIRS,
    PRECISIONS,
    BlockScaling,
    ConvNumbers,
    Dims,
    DotAlgorithm,
    DotNumbers,
    DotScaling,
    DotSparsity,
    Pairs,
    Sparsity,
)
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, Types, known_integers
from comp_stablehlo.dialects.movement import TensorOp
from comp_stablehlo.dialects.reduction import filled, window_counts
from comp_stablehlo.dialects.types import FLOAT, INT, QuantizedType, kind_of, same_extent, same_shape, stablehlo


class Contraction(TensorOp):
    """The result may have a wider element type than the operands."""

    __slots__ = ()
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    precision_config: Attr[tuple[str, ...]] = attr(default=(), codec=PRECISIONS)
    kinds = ANY_OR_PER_AXIS
    any_result_element = True
    spellings = syntax.DOT_SPELLINGS

    def check(self) -> None:
        self.require(len(self.precision_config) <= 2, "needs a precision per operand, got {}", self.precision_config)
        lhs, rhs, result = (value.type.element for value in (self.lhs, self.rhs, self.result))
        if isinstance(lhs, QuantizedType):
            self.require(lhs.axis is None, "cannot have its lhs quantized per axis")
            self.require(isinstance(rhs, QuantizedType), "needs a quantized rhs beside a quantized lhs, got {}", rhs)
        elif isinstance(rhs, QuantizedType):
            self.require(lhs is rhs.expressed is result, "needs {} beside its quantized rhs", rhs.expressed)


@stablehlo.op("dot")
class Dot(Contraction):
    """The product of two vectors or matrices."""

    syntax = "$lhs, $rhs {{, precision = $precision_config}} $attrs : $signature"

    def infer(self) -> Types:
        lhs, rhs = self.lhs.type, self.rhs.type
        self.require({lhs.rank, rhs.rank} <= {1, 2}, "needs vectors or matrices, got {} and {}", lhs, rhs)
        self.require(same_extent(lhs.shape[-1], rhs.shape[0]), "cannot multiply {} by {}", lhs, rhs)
        return [lhs.with_shape(lhs.shape[:-1] + rhs.shape[1:])]


@stablehlo.op("dot_general")
class DotGeneral(Contraction):
    """Sums products over the contracting dimensions. The batching ones come first in the result.

    `extras` are the scales, zero points and positions that `scaling` and `sparsity` refer to.
    """

    extras: Operands[TensorType]
    numbers: Attr[DotNumbers] = attr("dot_dimension_numbers")
    algorithm: Attr[DotAlgorithm | None]
    scaling: Attr[DotScaling | None] = attr("block_scaling_config")
    sparsity: Attr[DotSparsity | None] = attr("sparsity_config")
    syntax = (
        "$lhs, $rhs, {{[$extras],}} $numbers {{, precision = $precision_config}} {{, algorithm = $algorithm}} $attrs"
        " : $signature"
    )

    def sides(self) -> Iterator[tuple[Value, BlockScaling | None, Sparsity | None]]:
        for side in ("lhs", "rhs"):
            yield getattr(self, side), getattr(self.scaling, side, None), getattr(self.sparsity, side, None)

    def infer(self) -> Types:
        lhs, rhs = self.lhs.type, self.rhs.type
        if self.sparsity:
            lhs, rhs = (self._dense_type(value, sparsity) for value, _, sparsity in self.sides())
        lhs_batch, rhs_batch, lhs_sum, rhs_sum = vars(self.numbers).values()
        self.need_dims("lhs batching and contracting dimensions", lhs_batch + lhs_sum, lhs.rank)
        self.need_dims("rhs batching and contracting dimensions", rhs_batch + rhs_sum, rhs.rank)
        for name, left, right in (("batching", lhs_batch, rhs_batch), ("contracting", lhs_sum, rhs_sum)):
            extents = [lhs.shape[d] for d in left], [rhs.shape[d] for d in right]
            self.require(
                same_shape(*extents), "has {} extents {} in {}, but {} in {}", name, extents[0], lhs, extents[1], rhs
            )
        shape = [max(lhs.shape[a], rhs.shape[b]) for a, b in zip(lhs_batch, rhs_batch, strict=True)]
        for tensor, used in ((lhs, lhs_batch + lhs_sum), (rhs, rhs_batch + rhs_sum)):
            shape += [extent for d, extent in enumerate(tensor.shape) if d not in used]
        return [lhs.with_shape(shape)]

    def _extra(self, position: int) -> Value:
        self.require(2 <= position < len(self.operands), "refers to the operand {}, which is not an extra", position)
        return self.operands[position]

    def _dense_type(self, stored: Value, sparsity: Sparsity | None) -> TensorType:
        shape = list(stored.type.shape)
        if sparsity:
            dim, positions = sparsity.dimension, self._extra(sparsity.idx)
            self.need_dim("the sparse dimension", dim, len(shape))
            self.need(positions, INT)
            self.common_shape([stored, positions])
            fits = sparsity.num_non_zero == 1 and sparsity.block_size > 1 and sparsity.stride > 0
            self.require(fits and shape[dim] >= 0 and shape[dim] % sparsity.stride == 0, "cannot have {}", sparsity)
            shape[dim] *= sparsity.block_size
        return stored.type.with_shape(shape)  # type: ignore[no-any-return]

    def blocks(self, stored: Value, scaling: BlockScaling) -> Iterator[tuple[int, int, int, int]]:
        """For each dimension whose elements share scales: it, the size of a block, and the step and stride of runs."""
        scale, rank = self._extra(scaling.scale_idx), stored.type.rank
        self.need_rank("scale", scale, rank)
        for name in ("strides", "steps", "block_sizes"):
            self.need_length(name, getattr(scaling, name) or range(rank), rank)
        for dim, (extent, count) in enumerate(zip(stored.type.shape, scale.type.shape, strict=True)):
            if DYNAMIC in (extent, count):
                self.require(extent == count, "needs static extents where it scales blocks")
            elif extent:
                size = scaling.block_sizes[dim] if scaling.block_sizes else extent // max(count, 1)
                is_strided = bool(scaling.strides and scaling.steps and scaling.strides[dim])
                step, stride = (scaling.steps[dim], scaling.strides[dim]) if is_strided else (size, size)
                fits = min(size, step, stride) > 0 and size * count >= extent and size % step == stride % step == 0
                fits = fits and (not is_strided or extent % (size // step * stride) == 0)
                self.require(fits, "cannot scale {} by {} with {}", stored.type, scale.type, scaling)
                if (size, count) != (1, extent):
                    yield dim, size, step, stride

    def check(self) -> None:
        super().check()
        self.require(self.scaling or self.sparsity or not self.extras, "has extra operands that nothing refers to")
        for stored, scaling, _ in self.sides() if self.scaling else ():
            if scaling:
                list(self.blocks(stored, scaling))
            if scaling and scaling.zero_idx is not None:
                self.common_shape([self._extra(scaling.scale_idx), self._extra(scaling.zero_idx)])
        if algorithm := self.algorithm:
            counts = algorithm.lhs_component_count, algorithm.rhs_component_count, algorithm.num_primitive_operations
            self.require(min(counts) > 0, "needs positive counts in its algorithm, got {}", counts)
            self.require(set(self.precision_config) <= {"DEFAULT"}, "takes a precision or an algorithm, not both")
            types = algorithm.lhs_precision_type, algorithm.rhs_precision_type, algorithm.accumulation_type
            self.require(all(kind_of(t) is FLOAT for t in types), "needs float types in its algorithm, got {}", types)


@stablehlo.op("einsum")
class Einsum(TensorOp):
    """NumPy's einsum of two operands."""

    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    config: Attr[str] = attr("einsum_config")
    syntax = "$lhs, $rhs, config = $config $attrs : $signature"


@stablehlo.op("unary_einsum")
class UnaryEinsum(TensorOp):
    """NumPy's einsum of one operand."""

    operand: Operand[TensorType]
    config: Attr[str] = attr("einsum_config")
    syntax = "$operand, config = $config $attrs : $signature"


class Convolving(Contraction):
    __slots__ = ()
    numbers: Attr[ConvNumbers] = attr("dimension_numbers")
    feature_group_count: Attr[int]
    batch_group_count: Attr[int]
    given_strides: Attr[Dims | None] = attr("window_strides")
    given_lhs_dilation: Attr[Dims | None] = attr("lhs_dilation")
    given_rhs_dilation: Attr[Dims | None] = attr("rhs_dilation")
    given_reversal: Attr[tuple[bool, ...] | None] = attr("window_reversal")
    window_strides = filled("window_strides", 1)
    lhs_dilation = filled("lhs_dilation", 1)
    rhs_dilation = filled("rhs_dilation", 1)
    window_reversal = filled("window_reversal", False)

    @property
    def window_rank(self) -> int:
        return len(self.numbers.input_spatial_dimensions)

    def with_padding(self, padding: Pairs | None) -> Types:
        """None stands for padding that is not known yet."""
        lhs, rhs, numbers = self.lhs.type, self.rhs.type, self.numbers
        self.require(lhs.rank == rhs.rank, "needs operands of one rank, got {} and {}", lhs, rhs)
        for name in ("input", "kernel", "output"):
            self.need_length(f"its {name} dimension numbers", getattr(numbers, name), lhs.rank)
            self.need_dims(f"{name} dimension numbers", getattr(numbers, name), lhs.rank)
        batch, features, *image = (lhs.shape[d] for d in numbers.input)
        inputs, outputs, *window = (rhs.shape[d] for d in numbers.kernel)
        self._check_groups(batch, features, inputs, outputs)
        self.need_length("window_reversal", self.window_reversal, len(window))
        self.require(0 not in window, "needs a window that is not empty, got {}", window)
        steps = {name: getattr(self, name) for name in ("window_strides", "lhs_dilation", "rhs_dilation")}
        if padding is None:
            image, padding = [DYNAMIC] * len(image), ((0, 0),) * len(image)
        counts = window_counts(self, tuple(image), tuple(window), padding, **steps)
        extents = (batch // self.batch_group_count, outputs, *counts)  # DYNAMIC // n is DYNAMIC
        return [lhs.with_shape([extent for _, extent in sorted(zip(numbers.output, extents, strict=True))])]

    def _check_groups(self, batch: int, features: int, inputs: int, outputs: int) -> None:
        groups = by_feature, by_batch = self.feature_group_count, self.batch_group_count
        self.require(min(groups) == 1, "needs positive group counts of which at most one is above 1, got {}", groups)
        splits = (
            ("batch", batch, by_batch),
            ("input features", features, by_feature),
            ("output features", outputs, max(groups)),
        )
        for name, extent, count in splits:
            self.require(
                extent == DYNAMIC or extent % count == 0, "cannot split {} {} in {} groups", extent, name, count
            )
        fits = same_extent(features // by_feature, inputs)
        self.require(fits, "has {} input features in {} groups, but a kernel for {}", features, by_feature, inputs)

    def check(self) -> None:
        super().check()
        elements = self.lhs.type.element, self.rhs.type.element
        # Floats of different formats may be mixed, as f8 training does.
        if not isinstance(elements[1], QuantizedType) and set(map(kind_of, elements)) != {FLOAT}:
            self.need_same_element(self.lhs, self.rhs)


@stablehlo.op("convolution")
class Convolution(syntax.ConvolutionSyntax, Convolving):
    """The dot product of `rhs` with each window of the dilated and padded `lhs`."""

    given_padding: Attr[Pairs | None] = attr("padding", codec=PAIRS)
    padding = filled("padding", (0, 0))

    def infer(self) -> Types:
        return self.with_padding(self.padding)


@stablehlo.op("dynamic_conv")
class DynamicConv(Convolving):
    """`convolution`, with the padding as an operand."""

    padding: Operand[TensorType]
    memoized = False

    def infer(self) -> Types:
        self.need(self.padding, INT)
        fits = self.padding.type.shape == (self.window_rank, 2)
        self.require(fits, "needs {} pairs of padding, got {}", self.window_rank, self.padding.type)
        known = known_integers(self.padding)
        return self.with_padding(None if known is None else tuple(known))
