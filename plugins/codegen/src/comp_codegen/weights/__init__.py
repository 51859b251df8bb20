"""The pass `codegen-pack-weights`: products with narrow constant weights read them narrow, and widen them in registers.

`matching` finds the numbers and scales behind a factor, and `sampling` computes them. `formats` and `integers` lay them
out in words, once and at compile time, and write the step that decodes them; `activations` lays out the other factor.
Whatever else reads the weights reads those words too. `exact` finds the f32 weights that are narrow in all but type.
"""

from __future__ import annotations

from typing import Any

from comp import Context
from comp.ir import Builder, DenseAttr, Op, Type, Value, f32
from comp.rewrite import erase_dead
from comp_affine.index import ONE, ZERO, Expr, linearize
from comp_affine.space import Axis, product, static_part, variables, volume
from comp_codegen.micro_kernels.specs import available
from comp_codegen.weights.activations import Rounded, rounded_rows
from comp_codegen.weights.choice import choose_format
from comp_codegen.weights.exact import exact_type
from comp_codegen.weights.formats import Format
from comp_codegen.weights.integers import Integers
from comp_codegen.weights.matching import Matrix, match_weights
from comp_codegen.weights.slabs import Slabs
from comp_linalg import build
from comp_linalg.costs import CostModel
from comp_linalg.indexing import Index, Indexer, indices, splat_of
from comp_linalg.ops import PackedContract, Reduce
from comp_linalg.ties import as_extents, bypass_ties, over_domain
from comp_linalg.variance import CONSTANT, Variance
from comp_shape.extents import tie
from comp_std import arith


def run(function: Op, context: Context) -> None:
    ops = function.walk()
    sums = [op for op in ops if type(op) is Reduce and _is_sum_of_products(op)]
    if not sums or not any(op.constant and splat_of(op.results[0]) is None for op in ops):
        return
    packer = _Packer(function, context)
    for op in sums:
        packer.rewrite(op)
    if packer.packed:
        erase_dead(function)
        for matrix, format, words in packer.packed.values():
            if matrix.value.uses:
                _read_words(matrix, format, words)
        erase_dead(function)


def _is_sum_of_products(op: Reduce) -> bool:
    is_product = type(op.inputs[0].owner) is arith.MulF and op.inputs[0].type.element is f32
    return is_product and op.operator is arith.AddF and splat_of(op.inits[0]) == 0


class _Packer:
    def __init__(self, function: Op, context: Context) -> None:
        self.costs, self.levels = CostModel.of(function), Variance(function).levels
        self.micro_kernels = list(available(context.registry, self.costs.machine).values())
        self.indexers: dict[Any, Indexer] = {}
        self.packed: dict[Any, tuple[Matrix, Format, Value]] = {}
        self.exact_types: dict[Value, Type | None] = {}
        self.slabs = Slabs()
        self.row_words: dict[Any, Value] = {}

    def rewrite(self, op: Reduce) -> None:
        if op.block not in self.indexers:
            self.indexers[op.block] = bypass_ties(op.block)
        indexer, factors = self.indexers[op.block], list(op.inputs[0].owner.operands)  # type: ignore[union-attr]
        axes = indexer.axes(op.inputs[0])
        kept, summed = axes[: len(axes) - op.count], [a for a in axes[len(axes) - op.count :] if a.extent is not ONE]
        for rows, columns in (factors, factors[::-1]):
            row, column = (indexer.origin(factor, indices(axes)) for factor in (rows, columns))
            if self.levels.get(column.value) != CONSTANT or self.levels.get(row.value) == CONSTANT or not summed:
                continue
            own = [axis for axis in kept if axis.var in variables(column.at) - variables(row.at)]
            if volume(own) < self.costs.lanes() or indexer.size(column.value) < self.costs.least_packed_weights:
                continue
            if self._are_held_narrow(row.value, column.value):
                return
            exact = self._exact_type(column.value, [axis for axis in kept if axis.var not in variables(column.at)])
            if matrix := match_weights(indexer, column, own, summed, exact):
                self._rewrite(op, indexer, rows, matrix, column.at, rounded_rows(indexer, row, summed[-1]), own)
                return

    def _exact_type(self, weights: Value, rows: list[Axis]) -> Type | None:
        """Where few rows may meet big weights, their bytes set the pace, and the cost of widening them does not."""
        is_few = static_part(product(axis.extent for axis in rows)) <= self.costs.most_narrowing_rows
        if not is_few or not weights.type.is_static or weights.type.size < self.costs.least_narrowed_weights:
            return None
        if weights not in self.exact_types:
            self.exact_types[weights] = exact_type(weights, self.costs.machine)
        return self.exact_types[weights]

    def _are_held_narrow(self, *factors: Any) -> bool:
        """Whether a micro-kernel multiplies both as they are stored, which beats widening them."""
        widened = [factor.owner.operands[0] for factor in factors if type(factor.owner) is arith.ExtF]
        types = tuple([str(value.type.element) for value in widened])
        return len(types) == 2 and any(kernel.takes(f32, types) for kernel in self.micro_kernels)

    def _rewrite(
        self, op: Reduce, indexer: Indexer, rows: Value, matrix: Matrix, at: Index, rounded: Rounded | None, own: Any
    ) -> None:
        key = matrix.value, matrix.dims, matrix.summed[-1].extent, rounded and rounded.group
        if key not in self.packed:
            format = choose_format(matrix, rounded and rounded.group, self.micro_kernels, self.costs.lanes())
            if format is None:
                return
            b = Builder.after(matrix.value.owner)  # type: ignore[arg-type]
            self.packed[key] = matrix, format, arith.constant(b, DenseAttr.of(self.slabs.copy(format.pack())))
        _, format, words = self.packed[key]
        b, axes = Builder.before(op), indexer.axes(op.inputs[0])
        rank = len(axes) - op.count
        others = [axis for axis in axes[:rank] if axis not in own]
        *outer, last = matrix.summed
        lanes, steps = format.lanes, last.extent // format.length
        width = Axis.named("n", -(-matrix.columns // lanes) * lanes)
        step, loops = Axis.named("step", steps), [*others, width, *outer]

        def operand(source: Value, count: int, at: Any) -> Value:
            word = Axis.named("word", count)
            return over_domain(b, indexer, source, [*loops, step, word], at(word.index))

        def column_words(word: Expr) -> Index:
            place = linearize([*indices(outer), step.index], [*(axis.extent for axis in outer), steps])
            return matrix.batch_index(at), width.index // lanes, place, word, width.index % lanes

        if rounded and isinstance(format, Integers) and format.holds:
            if (rounded.value, format.row_layout) not in self.row_words:
                self.row_words[rounded.value, format.row_layout] = rounded.words(indexer, format.row_layout)
            count = format.row_layout.words * format.groups
            source = self.row_words[rounded.value, format.row_layout]
            row = operand(source, count, lambda t: (*rounded.at, step.index * count + t))
        else:
            fixed = {axis.var: ZERO for axis in own}
            whole = [each.substitute(fixed) for each in indices(axes)]
            row = operand(
                rows, format.length, lambda t: [e.substitute({last.var: step.index * format.length + t}) for e in whole]
            )
        shape = as_extents(indexer, tuple([axis.extent for axis in (*others, width)]))
        result = b.create(
            PackedContract,
            *(row, operand(words, words.type.shape[3], column_words)),
            types=[build.Domain(shape).type(f32)],
            regions=[format.step(b)],
            count=len(outer) + 1,
            holds=format.holds or None,
        ).results[0]
        column = linearize(indices(own), [axis.extent for axis in own])
        op.replace_with([over_domain(b, indexer, tie(b, result, shape), axes[:rank], (*indices(others), column))])


def _read_words(matrix: Matrix, format: Format, words: Value) -> None:
    """Tied weights, such as embeddings, are stored once."""
    b = Builder.after(words.owner)  # type: ignore[arg-type]
    decoded, domain = format.decoded(b, words), build.Domain(matrix.value.type.shape)
    batch, column, k = matrix.coordinates(tuple(domain.indices))
    matrix.value.replace_uses(build.view(b, decoded, domain, [batch, column, k]))
