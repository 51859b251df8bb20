"""Fourier transforms, triangular matrices, batch normalisation and random numbers."""

from __future__ import annotations

from comp.ir import DYNAMIC, Attr, ComplexType, Operand, Result, TensorType, Value, attr, codecs, f32, f64
from comp_stablehlo.dialects.attributes import FFT_TYPE, RNG_ALGORITHM, RNG_DISTRIBUTION, TRANSPOSE, Dims
from comp_stablehlo.dialects.base import HloOp, Types, known_integers
from comp_stablehlo.dialects.movement import TensorOp
from comp_stablehlo.dialects.types import (
    BOOL,
    COMPLEX,
    FLOAT,
    INEXACT,
    INT,
    REAL,
    compatible,
    same_extent,
    same_shape,
    stablehlo,
)


@stablehlo.op("fft")
class Fft(TensorOp):
    """FFT, IFFT, RFFT or IRFFT over the last dimensions, whose extents in real space are `fft_length`."""

    operand: Operand[TensorType]
    fft_type: Attr[str] = attr(codec=FFT_TYPE)
    fft_length: Attr[Dims]
    syntax = "$operand, type = keyword($fft_type), length = $fft_length $attrs : $signature"

    def infer(self) -> Types:
        source, length = self.operand.type, self.fft_length
        fits = 1 <= len(length) <= min(3, source.rank) and min(length) >= 0
        self.require(fits, "transforms one to three dimensions of {}, got the length {}", source, length)
        batch, transformed = source.shape[: -len(length)], source.shape[-len(length) :]
        halved = (*length[:-1], length[-1] and length[-1] // 2 + 1)
        if self.fft_type == "RFFT":
            self.require(source.element in (f32, f64), "needs f32 or f64 elements for RFFT, got {}", source)
            wanted, result = length, TensorType(batch + halved, ComplexType(source.element))
        else:
            self.need(self.operand, COMPLEX)
            if self.fft_type != "IRFFT":
                return [source]
            wanted, result = halved, TensorType(batch + length, source.element.element)
        self.require(same_shape(transformed, wanted), "needs an operand whose shape ends in {}, got {}", wanted, source)
        return [result]


def _need_square(op: HloOp, matrices: TensorType) -> None:
    op.require(matrices.rank >= 2 and same_extent(*matrices.shape[-2:]), "needs square matrices, got {}", matrices)


@stablehlo.op("cholesky")
class Cholesky(TensorOp):
    """The lower or upper triangular factor of each positive definite matrix."""

    a: Operand[TensorType]
    lower: Attr[bool] = attr(default=False)
    kinds = INEXACT
    syntax = "$a {{, lower = $lower}} $attrs : $type"

    def infer(self) -> Types:
        _need_square(self, self.a.type)
        return [self.a.type]


@stablehlo.op("triangular_solve")
class TriangularSolve(TensorOp):
    """Solves op(a) x = b, or x op(a) = b, where `transpose_a` is NO_TRANSPOSE, TRANSPOSE or ADJOINT."""

    a: Operand[TensorType]
    b: Operand[TensorType]
    left_side: Attr[bool]
    lower: Attr[bool]
    unit_diagonal: Attr[bool]
    transpose_a: Attr[str] = attr(codec=TRANSPOSE)
    kinds = FLOAT | COMPLEX

    def infer(self) -> Types:
        a, b = self.a.type, self.b.type
        _need_square(self, a)
        self.need_same_element(self.a, self.b)
        self.require(self.transpose_a != "TRANSPOSE_INVALID", "needs NO_TRANSPOSE, TRANSPOSE or ADJOINT")
        self.require(
            a.rank == b.rank and same_shape(a.shape[:-2], b.shape[:-2]), "needs one batch shape, got {} and {}", a, b
        )
        shared = b.shape[-2 if self.left_side else -1]
        self.require(same_extent(a.shape[-1], shared), "cannot solve {} for {}", a, b)
        return [b]


class BatchNorm(HloOp):
    __slots__ = ()
    traits = frozenset({"pure"})
    operand: Operand[TensorType]
    scale: Operand[TensorType]
    epsilon: Attr[float] = attr(codec=codecs.F32)
    feature_index: Attr[int]
    kinds = REAL

    def per_feature(self, *vectors: Value) -> TensorType:
        source = self.operand.type
        self.need_dim("feature_index", self.feature_index, source.rank)
        self.need_same_element(*self.operands)
        fits = same_shape(self.common_shape(vectors), (source.shape[self.feature_index],))
        self.require(fits, "needs vectors with one entry per feature of {}, got {}", source, self.scale.type)
        return self.scale.type


@stablehlo.op("batch_norm_inference")
class BatchNormInference(BatchNorm):
    """(operand - mean) / sqrt(variance + epsilon) * scale + offset, per feature."""

    offset: Operand[TensorType]
    mean: Operand[TensorType]
    variance: Operand[TensorType]
    result: Result[TensorType]

    def infer(self) -> Types:
        self.per_feature(*self.operands[1:])
        return [self.operand.type]


@stablehlo.op("batch_norm_training")
class BatchNormTraining(BatchNorm):
    """Normalises by the operand's own mean and variance per feature, and gives those too."""

    offset: Operand[TensorType]
    output: Result[TensorType]
    batch_mean: Result[TensorType]
    batch_var: Result[TensorType]

    def infer(self) -> Types:
        return [self.operand.type, *[self.per_feature(*self.operands[1:])] * 2]


@stablehlo.op("batch_norm_grad")
class BatchNormGrad(BatchNorm):
    """The gradients of `batch_norm_training` with respect to its three operands."""

    mean: Operand[TensorType]
    variance: Operand[TensorType]
    grad_output: Operand[TensorType]
    grad_operand: Result[TensorType]
    grad_scale: Result[TensorType]
    grad_offset: Result[TensorType]

    def infer(self) -> Types:
        return [self.common_type([self.operand, self.grad_output]), *[self.per_feature(*self.operands[1:4])] * 2]


@stablehlo.op("rng")
class Rng(HloOp):
    """Random numbers: UNIFORM in [a, b), or NORMAL with the mean a and the deviation b."""

    a: Operand[TensorType]
    b: Operand[TensorType]
    shape: Operand[TensorType]
    distribution: Attr[str] = attr("rng_distribution", codec=RNG_DISTRIBUTION)
    result: Result[TensorType]
    kinds = BOOL | INT | FLOAT
    memoized = False
    syntax = "$a, $b, $shape, distribution = keyword($distribution) $attrs : $signature"

    def infer(self) -> Types:
        limits = self.common_type([self.a, self.b])
        self.need_rank("a", self.a, 0)
        self.need_rank("shape", self.shape, 1)
        self.need(self.shape, INT)
        rank = self.shape.type.shape[0]
        self.require(0 <= rank <= 1024, "needs a shape of a known length, got {}", self.shape.type)
        self.require(self.distribution != "INVALID", "needs the distribution UNIFORM or NORMAL")
        if self.distribution == "NORMAL":
            self.need(self.a, FLOAT)
        return [limits.with_shape(known_integers(self.shape) or [DYNAMIC] * rank)]


@stablehlo.op("rng_bit_generator", pure=True)
class RngBitGenerator(HloOp):
    """Random bits from a state, by DEFAULT, THREE_FRY or PHILOX, and the next state."""

    initial_state: Operand[TensorType]
    algorithm: Attr[str] = attr("rng_algorithm", codec=RNG_ALGORITHM)
    output_state: Result[TensorType]
    output: Result[TensorType]
    kinds = INT | FLOAT
    syntax = "$initial_state, algorithm = keyword($algorithm) $attrs : $signature"

    def check(self) -> None:
        before, after = self.initial_state.type, self.output_state.type
        self.require(compatible(before, after), "cannot change the state {} to {}", before, after)
        self.need_static(self.output)
