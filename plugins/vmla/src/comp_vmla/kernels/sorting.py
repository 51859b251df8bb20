"""Sorting by any comparator."""

from collections.abc import Iterator

import numpy as np

from comp_vmla.kernels.movement import iota
from comp_vmla.kernels.table import Array, Body, kernel


def _merge_exchange(length: int) -> Iterator[tuple[Array, Array]]:
    """The stages of Batcher's sorting network (Knuth's algorithm 5.2.2M): disjoint pairs of positions to order."""
    powers = [1 << bit for bit in reversed(range(max(length - 1, 0).bit_length()))]
    for p in powers:
        for distance, residue in [(p, 0)] + [(q - p, p) for q in powers if q > p]:
            low = np.flatnonzero(np.arange(length - distance) & p == residue)
            yield low, low + distance


@kernel
def sort(body: Body, *inputs: Array, dim: int) -> list[Array]:
    """A stable sort. A network lets the comparator see whole arrays, and permutes even if it is no order at all."""
    lines = [np.moveaxis(x, dim, 0).copy() for x in inputs]
    origins = iota(shape=lines[0].shape, dim=0, dtype=np.dtype(np.int64)).copy()
    for low, high in _merge_exchange(len(origins)):
        pairs = [(x[low], x[high]) for x in (*lines, origins)]
        (ascends,) = body(*(x for first, second in pairs[:-1] for x in (first, second)))
        (descends,) = body(*(x for first, second in pairs[:-1] for x in (second, first)))
        swap = np.where(ascends == descends, origins[high] < origins[low], descends)
        for x, (first, second) in zip((*lines, origins), pairs, strict=True):
            x[low], x[high] = np.where(swap, second, first), np.where(swap, first, second)
    return [np.moveaxis(x, 0, dim) for x in lines]
