"""Kernels that fold elements together through a region.

The specification leaves the order open. Short folds go from left to right, which is what the author of a region that
is not associative expects. Long folds, and those known to be associative, take a logarithmic number of steps.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from comp_vmla.kernels.elements import cast, widen
from comp_vmla.kernels.indexing import combine_at
from comp_vmla.kernels.table import Array, Body, Dims, DType, kernel
from comp_vmla.kernels.windows import Windows

LONGEST_ORDERED_FOLD = 512


def _accumulators(arrays: Sequence[Array], body: Body, dtypes: Sequence[DType]) -> list[Array]:
    """The arrays in the region's types; or wider, where the region is an op that can do without the rounding."""
    promoted = [cast(x, dtype) for x, dtype in zip(arrays, dtypes, strict=True)]
    return [widen(x) for x in promoted] if body.combiner else promoted


def _stored(arrays: Sequence[Array], dtypes: Sequence[DType]) -> list[Array]:
    return [cast(x, dtype) for x, dtype in zip(arrays, dtypes, strict=True)]


@kernel
def reduce(body: Body, *operands: Array, dims: Dims, dtypes: Sequence[DType]) -> list[Array]:
    inputs, inits = (_accumulators(part, body, dtypes) for part in (operands[: len(dtypes)], operands[len(dtypes) :]))
    length = prod(inputs[0].shape[d] for d in dims)
    shape = [extent for d, extent in enumerate(inputs[0].shape) if d not in dims]
    rows = [np.moveaxis(x, sorted(dims), range(len(dims))).reshape(length, *shape) for x in inputs]
    while len(rows[0]) > (1 if body.combiner else LONGEST_ORDERED_FOLD):
        even = len(rows[0]) // 2 * 2
        pairs = body(*(x[0:even:2] for x in rows), *(x[1:even:2] for x in rows))
        rows = [np.concatenate([pair, x[even:]]) for pair, x in zip(pairs, rows, strict=True)]
    results = [np.broadcast_to(init, shape) for init in inits]
    for i in range(len(rows[0])):
        results = body(*results, *(x[i, ...] for x in rows))
    return _stored(results, dtypes)


@kernel
def reduce_window(
    body: Body,
    *operands: Array,
    sizes: Dims,
    strides: Dims,
    padding: Sequence[Dims],
    base_dilations: Dims,
    window_dilations: Dims,
    dtypes: Sequence[DType],
) -> list[Array]:
    inputs, inits = (_accumulators(part, body, dtypes) for part in (operands[: len(dtypes)], operands[len(dtypes) :]))
    windows = Windows(sizes, strides, padding, base_dilations, window_dilations).trimmed(inputs[0].shape)
    sizes = windows.sizes
    padded = [windows.padded(x, init) for x, init in zip(inputs, inits, strict=True)]
    results = [np.broadcast_to(init, windows.counts(padded[0])) for init in inits]
    if results[0].size == 0 or 0 in sizes:
        return _stored(results, dtypes)
    if body.combiner or prod(sizes) > LONGEST_ORDERED_FOLD:
        for axis in reversed(range(len(sizes))):
            lines = _slide([x.swapaxes(0, axis) for x in padded], sizes[axis], window_dilations[axis], body)
            padded = [x[:: strides[axis]].swapaxes(0, axis) for x in lines]
        return _stored(body(*results, *padded), dtypes)
    for taps in zip(*map(windows.taps, padded), strict=True):
        results = body(*results, *(tap for _, tap in taps))
    return _stored(results, dtypes)


def _slide(lines: list[Array], size: int, step: int, body: Body) -> list[Array]:
    """Fold `size` elements, `step` apart, from every start along the first axis, by doubling the run folded so far."""

    def joined(left: list[Array], right: list[Array], offset: int) -> list[Array]:
        count = len(right[0]) - offset * step
        return body(*(x[:count] for x in left), *(x[offset * step :] for x in right))

    folded, run = lines, 1
    for bit in f"{size:b}"[1:]:
        folded, run = joined(folded, folded, run), 2 * run
        if bit == "1":
            folded, run = joined(folded, lines, run), run + 1
    return folded


@kernel
def select_and_scatter(
    select: Body,
    scatter: Body,
    x: Array,
    source: Array,
    init: Array,
    *,
    sizes: Dims,
    strides: Dims,
    padding: Sequence[Dims],
    dtype: DType,
) -> Array:
    windows = Windows(sizes, strides, padding, [1] * x.ndim, [1] * x.ndim)
    values = windows.padded(x, np.zeros((), x.dtype))
    places = windows.padded(np.arange(x.size).reshape(x.shape), np.array(-1))  # padding is never selected
    best, chosen = np.zeros(source.shape, x.dtype), np.full(source.shape, -1)
    for (_, value), (_, place) in zip(windows.taps(values), windows.taps(places), strict=True):
        replace = (place >= 0) & ((chosen < 0) | ~select(best, value)[0])
        best, chosen = np.where(replace, value, best), np.where(replace, place, chosen)
    result = np.full(x.size, cast(init, dtype), dtype)
    combine_at([result], chosen[chosen >= 0], [cast(source, dtype)[chosen >= 0]], scatter)
    return result.reshape(x.shape)
