"""`DequantizePacked`: the block formats of GGUF, apart from those that need its large codebooks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from comp.ir import f16, f32, i8, i32
from comp_onnx.convert.known import Known
from comp_onnx.convert.table import Ints, choice, lowering
from comp_onnx.operators.casts import element_of
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor

_NONLINEAR = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]
_DOUBLED_FP4 = [sign * size for sign in (1, -1) for size in (0, 1, 2, 3, 4, 6, 8, 12)]


class Blocks:
    """Rows of bytes. Each method reads a field of all of them, as [blocks, numbers]."""

    def __init__(self, data: Tensor) -> None:
        self.data, self.count = data, data.shape[0]

    def number(self, at: int, element: Any = f16) -> Tensor:
        return self.data[:, None, at : at + element.width // 8].bitcast(element).to(f32)

    def signed(self, at: int, count: int) -> Tensor:
        return self.data[:, at : at + count].bitcast(i8).to(i32)

    def fields(self, at: int, size: int, bits: int, run: int) -> Tensor:
        """Of each `run` of bytes in turn: the lowest `bits` of them all, then the next, and so on."""
        runs = self.data[:, at : at + size].to(i32).reshape([self.count, size // run, 1, run])
        parts = runs >> t.iota([8 // bits, 1], 0, i32) * bits & (1 << bits) - 1
        return parts.reshape([self.count, size * 8 // bits])


def _scaled(factors: Tensor, steps: Tensor, offsets: Tensor | None = None) -> Tensor:
    """Each factor, and each offset, serves an equal run of the steps."""
    y = steps.to(f32).reshape([*factors.shape, steps.shape[1] // factors.shape[1]]) * factors[..., None]
    return y if offsets is None else y + offsets[..., None]


def _looked_up(table: list[int], steps: Tensor) -> Tensor:
    return t.take(Known(table, f32), steps)


def _five_bits(b: Blocks, at: int) -> Tensor:
    return b.fields(at + 4, 16, 4, 16) | b.fields(at, 4, 1, 1) << 4


def _q2_k(b: Blocks) -> Tensor:
    scales, lows = t.split(b.fields(0, 16, 4, 16).to(f32), [16, 16], 1)
    return _scaled(b.number(80) * scales, b.fields(16, 64, 2, 32), -(b.number(82) * lows))


def _q3_k(b: Blocks) -> Tensor:
    scales = (b.fields(96, 8, 4, 8) | b.fields(104, 4, 2, 4) << 4) - 32
    return _scaled(b.number(108) * scales.to(f32), b.fields(32, 64, 2, 32) - (1 - b.fields(0, 32, 1, 32)) * 4)


def _with_six_bit_scales(b: Blocks, steps: Tensor) -> Tensor:
    first, second, nibbles = t.split(b.fields(4, 12, 8, 12), [4] * 3, 1)
    scales = t.concatenate([first & 63, nibbles & 15 | first >> 6 << 4], 1).to(f32)
    lows = t.concatenate([second & 63, nibbles >> 4 | second >> 6 << 4], 1).to(f32)
    return _scaled(b.number(0) * scales, steps, -(b.number(2) * lows))


def _q6_k(b: Blocks) -> Tensor:
    steps = (b.fields(0, 128, 4, 64) | b.fields(128, 64, 2, 32) << 4) - 32
    return _scaled(b.number(208) * b.signed(192, 16).to(f32), steps)


def _iq4_xs(b: Blocks) -> Tensor:
    scales = (b.fields(4, 4, 4, 1) | b.fields(2, 2, 2, 1) << 4) - 32
    return _scaled(b.number(0) * scales.to(f32), _looked_up(_NONLINEAR, b.fields(8, 128, 4, 16)))


def _tq1_0(b: Blocks) -> Tensor:
    def digits(at: int, size: int, count: int) -> Tensor:
        shifted = b.fields(at, size, 8, size)[:, None] * Known(3 ** np.arange(count), i32)[:, None] & 255
        return (shifted * 3 >> 8).reshape([b.count, size * count])

    return _scaled(b.number(52), t.concatenate([digits(0, 32, 5), digits(32, 16, 5), digits(48, 4, 4)], 1) - 1)


def _mxfp4(b: Blocks) -> Tensor:
    halved_powers = Known(np.ldexp(1.0, np.arange(256) - 128), f32)
    return _scaled(t.take(halved_powers, b.fields(0, 1, 8, 1)), _looked_up(_DOUBLED_FP4, b.fields(1, 16, 4, 16)))


class Format(NamedTuple):
    elements: int
    size: int
    decode: Callable[[Blocks], Tensor]


FORMATS = {
    "q1_0": Format(128, 18, lambda b: _scaled(b.number(0), 2 * b.fields(2, 16, 1, 1) - 1)),
    "q2_0": Format(64, 18, lambda b: _scaled(b.number(0), b.fields(2, 16, 2, 1) - 1)),
    "q4_0": Format(32, 18, lambda b: _scaled(b.number(0), b.fields(2, 16, 4, 16) - 8)),
    "q4_1": Format(32, 20, lambda b: _scaled(b.number(0), b.fields(4, 16, 4, 16), b.number(2))),
    "q5_0": Format(32, 22, lambda b: _scaled(b.number(0), _five_bits(b, 2) - 16)),
    "q5_1": Format(32, 24, lambda b: _scaled(b.number(0), _five_bits(b, 4), b.number(2))),
    "q8_0": Format(32, 34, lambda b: _scaled(b.number(0), b.signed(2, 32))),
    "q8_1": Format(32, 36, lambda b: _scaled(b.number(0), b.signed(4, 32))),
    "q2_k": Format(256, 84, _q2_k),
    "q3_k": Format(256, 110, _q3_k),
    "q4_k": Format(256, 144, lambda b: _with_six_bit_scales(b, b.fields(16, 128, 4, 32))),
    "q5_k": Format(
        256, 176, lambda b: _with_six_bit_scales(b, b.fields(48, 128, 4, 32) | b.fields(16, 32, 1, 32) << 4)
    ),
    "q6_k": Format(256, 210, _q6_k),
    "q8_k": Format(256, 292, lambda b: _scaled(b.number(0, f32), b.signed(4, 256))),
    "iq4_nl": Format(32, 18, lambda b: _scaled(b.number(0), _looked_up(_NONLINEAR, b.fields(2, 16, 4, 16)))),
    "iq4_xs": Format(256, 136, _iq4_xs),
    "tq1_0": Format(256, 54, _tq1_0),
    "tq2_0": Format(256, 66, lambda b: _scaled(b.number(64), b.fields(0, 64, 2, 32) - 1)),
    "mxfp4": Format(32, 17, _mxfp4),
}


@lowering.op("DequantizePacked")
def dequantize_packed(x: Tensor, *, format: str, shape: Ints, output_dtype: int = 1) -> Tensor:
    elements, size, decode = choice("format", format, {f"gguf:{name}": row for name, row in FORMATS.items()})
    if shape[-1] % elements:
        raise t.refuse(f"needs rows of whole blocks of {elements}, got the shape {list(shape)}")
    return decode(Blocks(x.reshape([t.product(shape) // elements, size]))).reshape(shape).to(element_of(output_dtype))
