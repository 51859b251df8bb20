"""Fourier transforms along one axis, as NumPy's. The operand is cut or padded with zeros to fit `length`."""

from __future__ import annotations

import math

from comp.ir import ComplexType, f64
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.tensors.arranging import concatenate, iota, pad_along
from comp_stablehlo.tensors.extents import Extent
from comp_stablehlo.tensors.functions import conj, cos, make_complex, real, sin
from comp_stablehlo.tensors.tensor import Tensor, emit


def _rows(x: Tensor, axis: int, length: Extent) -> Tensor:
    return pad_along(x, axis, 0, length - x.shape[axis]).move_axis(axis, -1)


def fft(x: Tensor, length: Extent, axis: int = -1, inverse: bool = False) -> Tensor:
    """StableHLO's has a fixed length, so a dynamic one is a product with a matrix, at a quadratic cost."""
    rows = _rows(x if x.is_a(hlo.COMPLEX) else make_complex(x, 0), axis, length)
    if isinstance(length, int):
        kind = "IFFT" if inverse else "FFT"
        return emit(hlo.Fft, rows, shape=rows.shape, fft_type=kind, fft_length=(length,)).move_axis(-1, axis)
    turns = (iota([length, length], 0) * iota([length, length], 1) % length).to(f64) / length
    angles = turns * (2 * math.pi if inverse else -2 * math.pi)
    matrix = make_complex(cos(angles), sin(angles)).to(rows.element)
    return (rows @ (matrix / length if inverse else matrix)).move_axis(-1, axis)


def rfft(x: Tensor, length: Extent, axis: int = -1) -> Tensor:
    if not isinstance(length, int):
        return fft(x, length, axis).narrow(axis, 0, length // 2 + 1)
    rows, element = _rows(x, axis, length), ComplexType(x.element)
    shape = rows.shape_with(-1, length // 2 + 1)
    return emit(hlo.Fft, rows, shape=shape, element=element, fft_type="RFFT", fft_length=(length,)).move_axis(-1, axis)


def irfft(x: Tensor, length: Extent, axis: int = -1) -> Tensor:
    """`length` is that of the real result."""
    rows = _rows(x, axis, length // 2 + 1)
    if not isinstance(length, int):
        mirrored = conj(rows.narrow(-1, 1, (length - 1) // 2).flip(-1))
        return real(fft(concatenate([rows, mirrored], -1), length, inverse=True)).move_axis(-1, axis)
    shape, element = rows.shape_with(-1, length), x.element.element
    return emit(hlo.Fft, rows, shape=shape, element=element, fft_type="IRFFT", fft_length=(length,)).move_axis(-1, axis)
