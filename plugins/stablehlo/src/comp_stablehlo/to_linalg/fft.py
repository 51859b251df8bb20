"""Fourier transforms of any kind, as `linalg_ext.fft`. A real one of odd length does the complex one's work."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import Value
from comp_affine.index import minimum
from comp_linalg import build
from comp_linalg.build import Domain
from comp_linalg.ext import Fft
from comp_shape.extents import Extent, static_shape, tie
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.to_linalg.movement import read
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith

FEWEST_COLUMNS = 8  # that are transformed where they lie; fewer would leave most of a vector empty


def _transform(
    t: Translation, parts: Sequence[Value], shape: list[Extent], count: int, rank: int, inverse: bool
) -> list[Value]:
    """Gives `count` parts of that shape."""
    types = [parts[0].type.with_shape(static_shape(shape))] * count
    real, imaginary, *_ = *parts, None
    results = t.b.create(Fft, real, imaginary, types=types, inverse=inverse, rank=rank, scaled=inverse).results
    return [tie(t.b, result, shape) for result in results]


def _all_but_last(t: Translation, parts: Sequence[Value], shape: list[Extent], rank: int, inverse: bool) -> list[Value]:
    if rank == 1:
        return list(parts)
    *others, last = range(len(shape))
    parts = [build.transpose(t.b, part, [last, *others]) for part in parts]
    results = _transform(t, parts, [shape[-1], *shape[:-1]], 2, rank - 1, inverse)
    return [build.transpose(t.b, result, [*range(1, len(shape)), 0]) for result in results]


def _with_mirror_image(t: Translation, half: Sequence[Value], shape: list[Extent]) -> list[Value]:
    """The whole spectrum of a real signal: its second half is the first, reversed and conjugated."""
    domain = Domain(shape)
    *rows, k = domain.indices
    mirrored = domain.extent(shape[-1]) - k
    real, imaginary = (read(t, part, domain, [*rows, minimum(k, mirrored)]) for part in half)
    return [real, read(t, imaginary, domain, domain.indices, [mirrored - k], t.b.emit(arith.NegF, imaginary))]


@rules.pattern
def fft(op: hlo.Fft, t: Translation) -> list[Value]:
    kind, parts, shape, rank = op.fft_type, t.parts(op.operand), t.shape(op.operand), len(op.fft_length)
    element, inverse, length = parts[0].type.element, kind.startswith("I"), op.fft_length[-1]
    final = [*shape[:-1], {"RFFT": length // 2 + bool(length), "IRFFT": length}.get(kind, shape[-1])]
    count, is_real = 1 if kind == "IRFFT" else 2, "R" in kind
    if 0 in shape or 0 in final:
        return [build.splat(t.b, 0, final, element)] * count
    is_odd = is_real and length % 2
    if not is_odd and (rank == 1 or length >> is_real >= FEWEST_COLUMNS):
        return _transform(t, parts, final, count, rank, inverse)
    if inverse:
        parts = _all_but_last(t, parts, shape, rank, inverse)
        if is_odd:
            return _transform(t, _with_mirror_image(t, parts, final), final, 2, 1, inverse)[:1]
        return _transform(t, parts, final, count, 1, inverse)
    if is_odd:
        domain, whole = Domain(final), _transform(t, [*parts, build.splat(t.b, 0, shape, element)], shape, 2, 1, False)
        parts = [read(t, part, domain, domain.indices) for part in whole]
    else:
        parts = _transform(t, parts, final, count, 1, inverse)
    return _all_but_last(t, parts, final, rank, inverse)
