"""Reinterprets bits, as shifts so that it fuses; and lays complex numbers out as they are in memory."""

from __future__ import annotations

from collections.abc import Sequence

from comp.ir import ComplexType, IntegerType, Value
from comp_linalg import build
from comp_linalg.build import Domain
from comp_shape.extents import Extent
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.scalars.arithmetic import Arithmetic, stored
from comp_stablehlo.to_linalg.arithmetic import TensorArithmetic
from comp_stablehlo.to_linalg.movement import read
from comp_stablehlo.to_linalg.translation import Translation, rules
from comp_std import arith


def pack(t: Translation, parts: Sequence[Value], shape: Sequence[Extent]) -> Value:
    """Real and imaginary parts along a new last dimension."""
    domain = Domain([*shape, 2])
    *indices, part = domain.indices
    return read(t, parts[0], domain, indices, [-part], read(t, parts[1], domain, indices))


def unpack(t: Translation, packed: Value, shape: Sequence[Extent]) -> list[Value]:
    domain = Domain(shape)
    return [read(t, packed, domain, [*domain.indices, part]) for part in (0, 1)]


@rules.pattern
def bitcast(op: hlo.BitcastConvert, t: Translation) -> list[Value]:
    source, target = op.operand.type.element, op.result.type.element
    old, new, parts = stored(source), stored(target), t.parts(op.operand)
    if source.width == target.width and old.width == new.width:
        return [t.arithmetic(op.operand).cast(arith.Bitcast, part, new) for part in parts]
    before, after = t.shape(op.operand), t.shape(op.result)
    packed = pack(t, parts, before) if isinstance(source, ComplexType) else parts[0]
    batch, total = min(before, after, key=len), max(source.width, target.width)
    words = _regroup(t, Arithmetic(t.b).bits(packed), batch, total, IntegerType(new.width))
    words = build.reshape(t.b, words, [*after, 2] if isinstance(target, ComplexType) else after)
    result = Arithmetic(t.b).cast(arith.Bitcast, words, new)
    return unpack(t, result, after) if isinstance(target, ComplexType) else [result]


def _regroup(t: Translation, words: Value, batch: list[Extent], total: int, new: IntegerType) -> Value:
    """Each run of `total` bits as words of another width, the lowest first."""
    old = words.type.element
    if old is new:
        return words
    narrow, wide = sorted((old, new), key=lambda element: element.width)
    domain = Domain([*batch, total // wide.width, wide.width // narrow.width])
    e, shifts = TensorArithmetic(t.b, domain.shape), build.iota(t.b, domain, domain.indices[-1] * narrow.width, wide)
    if old is wide:
        spread = read(t, build.reshape(t.b, words, domain.shape[:-1]), domain, domain.indices[:-1])
        return e.cast(arith.TruncI, e(arith.ShRUI, spread, shifts), new)
    placed = e(arith.ShLI, e.cast(arith.ExtUI, build.reshape(t.b, words, domain.shape), new), shifts)
    return build.reduce(t.b, [placed], [build.splat(t.b, 0, (), new)], 1, build.combiner(t.b, arith.OrI, new))[0]
