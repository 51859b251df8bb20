"""Kernels that come down to matrix products: dot_general, convolution, triangular_solve and cholesky."""

from collections.abc import Iterable, Sequence
from itertools import chain, starmap
from math import prod
from typing import Any

import numpy as np

from comp_vmla.kernels.elements import cast, widen, working_type
from comp_vmla.kernels.table import Array, Dims, DType, kernel
from comp_vmla.kernels.windows import Windows

LONGEST_SERIAL_SUM = 256


def _pairwise_sum(terms: Iterable[Array]) -> Array:
    """Adds only partial sums of equally many terms until the end, so the error grows with the count's logarithm."""
    partial: list[Array] = []
    for count, term in enumerate(terms, 1):
        for _ in range((count & -count).bit_length() - 1):
            term = partial.pop() + term
        partial.append(term)
    return sum(reversed(partial[:-1]), partial[-1])


def _product(left: Array, right: Array) -> Array:
    """`left @ right`, in blocks along the shared axis, which NumPy may sum serially."""
    blocks = (slice(i, i + LONGEST_SERIAL_SUM) for i in range(0, left.shape[-1] or 1, LONGEST_SERIAL_SUM))
    return _pairwise_sum(left[..., block] @ right[..., block, :] for block in blocks)


def _factors(lhs: Array, rhs: Array, result: DType) -> tuple[Array, Array]:
    """Both operands in the type to accumulate in, which loses nothing of either operand or of the result."""
    types = [working_type(dtype) for dtype in (lhs.dtype, rhs.dtype, result)]
    inexact = [dtype for dtype in types if dtype.kind in "fc"]
    common = np.result_type(*inexact) if inexact else types[-1]
    return cast(lhs, common), cast(rhs, common)


@kernel
def dot_general(
    lhs: Array, rhs: Array, *, lhs_batch: Dims, rhs_batch: Dims, lhs_summed: Dims, rhs_summed: Dims, dtype: DType
) -> Array:
    def matrices(x: Array, batch: Dims, summed: Dims) -> tuple[Array, list[int]]:
        free = [d for d in range(x.ndim) if d not in batch and d not in summed]
        sizes = [prod(x.shape[d] for d in group) for group in (batch, free, summed)]
        return np.ascontiguousarray(x.transpose([*batch, *free, *summed]).reshape(sizes)), [x.shape[d] for d in free]

    lhs, rhs = _factors(lhs, rhs, dtype)
    (left, rows), (right, columns) = matrices(lhs, lhs_batch, lhs_summed), matrices(rhs, rhs_batch, rhs_summed)
    return cast(_product(left, right.mT), dtype).reshape([lhs.shape[d] for d in lhs_batch] + rows + columns)


@kernel
def convolution(
    lhs: Array,
    rhs: Array,
    *,
    lhs_layout: Dims,
    rhs_layout: Dims,
    result_layout: Dims,
    strides: Dims,
    padding: Sequence[Dims],
    base_dilations: Dims,
    window_dilations: Dims,
    reversed_dims: Dims,
    feature_groups: int,
    batch_groups: int,
    dtype: DType,
) -> Array:
    """A layout lists the spatial dimensions, then batch and feature (for `rhs`, input and output feature)."""
    lhs, rhs = _factors(lhs.transpose(lhs_layout), np.flip(rhs.transpose(rhs_layout), tuple(reversed_dims)), dtype)
    *sizes, depth, features = rhs.shape
    groups, batch = feature_groups * batch_groups, lhs.shape[-2] // batch_groups
    windows = Windows(sizes, strides, padding, base_dilations, window_dilations)
    padded = windows.padded(lhs, np.zeros((), lhs.dtype))
    counts = windows.counts(padded)
    places = prod(counts)

    def contribution(position: tuple[int, ...], tap: Array) -> Array:
        grouped = tap.reshape(places, batch_groups, batch, feature_groups, depth).transpose(1, 3, 0, 2, 4)
        rows = np.ascontiguousarray(grouped).reshape(groups, places * batch, depth)
        weights = rhs[position].reshape(depth, groups, features // groups).swapaxes(0, 1)
        return _product(rows, np.ascontiguousarray(weights))

    zeros = np.zeros((groups, places * batch, features // groups), lhs.dtype)
    total = _pairwise_sum(chain([zeros], starmap(contribution, windows.taps(padded))))
    return cast(total.swapaxes(0, 1).reshape(*counts, batch, features), dtype).transpose(np.argsort(result_layout))


@kernel
def dynamic_conv(lhs: Array, rhs: Array, padding: Array, **attributes: Any) -> Array:
    return convolution(lhs, rhs, padding=padding.tolist(), **attributes)


@kernel
def triangular_solve(a: Array, b: Array, *, left_side: bool, lower: bool, unit_diagonal: bool, transpose: str) -> Array:
    matrix, x = widen(a), widen(b).copy()
    if transpose == "ADJOINT":
        matrix = matrix.conj()
    # x a = b is the transpose of a' x' = b'.
    if (transpose != "NO_TRANSPOSE") == left_side:
        matrix, lower = matrix.mT, not lower
    rows = x if left_side else x.mT
    if not lower:
        matrix, rows = matrix[..., ::-1, ::-1], rows[..., ::-1, :]
    for i in range(matrix.shape[-1]):
        row = slice(i, i + 1)
        rows[..., row, :] -= _product(matrix[..., row, :i], rows[..., :i, :])
        if not unit_diagonal:
            rows[..., row, :] /= matrix[..., row, row]
    return cast(x, b.dtype)


@kernel
def cholesky(a: Array, *, lower: bool) -> Array:
    """Column by column, so that a matrix that is not positive definite gives NaNs and spoils no other in its batch."""
    matrix = widen(a) if lower else widen(a).mT
    factor = np.zeros_like(matrix)
    for j in range(matrix.shape[-1]):
        column = matrix[..., j:, j : j + 1] - _product(factor[..., j:, :j], factor[..., j : j + 1, :j].conj().mT)
        factor[..., j:, j : j + 1] = column / np.sqrt(column[..., :1, :].real)
    return cast(factor if lower else factor.mT, a.dtype)
