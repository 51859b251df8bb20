"""Fourier transforms, one dimension at a time. `norm` is 0 for none, 1 for 1 / sqrt(n), and 2 for 1 / n."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from comp.ir import f64
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor
from comp_torch.rules.table import rule


def _normalized(x: Tensor, lengths: Sequence[Any], norm: int, forward: bool) -> Tensor:
    """StableHLO's inverse has already divided by n."""
    exponent = (0 if forward else 1) - norm / 2
    return x * (t.scalar(t.product(lengths), f64) ** exponent).to(x.element) if exponent and lengths else x


@rule("_fft_c2c")
def complex_to_complex(x: Tensor, dims: Sequence[int], norm: int, forward: bool) -> Tensor:
    for dim in dims:
        x = t.fft(x, x.shape[dim], dim, inverse=not forward)
    return _normalized(x, [x.shape[dim] for dim in dims], norm, forward)


@rule("_fft_r2c")
def real_to_complex(x: Tensor, dims: Sequence[int], norm: int, one_sided: bool) -> Tensor:
    if not one_sided:
        return complex_to_complex(x, dims, norm, True)
    half = _normalized(t.rfft(x, x.shape[dims[-1]], dims[-1]), [x.shape[dims[-1]]], norm, True)
    return complex_to_complex(half, dims[:-1], norm, True)


@rule("_fft_c2r")
def complex_to_real(x: Tensor, dims: Sequence[int], norm: int, length: int) -> Tensor:
    half = complex_to_complex(x.narrow(dims[-1], 0, length // 2 + 1), dims[:-1], norm, False)
    return _normalized(t.irfft(half, length, dims[-1]), [length], norm, False)
