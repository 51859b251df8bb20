"""How narrow weights lie in memory, and the step of a register tile that reads them.

The words are a tensor of matrices by vectors of columns by steps of the sum by words by lanes. So each vector of
columns is one stream through memory, and register tiles of any width read the same copy.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from comp.ir import DTYPES, Builder, Region, Value, f32, i32, with_element
from comp_affine.index import Expr
from comp_codegen.weights.matching import Matrix
from comp_codegen.weights.sampling import Array
from comp_linalg import build
from comp_linalg.ops import MultiplyAdd
from comp_std import arith

_FLOATS_AT_ONCE = 4


class Format:
    """A step takes `length` terms of the sum, as `groups` groups of rows' words if the micro-kernel `holds` any."""

    length: int
    groups = 1
    holds: tuple[str, ...] = ()

    def __init__(self, matrix: Matrix, lanes: int) -> None:
        self.matrix, self.lanes = matrix, lanes

    def pack(self) -> Array:
        """Call it once: the format then lets go of its own copy of the numbers."""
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


def cast(b: Builder, kind: Any, value: Value, element: Any) -> Value:
    return b.emit(kind, value, type=with_element(value.type, element))


def with_number(b: Builder, kind: Any, value: Value, number: float) -> Value:
    return b.emit(kind, value, arith.constant(b, number, value.type))


class Floats(Format):
    """A word is one f16 or bf16."""

    def __init__(self, matrix: Matrix, lanes: int) -> None:
        super().__init__(matrix, lanes)
        self.length = math.gcd(matrix.summed[-1].extent.offset, _FLOATS_AT_ONCE)
        numbers = matrix.sample(matrix.numbers, self.length).astype(DTYPES[matrix.element], copy=False)
        self._numbers: Any = np.broadcast_to(numbers, matrix.shape(self.length))

    def _words(self) -> Array:
        numbers, self._numbers = self._numbers, None
        return numbers  # type: ignore[no-any-return]

    def step(self, b: Builder) -> Region:
        return self._float_step(b, self.matrix.element, self.length)

    def _decode(self, b: Builder, word: Callable[[Any], Value], term: Any, integer: Callable[[Any], Value]) -> Value:
        return cast(b, arith.ExtF, word(term), f32)
