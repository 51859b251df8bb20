"""Kernels that read or write where an array of indices points."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from comp_vmla.kernels.elements import cast
from comp_vmla.kernels.movement import integers
from comp_vmla.kernels.table import Array, Body, Dims, DType, kernel

# Beyond any extent, yet safe to add an offset to.
FAR = 2**62
UFUNCS = {"add": np.add, "multiply": np.multiply, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def _index_vectors(indices: Array, vector_dim: int) -> Array:
    """The indices as int64, with the components of each index vector along the first axis."""
    if indices.dtype == np.uint64:
        indices = np.minimum(indices, FAR)
    indices = np.asarray(np.clip(indices.astype(np.int64), -FAR, FAR))
    return indices[np.newaxis] if vector_dim == indices.ndim else np.moveaxis(indices, vector_dim, 0)


def _coordinates(
    shape: Dims,
    rank: int,
    starts: dict[int, Array],
    window_dims: Dims,
    dropped_dims: Dims,
    batching: dict[int, int],
    vector_dim: int,
) -> list[Array]:
    """For each of the operand's `rank` dimensions, the coordinate of every element of a result or update of `shape`.

    The arrays broadcast to `shape`. Gather and scatter differ only in what they do with those out of bounds.
    """
    batch_dims = [d for d in range(len(shape)) if d not in window_dims]
    windowed = dict(
        zip((d for d in range(rank) if d not in dropped_dims and d not in batching), window_dims, strict=True)
    )
    counted = windowed | {d: batch_dims[i - (i > vector_dim)] for d, i in batching.items()}
    grid = np.indices(shape, sparse=True)
    coordinates = []
    for d in range(rank):
        coordinate = grid[counted[d]] if d in counted else np.zeros([1] * len(shape), np.int64)
        coordinates.append(coordinate + np.expand_dims(starts[d], list(window_dims)) if d in starts else coordinate)
    return coordinates


@kernel
def gather(
    x: Array,
    indices: Array,
    *,
    sizes: Dims,
    window_dims: Dims,
    dropped_dims: Dims,
    operand_batching_dims: Dims,
    indices_batching_dims: Dims,
    index_map: Dims,
    vector_dim: int,
) -> Array:
    vectors = _index_vectors(indices, vector_dim)
    batching = dict(zip(operand_batching_dims, indices_batching_dims, strict=True))
    batch = iter(vectors.shape[1:])
    window = (size for d, size in enumerate(sizes) if d not in dropped_dims and d not in batching)
    shape = [next(window if d in window_dims else batch) for d in range(vectors.ndim - 1 + len(window_dims))]
    if x.size == 0:
        return np.zeros(shape, x.dtype)
    starts = {d: np.clip(vectors[i], 0, x.shape[d] - max(sizes[d], 1)) for i, d in enumerate(index_map)}
    coordinates = _coordinates(shape, x.ndim, starts, window_dims, dropped_dims, batching, vector_dim)
    return np.broadcast_to(x[tuple(coordinates)], shape)


@kernel
def dynamic_gather(x: Array, indices: Array, sizes: Array, **numbers: Any) -> Array:
    return gather(x, indices, sizes=integers(sizes), **numbers)


@kernel
def scatter(
    body: Body,
    *operands: Array,
    window_dims: Dims,
    dropped_dims: Dims,
    operand_batching_dims: Dims,
    indices_batching_dims: Dims,
    index_map: Dims,
    vector_dim: int,
    dtypes: Sequence[DType],
) -> list[Array]:
    inputs, indices, updates = operands[: len(dtypes)], operands[len(dtypes)], operands[len(dtypes) + 1 :]
    extents, shape = inputs[0].shape, updates[0].shape
    starts = dict(zip(index_map, _index_vectors(indices, vector_dim), strict=True))
    batching = dict(zip(operand_batching_dims, indices_batching_dims, strict=True))
    places, inside = np.zeros(shape, np.int64), np.ones(shape, bool)
    for d, at in enumerate(_coordinates(shape, len(extents), starts, window_dims, dropped_dims, batching, vector_dim)):
        inside &= (at >= 0) & (at < extents[d])
        places += at * prod(extents[d + 1 :])
    results = [cast(x, dtype).flatten() for x, dtype in zip(inputs, dtypes, strict=True)]
    combine_at(results, places[inside], [cast(x, t)[inside] for x, t in zip(updates, dtypes, strict=True)], body)
    return [result.reshape(extents) for result in results]


def combine_at(targets: list[Array], places: Array, updates: list[Array], body: Body) -> None:
    """targets[places] = body(targets[places], updates), where updates to one place apply in order."""
    if body.combiner in UFUNCS and targets[0].dtype.isbuiltin == 1:
        UFUNCS[body.combiner].at(targets[0], places, updates[0])
        return
    pending = np.argsort(places, kind="stable")
    # Each round applies the next update of every place that has one left.
    _, cursors, counts = np.unique(places[pending], return_index=True, return_counts=True)
    ends = cursors + counts
    while cursors.size:
        now = pending[cursors]
        combined = body(*(target[places[now]] for target in targets), *(update[now] for update in updates))
        for target, values in zip(targets, combined, strict=True):
            target[places[now]] = values
        unfinished = cursors + 1 < ends
        cursors, ends = cursors[unfinished] + 1, ends[unfinished]
