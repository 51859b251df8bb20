"""A stage that holds a contraction, seen as a batch of matrix products."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from comp.ir import Value
from comp_affine.index import ONE, ZERO, Expr, Var, ceil_div, delinearize, linearize
from comp_affine.space import Axis, Space, estimate, product, stride, variables
from comp_codegen.analysis.accesses import Accesses
from comp_codegen.analysis.nest import Nest
from comp_codegen.analysis.pieces import Piece
from comp_codegen.analysis.step import Step
from comp_linalg.indexing import indices, is_loaded, item_bytes

LISTED_AT_ONCE = 8  # steps of a sum that are looked at together for zeros: the bits of a byte


class Product:
    """Indices are over the axes in `batch` and `summed`, and over `m` and `n`, which count rows and columns.

    `moves` gives the stage's axes in those terms, and `whole` is the index of the contraction's operands, at
    their first words if they have any. `word_strides` then has the distance between the words of a row, and between
    the vectors of the columns.
    """

    def __init__(self, accesses: Accesses, axes: Sequence[Axis]) -> None:
        assert accesses.contraction is not None
        body, (op, inner) = accesses.body, accesses.contraction
        self.accesses, self.body, self.op = accesses, body, op
        self.element, self.item_bytes = op.result.type.element, item_bytes(op.result)
        self.lanes = body.costs.lanes(self.item_bytes)
        accesses.refine(())

        space = Space(axes, inner).split()
        rows, columns = body.indexer.sides(op, tuple(space.watched))
        self.batch = [axis for axis in space.axes if axis.var not in rows and axis.var not in columns]
        flat: dict[Var, Expr] = {}
        counters = []
        for name, own in (("m", rows), ("n", columns)):
            group = [axis for axis in space.axes if axis.var in own]
            counters.append(Axis.named(name, product(axis.extent for axis in group)))
            positions = delinearize(counters[-1].index, [axis.extent for axis in group])
            flat.update(zip([axis.var for axis in group], positions, strict=True))
        self.m, self.n = counters
        self.moves = {var: move.substitute(flat) for var, move in space.moves.items()}

        summed = body.indexer.reduced_axes(op)
        whole = tuple([each.substitute(self.moves) for each in inner]) + indices(summed)
        row_words, column_words = (body.indexer.words(op, operand) for operand in op.operands)
        found = body.stored(op.rows, whole + indices(row_words))
        space = Space(summed, [found[1] if found else ZERO]).split()
        self.row_address = space.watched[0].substitute({axis.var: ZERO for axis in row_words})
        steps = self.strides(self.row_address, space.axes)
        word_steps = self.strides(space.watched[0], row_words)
        if found is None or steps is None or word_steps is None:
            raise op.error("needs rows that lie in memory at even steps", hint="run linalg-fuse, which stores them")
        self.whole = tuple([each.substitute(space.moves) for each in whole]) + (ZERO,) * len(row_words)
        # The sum runs through the rows in the order in which they lie.
        distances = {axis: estimate(by) if by.terms else abs(by.offset) for axis, by in zip(space.axes, steps)}
        self.summed = sorted(space.axes, key=lambda axis: -distances[axis])
        self.k = product(axis.extent for axis in self.summed)

        self.columns = Accesses(body, [op.columns], self.whole)
        self.columns.refine(())
        self.column_reads = [access for access in self.columns.all if access.tensor is not None]
        self.column_variables = variables(access.address for access in self.columns.all)
        found = body.stored(op.columns, self.whole)
        self.column_address = found[1] if found else None  # if they are plain memory
        self.matrices = [axis for axis in self.batch if axis.var in self.column_variables]
        self.step = Step.of(op)
        self.word_strides = (*word_steps, *map(self._vector_stride, column_words))

    def _vector_stride(self, word: Axis) -> Expr:
        """The words of a packed contraction must lie as its register tile reads them."""
        vector, lane = Axis.named("vector", self.n.extent // self.lanes), Axis.named("lane", self.lanes)
        found = self.body.stored(self.op.columns, (*self.whole[:-1], word.index))
        address = (found[1] if found else ZERO).substitute({self.n.var: vector.index * self.lanes + lane.index})
        steps = self.strides(address, [vector, *self.summed])
        is_dense = address.factor(lane.var) == 1 and (word.extent is ONE or address.factor(word.var) == self.lanes)
        if steps is None or not is_dense or self.n.extent % self.lanes is not ZERO:
            raise self.op.error(f"needs columns that lie in memory in vectors of {self.lanes}, a word after a word")
        return steps[0]

    def strides(self, address: Expr, axes: Sequence[Axis]) -> list[Expr] | None:
        """The steps of an address along axes, if they are fixed."""
        steps = [stride(address, axis.var) for axis in axes]
        moving = {axis.var for axis in (*axes, self.m, self.n)}
        fixed = [step for step in steps if step is not None and moving.isdisjoint(step.variables)]
        return fixed if len(fixed) == len(steps) else None

    @cached_property
    def row_stride(self) -> int:
        """How far most rows start from the one before, or 0 if that is not a fixed number."""
        step = self.row_address.substitute({self.m.var: ONE}) - self.row_address.substitute({self.m.var: ZERO})
        return 0 if step.terms else step.offset

    @cached_property
    def tiled_tensors(self) -> list[tuple[Value, Expr]]:
        """The arguments and results of which the rest of the stage touches a tile, in runs along the columns."""
        stored = {result.owner.operands[result.index]: result for result in self.body.results}  # type: ignore[union-attr]
        outside = stored | {tensor: tensor for tensor in self.body.tensors}
        once = [each for each in self.accesses.levels[0].accesses if each.repeats == 1]  # not by a short reduction
        touched = [(each.tensor, each.address.substitute(self.moves)) for each in once]
        return [
            (outside[tensor], address)
            for tensor, address in touched
            if tensor in outside and not is_loaded([address])
            if address.factor(self.n.var) == 1 and self.m.var in address.variables
        ]

    def is_ragged(self, width: int) -> bool:
        """Whether a panel of this width may reach past the last column, even if it goes back over its neighbour."""
        return self.n.extent % width is not ZERO and self.n.extent.low < width

    def is_readable(self, width: int) -> bool:
        """Whether tiles of this width can read the columns where they lie."""
        address = self.column_address
        if address is None or self.is_ragged(width):
            return False
        return address.factor(self.n.var) == 1 and self.strides(address, self.summed) is not None

    @property
    def has_listable_steps(self) -> bool:
        """Whether the steps with zero rows may be left out, and can be found with vectors and named in 32 bits."""
        if not self.op.skips_zeros or not self.summed or self.k.terms or self.step.body or self.op.holds:
            return False
        strides = self.strides(self.row_address, self.summed) or []
        spans = [stride * axis.extent for stride, axis in zip(strides, self.summed, strict=True)]
        is_near = sum(max(span.high, -span.low) for span in spans) < 1 << 31
        return is_near and strides[-1] is ONE and self.summed[-1].extent % LISTED_AT_ONCE is ZERO

    @property
    def has_steady_columns(self) -> bool:
        """Whether the columns outlive the dispatch, and are the same for all its tasks."""
        own = [self.n, *self.summed, *self.matrices]
        if any(axis.extent.terms for axis in own) or self.columns.uses_scalars:
            return False
        if not self.column_variables <= {axis.var for axis in own}:
            return False
        return all(read.tensor in self.body.steady for read in self.column_reads)

    @cached_property
    def has_dense_columns(self) -> bool:
        """Whether the lanes of a vector of columns lie side by side."""
        return self.has_dense_lanes([read.address for read in self.column_reads], self.lanes)

    def has_dense_lanes(self, addresses: Sequence[Expr], lanes: int) -> bool:
        """Whether each address stays, or steps by one, across so many columns."""
        vector, lane = Axis.named("vector", ceil_div(self.n.extent, lanes)), Axis.named("lane", lanes)
        moves = {self.n.var: vector.index * lanes + lane.index}
        return all(address.substitute(moves).factor(lane.var) in (0, 1) for address in addresses)

    @property
    def has_columns_along_sum(self) -> bool:
        return any(all(read.address.factor(axis.var) in (0, 1) for read in self.column_reads) for axis in self.summed)

    def one_column(self, steps: Piece) -> Nest:
        """The nest that copies some steps of one column to dense memory."""
        accesses = Accesses(self.body, [self.op.columns], steps.moved(self.whole))
        accesses.add(linearize(indices(steps.axes), [axis.extent for axis in steps.axes]), self.op.columns)
        return Nest(accesses, steps.axes)
