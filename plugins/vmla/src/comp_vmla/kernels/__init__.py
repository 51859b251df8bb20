"""Whole-array NumPy kernels, one for each VMLA op. They know nothing of the IR.

A kernel takes its buffers by position and its attributes by keyword, and changes no buffer that it is given.
"""

from comp_vmla.kernels import (
    contraction,
    elementwise,
    fma,
    host,
    indexing,
    movement,
    reduction,
    regions,
    sorting,
    spectral,
)
from comp_vmla.kernels.table import KERNELS

__all__ = [
    "KERNELS",
    "contraction",
    "elementwise",
    "fma",
    "host",
    "indexing",
    "movement",
    "reduction",
    "regions",
    "sorting",
    "spectral",
]
