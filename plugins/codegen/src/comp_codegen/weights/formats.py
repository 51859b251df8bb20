"""How narrow weights lie in memory, and the step of a register tile that reads them.

The words are a tensor of matrices by vectors of columns by steps of the sum by words by lanes. So each vector of
columns is one stream through memory, and register tiles of any width read the same copy.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from comp.ir import DTYPES, Builder, FloatType, Region, Value, bf16, f32, i32, with_element
from comp_affine.index import Expr
from comp_codegen.micro_kernels.specs import MicroKernelSpec
from comp_codegen.weights.activations import RowLayout
from comp_codegen.weights.matching import Matrix
from comp_codegen.weights.sampling import Array, Unknown
from comp_linalg import build
from comp_linalg.ops import MultiplyAdd
from comp_std import arith
from comp_std import math as functions

_GROUPS = 32, 16, 8  # longer steps would only make more code
_FLOATS_AT_ONCE = 4
_MEMBER_BITS = {"i8": 8, "ui8": 8, "i16": 16}  # of the narrow types that weights can be unpacked to


def choose_format(
    matrix: Matrix, row_group: int | None, kernels: Sequence[MicroKernelSpec], lanes: int
) -> Format | None:
    """With a `row_group`, the rows are bytes with a scale for so many, and integer micro-kernels can be used."""
    try:
        if isinstance(matrix.numbers.origin.value.type.element, FloatType):
            return Floats(matrix, lanes)
        groups = [size for size in (row_group, *_GROUPS) if size and size % 8 == 0 and matrix.has_groups_of(size)]
        if not groups:
            return None
        fitting = [k for k in kernels if k.totals == ("i32",) and k.holds[:1] in (("i8",), ("i16",))]
        quickest = min(fitting, key=lambda k: k.cycles * _MEMBER_BITS[k.holds[0]], default=None)
        return Integers(matrix, lanes, groups[0], tuple(quickest.holds) if quickest and groups[0] == row_group else ())
    except Unknown:
        return None


class Format:
    """A step takes `length` terms of the sum, as `groups` groups of rows' words if the micro-kernel `holds` any."""

    length: int
    groups = 1
    holds: tuple[str, ...] = ()
    row_layout: RowLayout

    def __init__(self, matrix: Matrix, lanes: int) -> None:
        self.matrix, self.lanes = matrix, lanes

    def pack(self) -> Array:
        words = self._words()
        words = np.pad(words, [(0, 0), (0, -words.shape[1] % self.lanes), (0, 0), (0, 0)])
        vectors = words.reshape(len(words), -1, self.lanes, *words.shape[2:])
        return vectors.transpose(0, 1, 3, 4, 2)

    def _words(self) -> Array:
        """By matrix, column, step and word."""
        raise NotImplementedError

    def step(self, b: Builder) -> Region:
        """The body of the `linalg.packed_contract`."""
        raise NotImplementedError

    def decoded(self, b: Builder, words: Value) -> Value:
        """The weights again, by matrix, column and term."""
        domain = build.Domain([axis.extent.offset for axis in self.matrix.axes])
        matrix, column, k = domain.indices

        def word(number: Expr) -> Value:
            return build.view(
                b, words, domain, [matrix, column // self.lanes, k // self.length, number, column % self.lanes]
            )

        return self._decode(b, word, k % self.length, lambda number: build.iota(b, domain, number, i32))

    def _decode(self, b: Builder, word: Callable[[Any], Value], term: Any, integer: Callable[[Any], Value]) -> Value:
        """One term of a step, whose place is a number in the step's body, and an index in a view of the whole."""
        raise NotImplementedError

    def _float_step(self, b: Builder, words: Any, count: int) -> Region:
        def step(b: Builder, total: Value, *given: Value) -> Value:
            for term, row in enumerate(given[: self.length]):
                weight = self._decode(b, given[self.length :].__getitem__, term, lambda n: arith.constant(b, n, i32))
                total = b.emit(MultiplyAdd, total, row, weight)
            return total

        return build.body(b, [f32] * (1 + self.length) + [words] * count, step)


def _cast(b: Builder, kind: Any, value: Value, element: Any) -> Value:
    return b.emit(kind, value, type=with_element(value.type, element))


def _with(b: Builder, kind: Any, value: Value, number: float) -> Value:
    return b.emit(kind, value, arith.constant(b, number, value.type))


class Floats(Format):
    """A word is one f16 or bf16."""

    def __init__(self, matrix: Matrix, lanes: int) -> None:
        super().__init__(matrix, lanes)
        self.length = math.gcd(matrix.summed[-1].extent.offset, _FLOATS_AT_ONCE)
        self._numbers: Any = np.broadcast_to(matrix.sample(matrix.numbers, self.length), matrix.shape(self.length))

    def _words(self) -> Array:
        numbers, self._numbers = self._numbers, None
        return numbers  # type: ignore[no-any-return]

    def step(self, b: Builder) -> Region:
        return self._float_step(b, self.matrix.numbers.origin.value.type.element, self.length)

    def _decode(self, b: Builder, word: Callable[[Any], Value], term: Any, integer: Callable[[Any], Value]) -> Value:
        return _cast(b, arith.ExtF, word(term), f32)


class Integers(Format):
    """A step is the unsigned numbers of its groups, and then each group's sides: those of its scale, zero and bias
    that are not the same everywhere. They take half a word each if bf16 holds them exactly.

    Shifting and masking a word of numbers gives the members that meet one word of the rows.
    """

    def __init__(self, matrix: Matrix, lanes: int, group: int, holds: tuple[str, ...]) -> None:
        super().__init__(matrix, lanes)
        self.group, self.holds, self.member_bits = group, holds, _MEMBER_BITS[holds[1]] if holds else 32
        numbers = np.broadcast_to(matrix.sample(matrix.numbers, group), matrix.shape(group))
        sides = {name: matrix.sample(part, group).astype(np.float32) for name, part in matrix.sides.items()}
        self.bits, offset = _range(int(numbers.min()), int(numbers.max()))
        zero = sides.get("zero", np.float32(0))
        if offset and np.any((zero != np.rint(zero)) | (abs(zero) > 1 << 16)):
            raise Unknown  # Moving it would round.
        sides["zero"] = zero + np.float32(offset)
        self.fixed = {name: float(side.flat[0]) for name, side in sides.items() if np.all(side == side.flat[0])}
        varying = {name: side for name, side in sides.items() if name not in self.fixed}
        self.sides = list(varying)
        is_half = all(np.array_equal(side.astype(DTYPES[bf16]), side) for side in varying.values())
        self.side_bits = 16 if is_half else 32
        if is_half and len(varying) % 2 and matrix.summed[-1].extent.offset % (2 * group) == 0:
            self.groups = 2
        self.length = self.groups * group
        self._numbers: Any = numbers.astype(np.uint8) + np.uint8(offset)
        self._sides = [np.broadcast_to(side, (*numbers.shape[:3], 1)) for side in varying.values()]

        self.row_words, self.parts = group * self.member_bits // 32, self.member_bits // self.bits
        self.number_words = self.length * self.bits // 32
        self.side_words = -(-self.groups * len(self.sides) * self.side_bits // 32)
        self.flips = holds[1:] == ("i8",) and self.bits == 8  # The micro-kernel would read large numbers as negative.
        one_zero = self.fixed.get("zero", 0.5) - 128 * self.flips
        is_simple = "bias" not in sides and one_zero.is_integer() and abs(one_zero) < 1 << 12
        self.row_layout = RowLayout(group, 32 // self.member_bits, int(one_zero) if is_simple else None)

    def _words(self) -> Array:
        numbers, self._numbers = self._numbers, None
        lead = *numbers.shape[:2], numbers.shape[2] // self.groups
        numbers = numbers.reshape(*lead, self.groups, 32 // self.member_bits, -1, self.parts).swapaxes(-3, -2)
        numbers = numbers.reshape(*lead, -1)
        if self.bits == 4:
            numbers = numbers[..., ::2] | numbers[..., 1::2] << 4
        sides = np.zeros((*lead, self.side_words * 32 // self.side_bits), DTYPES[bf16 if self.side_bits == 16 else f32])
        if self._sides:
            sides[..., : self.groups * len(self.sides)] = np.concatenate(self._sides, -1).reshape(*lead, -1)
        return np.concatenate([np.ascontiguousarray(numbers).view(np.int32), sides.view(np.int32)], -1)

    def _side(self, b: Builder, name: str, word: Callable[[Any], Value], group: Any, integer: Any, like: Value) -> Any:
        if name not in self.sides:
            return arith.constant(b, self.fixed[name], like.type) if name in self.fixed else None
        bit = (group * len(self.sides) + self.sides.index(name)) * self.side_bits
        bits = word(self.number_words + bit // 32)
        if self.side_bits == 16:
            bits = _with(b, arith.AndI, b.emit(arith.ShLI, bits, integer(16 - bit % 32)), -1 << 16)
        return _cast(b, arith.Bitcast, bits, f32)

    def _decode(self, b: Builder, word: Callable[[Any], Value], term: Any, integer: Callable[[Any], Value]) -> Value:
        group, member, row_word = term // self.group, term % self.group // self.row_words, term % self.row_words
        number = word((group * self.row_words + row_word) // self.parts)
        number = b.emit(arith.ShRUI, number, integer(member * self.member_bits + row_word % self.parts * self.bits))
        value = _cast(b, arith.SIToFP, _with(b, arith.AndI, number, (1 << self.bits) - 1), f32)
        for name, kind in (("zero", arith.SubF), ("scale", arith.MulF), ("bias", arith.AddF)):
            if side := self._side(b, name, word, group, integer, value):
                value = b.emit(kind, value, side)
        return value

    def step(self, b: Builder) -> Region:
        count, each = self.number_words + self.side_words, self.row_layout.words
        if not self.holds:
            return self._float_step(b, i32, count)

        def step(b: Builder, total: Value, *given: Value) -> Value:
            for group in range(self.groups):
                total = self._group(b, total, given[group * each :][:each], given[-count:], group)
            return total

        return build.body(b, [f32] + [i32] * (self.groups * each + count), step)

    def _group(self, b: Builder, total: Value, row: Sequence[Value], words: Sequence[Value], group: int) -> Value:
        """sum(r s_r ((c - zero) s + bias)) = s_r s sum(r c) + (bias - zero s) s_r sum(r)"""
        *numbers, row_scale, row_sum = row
        exact = arith.constant(b, 0, i32) if self.row_layout.zero is None else row_sum
        mask = sum((1 << self.bits) - 1 << at for at in range(0, 32, self.member_bits))
        for t, members in enumerate(numbers, group * self.row_words):
            column = words[t // self.parts]
            if self.parts > 1:
                column = _with(b, arith.AndI, _with(b, arith.ShRUI, column, t % self.parts * self.bits), mask)
            exact = b.emit(
                MultiplyAdd, exact, members, _with(b, arith.XOrI, column, 0x80808080) if self.flips else column
            )

        def side(name: str, default: float) -> Value:
            found = self._side(b, name, words.__getitem__, group, lambda n: arith.constant(b, n, i32), total)
            return found or arith.constant(b, default, f32)

        scale = side("scale", 1)
        both = b.emit(arith.MulF, scale, _cast(b, arith.Bitcast, row_scale, f32))
        total = b.emit(functions.Fma, _cast(b, arith.SIToFP, exact, f32), both, total)
        if self.row_layout.zero is None:
            zero = _with(b, arith.SubF, side("zero", 0), 128 * self.flips)
            shift = b.emit(arith.SubF, side("bias", 0), b.emit(arith.MulF, zero, scale))
            total = b.emit(functions.Fma, shift, _cast(b, arith.Bitcast, row_sum, f32), total)
        return total


def _range(low: int, high: int) -> tuple[int, int]:
    """The bits that hold some integers, and what to add to make them unsigned."""
    for bits in (4, 8):
        offset = (low < 0) << bits - 1
        if low + offset >= 0 and high + offset < 1 << bits:
            return bits, offset
    raise Unknown
