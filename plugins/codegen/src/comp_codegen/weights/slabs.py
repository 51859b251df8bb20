"""Memory for packed weights, which the program then uses as it is."""

from __future__ import annotations

import numpy as np

from comp_affine.machine import CACHE_LINE
from comp_codegen.weights.sampling import Array

_LARGEST_SLAB = 64 << 20
_GROWTH = 4


class Slabs:
    """Arrays start on cache lines, and follow each other in blocks so large that NumPy asks for huge pages."""

    def __init__(self) -> None:
        self._free, self._total = np.empty(0, np.uint8), 0

    def copy(self, array: Array) -> Array:
        needed = array.nbytes + CACHE_LINE
        self._total += needed
        if len(self._free) < needed:
            self._free = np.empty(max(needed, min(_GROWTH * self._total, _LARGEST_SLAB)), np.uint8)
        placed, self._free = np.split(self._free[-self._free.ctypes.data % CACHE_LINE :], [array.nbytes])
        placed = placed.view(array.dtype).reshape(array.shape)
        placed[...] = array
        return placed
