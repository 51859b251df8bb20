"""The rows of a product, where the program rounds them to bytes with a scale for each group, as words."""

from __future__ import annotations

from functools import reduce
from typing import Any, NamedTuple

from comp.ir import Builder, Value, f32, i8, i32
from comp_affine.index import ZERO
from comp_affine.space import Axis, variables
from comp_linalg import build
from comp_linalg.indexing import Index, Indexer, Origin, indices, is_loaded
from comp_linalg.ties import as_extents, tied
from comp_std import arith


class RowLayout(NamedTuple):
    """A group is words of `members` numbers, then its scale, then what makes up for the zero of the columns.

    That is `-zero` times the sum of its numbers, or with no one `zero` the sum of its values. Word `t` has the numbers
    `t`, `t + group // members` and so on, so that whole vectors of them are put together at once.
    """

    group: int
    members: int
    zero: int | None

    @property
    def words(self) -> int:
        return self.group // self.members + 2


class Rounded(NamedTuple):
    """`value` is `numbers * scales`, and its last two dimensions are the sum. `at` indexes the others."""

    value: Value
    at: Index
    numbers: Value
    scales: Value

    @property
    def group(self) -> int:
        return self.value.type.shape[-1]  # type: ignore[no-any-return]

    def words(self, indexer: Indexer, layout: RowLayout) -> Value:
        """Those of all groups in one dimension, which then lie at even steps in any layout."""
        b = Builder.after(self.value.owner)  # type: ignore[arg-type]
        *shape, _ = whole = as_extents(indexer, indexer.shape(self.value))
        numbers = b.emit(arith.ExtSI, self.numbers, type=build.Domain(whole).type(i32))
        indexer.learn(numbers.owner)
        numbers, count, bits = tied(b, indexer, numbers), layout.group // layout.members, 32 // layout.members

        def member(position: int) -> Value:
            domain = build.Domain([*shape, count])
            value = build.view(b, numbers, domain, [*domain.indices[:-1], position * count + domain.indices[-1]])
            mask, shift = (build.splat(b, n, domain.shape, i32) for n in ((1 << bits) - 1, bits * position))
            return b.emit(arith.ShLI, b.emit(arith.AndI, value, mask), shift)

        groups = build.Domain(shape)
        scales = build.view(b, tied(b, indexer, self.scales), groups, [*groups.indices, 0])
        (sums,) = build.reduce(b, [numbers], [build.splat(b, 0, (), i32)], 1, build.combiner(b, arith.AddI, i32))
        if layout.zero is None:
            sums = b.emit(arith.MulF, b.emit(arith.SIToFP, sums, type=groups.type(f32)), scales)
            sums = b.emit(arith.Bitcast, sums, type=groups.type(i32))
        else:
            sums = b.emit(arith.MulI, sums, build.splat(b, -layout.zero, shape, i32))
        sides = b.emit(arith.Bitcast, scales, type=groups.type(i32)), sums

        domain = build.Domain([*shape, layout.words])
        *at, word = domain.indices
        words = build.view(b, sides[1], domain, at)
        words = build.view(b, sides[0], domain, at, [count - word], words)
        packed = reduce(lambda low, high: b.emit(arith.OrI, low, high), map(member, range(layout.members)))
        words = build.view(b, packed, domain, domain.indices, [count - 1 - word], words)
        return build.reshape(b, words, [*shape[:-1], shape[-1] * layout.words])  # type: ignore[operator]


def rounded_rows(indexer: Indexer, rows: Origin, k: Axis) -> Rounded | None:
    value, at = rows
    product: Any = value.owner
    if type(product) is not arith.MulF or len(at) < 2 or (group := value.type.shape[-1]) < 1 or is_loaded(at):
        return None
    widening, scales = product.operands[0].owner, product.operands[1]
    if type(widening) is not arith.SIToFP or widening.operands[0].type.element is not i8:
        return None
    own = indexer.axes(value)
    if own[-1].var in variables(indexer.origin(scales, indices(own)).at) or k.extent % group is not ZERO:
        return None
    if at[-2:] != (k.index // group, k.index % group) or k.var in variables(at[:-2]):
        return None
    return Rounded(value, at[:-2], widening.operands[0], scales)
