"""Fourier transforms."""

import numpy as np

from comp_vmla.kernels.elements import cast
from comp_vmla.kernels.table import Array, Dims, DType, Kernel, kernel

TRANSFORMS: dict[str, Kernel] = {"FFT": np.fft.fftn, "IFFT": np.fft.ifftn, "RFFT": np.fft.rfftn, "IRFFT": np.fft.irfftn}


@kernel
def fft(x: Array, *, kind: str, lengths: Dims, dtype: DType) -> Array:
    if x.size == 0:
        last = lengths[-1] // 2 + 1 if kind == "RFFT" and lengths[-1] else lengths[-1]
        return np.zeros((*x.shape[:-1], last), dtype)
    wide = x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)
    return cast(TRANSFORMS[kind](wide, lengths if kind == "IRFFT" else None, range(-len(lengths), 0)), dtype)
