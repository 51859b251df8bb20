"""Fourier transforms of any kind, from the complex one along the last dimension."""

from __future__ import annotations

import math
from collections.abc import Sequence

from comp.ir import Value
from comp_affine.index import minimum
from comp_linalg import build
from comp_linalg.build import Domain
from comp_linalg.ext import Fft
from comp_shape.extents import Extent, tie
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.movement import read
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith


def _transform(t: Translation, parts: Sequence[Value], shape: list[Extent], dim: int, inverse: bool) -> list[Value]:
    order = list(range(len(shape)))
    order[dim], order[-1] = order[-1], order[dim]
    parts = [build.transpose(t.b, part, order) for part in parts]
    results = t.b.create(Fft, *parts, types=[part.type for part in parts], inverse=inverse).results
    return [build.transpose(t.b, tie(t.b, result, [shape[d] for d in order]), order) for result in results]


def _with_mirror_image(t: Translation, half: Sequence[Value], shape: list[Extent]) -> list[Value]:
    """The whole spectrum of a real signal: its second half is the first, reversed and conjugated."""
    domain = Domain(shape)
    *rows, k = domain.indices
    mirrored = domain.extent(shape[-1]) - k
    real, imaginary = (read(t, part, domain, [*rows, minimum(k, mirrored)]) for part in half)
    return [real, read(t, imaginary, domain, domain.indices, [mirrored - k], t.b.emit(arith.NegF, imaginary))]


@rules.pattern
def fft(op: hlo.Fft, t: Translation) -> list[Value]:
    kind, parts, shape = op.fft_type, t.parts(op.operand), t.shape(op.operand)
    element, inverse, length = parts[0].type.element, kind.startswith("I"), op.fft_length[-1]
    final = [*shape[:-1], length // 2 + bool(length) if kind == "RFFT" else length]
    e, count = TensorArithmetic(t.b, final), 1 if kind == "IRFFT" else 2
    if 0 in shape or 0 in final:
        return [e.constant(0, element)] * count
    if kind == "RFFT":
        domain, whole = Domain(final), _transform(t, [parts[0], build.splat(t.b, 0, shape, element)], shape, -1, False)
        parts, shape = [read(t, part, domain, domain.indices) for part in whole], final
    for dim in range(-len(op.fft_length), -1):
        parts = _transform(t, parts, shape, dim, inverse)
    if kind != "RFFT":
        parts = _transform(t, _with_mirror_image(t, parts, final) if kind == "IRFFT" else parts, final, -1, inverse)
    return [e(arith.DivF, part, math.prod(op.fft_length)) if inverse else part for part in parts[:count]]
