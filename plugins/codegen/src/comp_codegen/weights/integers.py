"""The format of weights of 4 or 8 bits, with a scale, a zero and a bias for each group."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comp.ir import DTYPES, Builder, FloatType, Region, Value, bf16, f32, i32
from comp_codegen.micro_kernels.specs import read_held
from comp_codegen.weights.activations import RowLayout
from comp_codegen.weights.formats import Format, cast, with_number
from comp_codegen.weights.matching import Matrix
from comp_codegen.weights.sampling import Array, Unknown
from comp_linalg import build
from comp_linalg.ops import MultiplyAdd
from comp_std import arith
from comp_std import math as functions

MEMBER_BITS = {"i8": 8, "i16": 16}  # of the narrow types that rounded rows can be held in


@dataclass(frozen=True)
class Sides:
    """The scale, zero and bias that a matrix has: `fixed` if they are the same everywhere, or else by group.

    Those that vary are stored as `element`, which is bf16 if that holds them exactly.
    """

    fixed: dict[str, float]
    varying: dict[str, Array]
    element: FloatType

    @staticmethod
    def of(matrix: Matrix, group: int, offset: int) -> Sides:
        """For numbers to which `offset` was added."""
        sides: Any = {name: matrix.sample(part, group).astype(np.float32) for name, part in matrix.sides.items()}
        zero = sides.get("zero", np.zeros(1, np.float32))
        if offset and np.any((zero != np.rint(zero)) | (abs(zero) > 1 << 16)):
            raise Unknown  # Moving it would round.
        sides["zero"] = zero + np.float32(offset)
        fixed = {name: float(side.flat[0]) for name, side in sides.items() if np.all(side == side.flat[0])}
        shape = *matrix.shape(group)[:3], 1
        varying = {name: np.broadcast_to(side, shape) for name, side in sides.items() if name not in fixed}
        is_half = all(np.array_equal(side.astype(DTYPES[bf16]), side) for side in varying.values())
        return Sides(fixed, varying, bf16 if is_half else f32)

    @property
    def group_bits(self) -> int:
        return len(self.varying) * self.element.width

    @property
    def whole_zero(self) -> int | None:
        """The zero, if one small integer is all that shifts the numbers."""
        zero, has_bias = self.fixed.get("zero", math.nan), "bias" in self.fixed or "bias" in self.varying
        return int(zero) if zero.is_integer() and abs(zero) < 1 << 12 and not has_bias else None


class Integers(Format):
    """A step is the unsigned numbers of its groups, and then each group's sides.

    Shifting and masking a word of numbers gives the members that meet one word of the rows.
    """

    def __init__(self, matrix: Matrix, lanes: int, group: int, offers: Sequence[tuple[str, ...]]) -> None:
        """`offers` are what the micro-kernels hold, quickest first."""
        super().__init__(matrix, lanes)
        self.group = group
        self.bits, offset = _range(numbers := matrix.sample(matrix.numbers, group))
        self.holds = next((holds for holds in offers if read_held(holds[1])[1] >= (1 << self.bits) - 1), ())
        self._numbers: Any = np.broadcast_to(numbers.astype(np.uint8) + np.uint8(offset), matrix.shape(group))
        self.sides = Sides.of(matrix, group, offset)
        is_even = matrix.summed[-1].extent.offset % (2 * group) == 0
        self.groups = 2 if self.sides.group_bits % 32 and is_even else 1  # Two then fill their words.
        self.length = self.groups * group

    @property
    def member_bits(self) -> int:
        """Of a number as the micro-kernel takes it."""
        return MEMBER_BITS[self.holds[0]] if self.holds else 32

    @property
    def parts(self) -> int:
        """How many words of the rows one word of numbers meets."""
        return self.member_bits // self.bits

    @property
    def row_words(self) -> int:
        """That hold the numbers of one group."""
        return self.group * self.member_bits // 32

    @property
    def number_words(self) -> int:
        return self.length * self.bits // 32

    @property
    def side_words(self) -> int:
        return -(-self.groups * self.sides.group_bits // 32)

    @property
    def flips(self) -> bool:
        """Whether 128 is taken from each number, for a micro-kernel that would read large ones as negative."""
        return self.holds[1:] == ("i8",) and self.bits == 8

    @property
    def row_layout(self) -> RowLayout:
        zero = self.sides.whole_zero
        return RowLayout(self.group, 32 // self.member_bits, None if zero is None else zero - 128 * self.flips)

    def _words(self) -> Array:
        numbers, self._numbers = self._numbers, None
        lead = *numbers.shape[:2], numbers.shape[2] // self.groups
        numbers = numbers.reshape(*lead, self.groups, 32 // self.member_bits, -1, self.parts).swapaxes(-3, -2)
        numbers = numbers.reshape(*lead, -1)
        if self.bits == 4:
            numbers = numbers[..., ::2] | numbers[..., 1::2] << 4
        sides = np.zeros((*lead, self.side_words * 32 // self.sides.element.width), DTYPES[self.sides.element])
        if varying := list(self.sides.varying.values()):
            sides[..., : self.groups * len(varying)] = np.concatenate(varying, -1).reshape(*lead, -1)
        return np.concatenate([np.ascontiguousarray(numbers).view(np.int32), sides.view(np.int32)], -1)

    def _side(self, b: Builder, name: str, word: Callable[[Any], Value], group: Any, integer: Any, like: Value) -> Any:
        sides = self.sides
        if name not in sides.varying:
            return arith.constant(b, sides.fixed[name], like.type) if name in sides.fixed else None
        bit = group * sides.group_bits + list(sides.varying).index(name) * sides.element.width
        bits = word(self.number_words + bit // 32)
        if sides.element is bf16:
            bits = with_number(b, arith.AndI, b.emit(arith.ShLI, bits, integer(16 - bit % 32)), -1 << 16)
        return cast(b, arith.Bitcast, bits, f32)

    def _decode(self, b: Builder, word: Callable[[Any], Value], term: Any, integer: Callable[[Any], Value]) -> Value:
        group, member, row_word = term // self.group, term % self.group // self.row_words, term % self.row_words
        number = word((group * self.row_words + row_word) // self.parts)
        number = b.emit(arith.ShRUI, number, integer(member * self.member_bits + row_word % self.parts * self.bits))
        value = cast(b, arith.SIToFP, with_number(b, arith.AndI, number, (1 << self.bits) - 1), f32)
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
                column = with_number(b, arith.ShRUI, column, t % self.parts * self.bits)
                column = with_number(b, arith.AndI, column, mask)
            if self.flips:
                column = with_number(b, arith.XOrI, column, 0x80808080)
            exact = b.emit(MultiplyAdd, exact, members, column)

        def side(name: str, default: float) -> Value:
            found = self._side(b, name, words.__getitem__, group, lambda n: arith.constant(b, n, i32), total)
            return found or arith.constant(b, default, f32)

        scale = side("scale", 1)
        both = b.emit(arith.MulF, scale, cast(b, arith.Bitcast, row_scale, f32))
        total = b.emit(functions.Fma, cast(b, arith.SIToFP, exact, f32), both, total)
        if self.row_layout.zero is None:
            zero = with_number(b, arith.SubF, side("zero", 0), 128 * self.flips)
            shift = b.emit(arith.SubF, side("bias", 0), b.emit(arith.MulF, zero, scale))
            total = b.emit(functions.Fma, shift, cast(b, arith.Bitcast, row_sum, f32), total)
        return total


def _range(numbers: Array) -> tuple[int, int]:
    """The bits that hold some integers, and what to add to make them unsigned."""
    low, high = int(numbers.min()), int(numbers.max())
    for bits in (4, 8):
        offset = (low < 0) << bits - 1
        if low + offset >= 0 and high + offset < 1 << bits:
            return bits, offset
    raise Unknown
