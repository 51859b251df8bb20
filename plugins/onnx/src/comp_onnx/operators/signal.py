"""Fourier transforms. A complex number is a last dimension of 2.

They are computed in f64. In f32 a term that nearly cancels often comes out as exactly 0, and vocoders then take its
phase as atan(0 / 0).
"""

from __future__ import annotations

import math

from comp.ir import f64
from comp_onnx.convert.table import fixed, lowering
from comp_onnx.operators.casts import element_of
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Extent, Tensor


def _numbers(x: Tensor) -> Tensor:
    if fixed(x.shape[-1], "whether its signal is complex") not in (1, 2):
        raise t.refuse(f"needs a last extent of 1 for real numbers or 2 for complex ones, got {list(x.shape)}")
    wide = x.to(f64)
    return wide[..., 0] if x.shape[-1] == 1 else t.make_complex(wide[..., 0], wide[..., 1])


@lowering.op("DFT")
def dft(
    x: Tensor, length: Extent | None = None, axis: int | None = None, *, inverse: int = 0, onesided: int = 0, opset: int
) -> Tensor:
    axis = x.axis((-2 if opset >= 20 else 1) if axis is None else axis)
    signal, extent = _numbers(x), x.shape[axis]
    if inverse and onesided:
        spectrum = signal if signal.is_a(t.COMPLEX) else t.make_complex(signal, 0)
        return t.irfft(spectrum, 2 * (extent - 1) if length is None else length, axis)[..., None].to(x.element)
    length = extent if length is None else length
    if onesided and not signal.is_a(t.COMPLEX):
        y = t.rfft(signal, length, axis)
    else:
        y = t.fft(signal, length, axis, bool(inverse)).narrow(axis, 0, length // 2 + 1 if onesided else length)
    return t.stack([t.real(y), t.imag(y)], -1).to(x.element)


@lowering.op("STFT")
def stft(
    x: Tensor, step: Extent, window: Tensor | None = None, length: int | None = None, *, onesided: int = 1
) -> Tensor:
    x = x[..., None] if x.rank == 2 else x
    size = length or (x.shape[1] if window is None else window.shape[0])
    t.require_at_least(step, 1, "STFT needs a positive step, got {0}", step)
    shape = [t.larger(x.shape[1] - size + step, 0) // step, size]
    frames = t.take(x, t.iota(shape, 0) * step + t.iota(shape, 1), 1).to(f64)
    frames = frames if window is None else frames * window.to(f64)[:, None]
    return dft(frames, None, 2, onesided=onesided, opset=20).to(x.element)


@lowering.op("MelWeightMatrix")
def mel_weight_matrix(
    bands: Extent, length: Extent, rate: Tensor, lowest: Tensor, highest: Tensor, *, output_datatype: int = 1
) -> Tensor:
    low, high = (2595 / math.log(10) * t.log1p(hertz.reshape([]).to(f64) / 700) for hertz in (lowest, highest))
    mels = low + t.arange(bands + 2, f64) * ((high - low) / (bands + 2))
    edges = t.floor((length + 1) * (700 * t.expm1(mels * (math.log(10) / 2595))) / rate.reshape([]).to(f64))
    left, centre, right = (edges.narrow(0, i, bands) for i in range(3))
    bin = t.iota([length // 2 + 1, bands], 0, f64)
    slopes = t.where(bin < centre, (bin - left) / (centre - left), (right - bin) / (right - centre))
    triangles = t.where(bin.equals(centre), 1, t.where((bin >= left) & (bin < right), slopes, 0))
    return triangles.to(element_of(output_datatype))
