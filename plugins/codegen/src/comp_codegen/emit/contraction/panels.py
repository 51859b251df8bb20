"""Where the register tile finds its columns: packed beforehand, packed by each task, or where they lie."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from comp.ir import TensorType, Value, element_bytes
from comp_affine.index import ZERO, Expr, ceil_div, expr, linearize
from comp_affine.machine import CACHE_LINE
from comp_affine.space import product, stride
from comp_codegen.analysis.pieces import Piece, Pieces
from comp_codegen.analysis.product import Product
from comp_codegen.attributes import SCHEDULE
from comp_codegen.emit.contraction.packing import Packer, Where, first_column, panel_size
from comp_codegen.emit.contraction.tile import Tile
from comp_codegen.emit.folds import FoldingElements
from comp_codegen.emit.kernels import Kernels
from comp_codegen.kernel import Kernel, flat
from comp_codegen.points import Point
from comp_linalg.indexing import indices


class Span(NamedTuple):
    """Some tiles' worth of rows or columns."""

    first: Expr
    length: Expr


class Place(NamedTuple):
    """A panel in memory: pieces of `width` elements, `stride` apart, of which a step of the sum reads `rate`."""

    memref: Value
    start: Expr
    stride: Expr
    width: int
    rate: Fraction = Fraction(1)


def locate(problem: Product, elements: FoldingElements, operand: Value) -> tuple[Value, Expr] | None:
    """The buffer and address of an operand that is plain memory, with any symbols in the address loaded."""
    found = problem.body.stored(operand, problem.whole, lambda op, at: elements.mapped(op, at, Point()).results)
    return found and (elements.buffers[found[0]].memref, found[1])


class InPlace:
    """Columns that are read where they lie. The subclasses read copies."""

    is_stream = False  # whether the panels always lie end to end in memory

    def __init__(
        self, kernels: Kernels, f: Kernel, elements: FoldingElements, problem: Product, tile: Tile, slabs: Pieces
    ) -> None:
        self.f, self.problem, self.tile, self.slabs = f, problem, tile, slabs
        self.count = ceil_div(problem.n.extent, tile.columns)
        self.source = locate(problem, elements, problem.op.columns)
        self._allocate(kernels, elements)

    def _allocate(self, kernels: Kernels, elements: FoldingElements) -> None:
        pass

    def prepare(self, where: Where, span: Span, slab: Piece, key: Expr | None) -> None:
        """Make a span of panels ready. They are the same as last time if `key` is."""

    def panel(self, where: Where, span: Span, offset: Expr, slab: Piece) -> tuple[Value, Expr]:
        """The panel at an offset in a span that is ready: its buffer, and an address over the slab's axes."""
        assert self.source is not None
        first = {self.problem.n.var: first_column(self.problem, self.tile.columns, span.first + offset)}
        return self.source[0], self.source[1].substitute(slab.moves).substitute(where | first)

    def origin(self, where: Where, number: Expr, slab: Piece, shares: int) -> Place | None:
        """The memory that a panel comes from, if that is regular enough for so many row tiles to prefetch."""
        if self.source is None:
            return None
        problem, width, (memref, address) = self.problem, self.tile.columns, self.source
        step = None
        if address.factor(problem.n.var) == 1 and problem.summed:
            step = stride(address, problem.summed[-1].var)
        elif stride(address, problem.n.var) is self.slabs.steps:  # The columns lie end to end.
            step = expr(width)
        if step is None or step.terms:
            return None
        first = where | slab.corner() | {problem.n.var: number * width}
        return Place(memref, address.substitute(slab.moves).substitute(first), step, width)

    def _within_copy(self, steps: Piece) -> Expr:
        return linearize(indices(steps.axes), [axis.extent for axis in steps.axes]) * self.tile.columns


class Packed(InPlace):
    """Each thread packs into its scratch, and keeps what it packed for its next task."""

    def _allocate(self, kernels: Kernels, elements: FoldingElements) -> None:
        problem = self.problem
        self.packer = Packer(self.f, elements, kernels.library, problem, self.tile)
        self.size = panel_size(problem, self.tile, self.slabs.steps)
        self.memref = self.f.scratch(problem.element, self.size * (problem.op.attrs[SCHEDULE].panels or self.count))

    def prepare(self, where: Where, span: Span, slab: Piece, key: Expr | None) -> None:
        f = self.f

        def pack(offset: Expr) -> None:
            self.packer.pack(where, slab, span.first + offset, f.advance(self.memref, offset * self.size))

        if key is None or slab.number is not None:
            f.loop(span.length, pack)
        else:
            f.once_per(key, lambda: f.loop(span.length, pack))

    def panel(self, where: Where, span: Span, offset: Expr, slab: Piece) -> tuple[Value, Expr]:
        return self.memref, offset * self.size + self._within_copy(slab)


class PackedAhead(InPlace):
    """Columns that outlive the dispatch are packed by a kernel of their own, which can then be hoisted."""

    is_stream = True

    def _allocate(self, kernels: Kernels, _: FoldingElements) -> None:
        problem = self.problem
        self.size = panel_size(problem, self.tile, problem.k)
        total = self.size * self.count * product(axis.extent for axis in problem.matrices)
        own, elements = kernels.start()
        packer, target = Packer(own, elements, kernels.library, problem, self.tile), own.output(problem.element)

        def pack(*coordinates: Expr) -> None:
            where, number = dict(zip([axis.var for axis in problem.matrices], coordinates)), coordinates[-1]
            packer.pack(where, self.slabs.whole, number, own.advance(target, self._start(where, number)))

        counts = [*(axis.extent for axis in problem.matrices), self.count]
        own.tasks(counts, pack, threaded=problem.op.attrs[SCHEDULE].threaded is not False)
        packed = kernels.finish_early(own, "pack", TensorType((total.offset,), problem.element), (total,))
        self.memref = self.f.input(packed, flat(problem.element))

    def panel(self, where: Where, span: Span, offset: Expr, slab: Piece) -> tuple[Value, Expr]:
        within = self._within_copy(self.slabs.whole).substitute(slab.moves)
        return self.memref, self._start(where, span.first + offset) + within

    def _start(self, where: Where, panel: Expr) -> Expr:
        matrices = self.problem.matrices
        matrix = linearize([where[axis.var] for axis in matrices], [axis.extent for axis in matrices])
        return (matrix * self.count + panel) * self.size

    def origin(self, where: Where, number: Expr, slab: Piece, shares: int) -> Place:
        address = self.panel(where, Span(number, ZERO), ZERO, slab)[1]
        return Place(self.memref, address.substitute(slab.corner()), expr(self.tile.columns), self.tile.columns)


class LaidOut(InPlace):
    """The vectors of a panel follow each other, so it is one range of memory."""

    is_stream = True

    def origin(self, where: Where, number: Expr, slab: Piece, shares: int) -> Place | None:
        assert self.source is not None
        if slab.number is not None:
            return None
        (memref, address), step = self.source, self.problem.step
        line, read = CACHE_LINE // element_bytes(step.column_element), self.tile.columns * step.column_words
        width = -(-read // (shares * line)) * line
        first = where | slab.corner() | {self.problem.n.var: number * self.tile.columns}
        return Place(memref, address.substitute(first), expr(width), width, Fraction(read, width))


PANELS = {"laid_out": LaidOut, "ahead": PackedAhead, "packed": Packed, "in_place": InPlace, "streamed": InPlace}
