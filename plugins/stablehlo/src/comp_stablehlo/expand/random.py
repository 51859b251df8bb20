"""The counter-based generators Threefry-2x32 and Philox-4x32, with the numbers laid out as XLA has them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from comp.errors import Error
from comp.ir import DYNAMIC, Builder, FloatType, IntegerType, Op, Value, f32, f64, i1
from comp_shape.extents import Extent, elements, static_shape
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.expand.terms import Term, concatenate, cos, log, sqrt, where
from comp_stablehlo.prepare import building
from comp_std import arith

u32, u64 = IntegerType(32, "u"), IntegerType(64, "u")
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))


def _halves(x: Term) -> list[Term]:
    return [x.to(u32), (x >> 32).to(u32)]


def _joined(low: Term, high: Term) -> Term:
    return low.to(u64) | high.to(u64) << 32


def _counting(start: Term, count: Extent) -> Term:
    first = start.broadcast([count])
    return first + first.iota(0, u64)


def threefry(key: Term, counter: Term) -> list[Term]:
    keys, (x, y) = _halves(key.broadcast(counter.shape)), _halves(counter)
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    x, y = x + keys[0], y + keys[1]
    for group in range(1, 6):
        for distance in _ROTATIONS[(group - 1) % 2]:
            x += y
            y = (y << distance | y >> 32 - distance) ^ x
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + group
    return [x, y]


def philox(key: Term, low: Term, high: Term) -> list[Term]:
    (k0, k1), (a, b, c, d) = _halves(key.broadcast(low.shape)), _halves(low) + _halves(high)
    for _ in range(10):
        (low0, high0), (low1, high1) = _halves(a.to(u64) * 0xD2511F53), _halves(c.to(u64) * 0xCD9E8D57)
        a, b, c, d = high1 ^ b ^ k0, low1, high0 ^ d ^ k1, low0
        k0, k1 = k0 + 0x9E3779B9, k1 + 0xBB67AE85
    return [a, b, c, d]


def _advanced(counter: Term, count: Extent) -> Term:
    return counter + Term(counter.b, building.scalar_tensor(counter.b, count)).to(u64)


def _threefry_bits(state: list[Term], shape: Sequence[Any], width: int) -> tuple[list[Term], Term]:
    key, counter, *rest = state
    if width == 64:
        count = building.multiply_extents(key.b, shape)
        return [key, _advanced(counter, count), *rest], _joined(*threefry(key, _counting(counter, count))).reshape(
            shape
        )
    if DYNAMIC in static_shape(shape):
        raise Error("THREE_FRY needs a static shape, unless its numbers have 64 bits", key.b.loc)
    # A counter gives two numbers, which become neighbours along the first even dimension, or else the longest.
    whole = list(shape) or [1]
    dim = next((dim for dim, extent in enumerate(whole) if extent % 2 == 0), whole.index(max(whole)))
    before, half, after = whole[:dim], (whole[dim] + 1) // 2, whole[dim + 1 :]
    count = math.prod([*before, half, *after])
    pair = [x.reshape([*before, half, 1, *after]) for x in threefry(key, _counting(counter, count))]
    bits = concatenate(pair, dim + 1).reshape([*before, 2 * half, *after]).slice(dim, 0, whole[dim])
    return [key, counter + count, *rest], bits.reshape(shape)


def _philox_bits(state: list[Term], shape: Sequence[Extent], width: int) -> tuple[list[Term], Term]:
    key, low, high = (*state, state[0])[:3]
    b = key.b
    size, each = building.multiply_extents(b, shape), 2 if width == 64 else 4
    count = -(-size // each) if isinstance(size, int) else b.emit(arith.CeilDivSI, size, arith.constant(b, each))
    lows, highs = _counting(low, count), high.broadcast([count])
    words = philox(key, lows, highs + (lows < low.broadcast([count])).to(u64))
    words = [_joined(*words[:2]), _joined(*words[2:])] if width == 64 else words
    table = concatenate([word.reshape([count, 1]) for word in words], 1)
    bits = table.reshape([building.multiply_extents(b, [count, each])]).slice(0, 0, size)
    advanced = _advanced(low, count)
    return [key, advanced, high + (advanced < low).to(u64)][: len(state)], bits.reshape(shape)


def generate(op: Op, b: Builder, state: Value, algorithm: str, shape: Sequence[Extent], element: Any) -> list[Value]:
    """The next state, and the bits."""
    given = state.type
    if not given.is_static or given.element.width not in (32, 64) or given.size * given.element.width not in (128, 192):
        raise op.error(f"needs a state of two or three 64-bit words, got {given}")
    count, per_word = given.size * given.element.width // 64, [2] * (given.element.width == 32)
    words = Term(b, state).reshape([count, *per_word]).apply(hlo.BitcastConvert, element=u64, shape=[count])
    method = _threefry_bits if algorithm == "THREE_FRY" else _philox_bits
    after, bits = method([words.slice(0, i, 1).reshape([]) for i in range(count)], shape, element.width)
    words = concatenate([word.reshape([1]) for word in after], 0)
    words = words.apply(hlo.BitcastConvert, element=given.element, shape=[count, *per_word]).reshape(given.shape)
    return [words.value, bits.to(IntegerType(element.width, "u")).bitcast(element).value]


def bit_generator(op: hlo.RngBitGenerator, b: Builder) -> list[Value]:
    return generate(op, b, op.initial_state, op.algorithm, op.output.type.shape, op.output.type.element)


def _fraction(bits: Term, element: FloatType) -> Term:
    """Uniform in [0, 1)."""
    digits = 24 if element is f32 else 53
    return (bits >> 64 - digits).to(element) * 2.0**-digits


def _high_word(x: Term, y: Term) -> Term:
    """The upper 64 bits of a product."""
    (x0, x1), (y0, y1) = ((z & 0xFFFFFFFF, z >> 32) for z in (x, y))
    middle = x1 * y0 + (x0 * y0 >> 32)
    return x1 * y1 + (middle >> 32) + (x0 * y1 + (middle & 0xFFFFFFFF) >> 32)


def _below(span: Term, bits: Term, more_bits: Term, width: int) -> Term:
    """Uniform in [0, span), as the whole part of a random fraction of it. The fraction has 32 bits to spare or more."""
    whole = _high_word(bits, span)
    if width <= 32:
        return whole
    rest = bits * span
    return whole + (rest + _high_word(more_bits, span) < rest).to(u64)


def _between(low: Term, high: Term, fraction: Term) -> Term:
    """A span that overflows is covered in two halves."""
    span, half = high - low, (high * 0.5 - low * 0.5) * fraction
    return where(span < math.inf, low + span * fraction, low + half + half)


def distribution(op: hlo.Rng, b: Builder, key: Term, turn: Term) -> Value:
    """The op has no state to advance, so its numbers depend only on `key` and the `turn` of its loops."""
    shape = elements(op.shape) if not op.result.type.is_static else op.result.type.shape
    size, element = building.multiply_extents(b, shape), op.result.type.element
    words = [word.reshape(shape) for word in philox(key, _counting(key.like(0), size), turn.broadcast([size]))]
    bits, more_bits = _joined(*words[:2]), _joined(*words[2:])
    low, high = (Term(b, limit).broadcast(shape) for limit in (op.a, op.b))
    if element is i1:
        return low.value
    if not isinstance(element, FloatType):
        return (low.to(u64) + _below(high.to(u64) - low.to(u64), bits, more_bits, element.width)).to(element).value
    wide = f64 if element is f64 else f32
    if op.distribution == "NORMAL":  # Box and Muller's transform.
        radius, angle = sqrt(-2 * log(1 - _fraction(bits, wide))), 2 * math.pi * _fraction(more_bits, wide)
        return (low.to(wide) + high.to(wide) * (radius * cos(angle))).to(element).value
    drawn = _between(low.to(wide), high.to(wide), _fraction(bits, wide)).to(element)
    return where(drawn < high, drawn, low).value
