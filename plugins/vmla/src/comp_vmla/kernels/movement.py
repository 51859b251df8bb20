"""Kernels that rearrange elements. Where NumPy can, they return views."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from comp_vmla.kernels.elements import cast
from comp_vmla.kernels.table import Array, Dims, DType, kernel


def integers(x: Array) -> list[int]:
    return [int(element) for element in x.reshape(-1)]


def view(x: Array, slices: Iterable[slice]) -> Array:
    """Slices of the leading dimensions. The ellipsis keeps a result of rank 0 a view."""
    index: tuple[Any, ...] = (*slices, ...)
    return x[index]


@kernel
def broadcast_in_dim(x: Array, *, shape: Dims, dims: Dims) -> Array:
    missing = [axis for axis in range(len(shape)) if axis not in dims]
    return np.broadcast_to(np.expand_dims(x.transpose(np.argsort(dims).tolist()), missing), shape)


@kernel
def dynamic_broadcast_in_dim(x: Array, shape: Array, *, dims: Dims) -> Array:
    return broadcast_in_dim(x, shape=integers(shape), dims=dims)


@kernel
def reshape(x: Array, *, shape: Dims) -> Array:
    return x.reshape(shape)


@kernel
def dynamic_reshape(x: Array, shape: Array) -> Array:
    return x.reshape(integers(shape))


@kernel
def iota(*, shape: Dims, dim: int, dtype: DType) -> Array:
    return broadcast_in_dim(cast(np.arange(shape[dim]), dtype), shape=shape, dims=[dim])


@kernel
def dynamic_iota(shape: Array, *, dim: int, dtype: DType) -> Array:
    return iota(shape=integers(shape), dim=dim, dtype=dtype)


@kernel
def transpose(x: Array, *, dims: Dims) -> Array:
    return x.transpose(dims)


@kernel
def reverse(x: Array, *, dims: Dims) -> Array:
    return np.flip(x, tuple(dims))


@kernel
def concatenate(*parts: Array, dim: int) -> Array:
    return np.concatenate(parts, dim)


@kernel
def slice_(x: Array, *, starts: Dims, limits: Dims, strides: Dims) -> Array:
    return view(x, map(slice, starts, limits, strides))


@kernel
def real_dynamic_slice(x: Array, starts: Array, limits: Array, strides: Array) -> Array:
    return slice_(x, starts=integers(starts), limits=integers(limits), strides=integers(strides))


def _clamped_window(x: Array, starts: tuple[Array, ...], sizes: Dims) -> Array:
    begins = [
        max(0, min(int(start), extent - size)) for start, extent, size in zip(starts, x.shape, sizes, strict=True)
    ]
    return view(x, (slice(begin, begin + size) for begin, size in zip(begins, sizes, strict=True)))


@kernel
def dynamic_slice(x: Array, *starts: Array, sizes: Dims) -> Array:
    return _clamped_window(x, starts, sizes)


@kernel
def dynamic_update_slice(x: Array, update: Array, *starts: Array) -> Array:
    result = x.copy()
    _clamped_window(result, starts, update.shape)[...] = update
    return result


@kernel
def pad(x: Array, value: Array, *, low: Dims, high: Dims, interior: Dims) -> Array:
    shape, sources, targets = [], [], []
    for extent, before, after, between in zip(x.shape, low, high, interior, strict=True):
        step = between + 1
        size = max(0, before + extent + max(extent - 1, 0) * between + after)
        # Element i lands at before + i * step; negative padding cuts off those that land outside.
        first = max(0, -(before // step))
        count = max(0, min(extent, -((before - size) // step)) - first)
        shape.append(size)
        sources.append(slice(first, first + count))
        targets.append(slice(before + first * step, before + (first + count) * step, step))
    result = np.full(shape, value, x.dtype)
    result[tuple(targets)] = x[tuple(sources)]
    return result


@kernel
def dynamic_pad(x: Array, value: Array, low: Array, high: Array, interior: Array) -> Array:
    return pad(x, value, low=integers(low), high=integers(high), interior=integers(interior))
