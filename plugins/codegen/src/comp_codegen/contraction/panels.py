"""Where the register tile finds its columns: packed beforehand, packed by each task, or where they lie."""

from __future__ import annotations

from typing import NamedTuple

from comp.ir import TensorType, Value
from comp_affine.index import Expr, Var, ceil_div, expr, linearize
from comp_affine.space import stride
from comp_codegen.contraction.packing import Packer
from comp_codegen.contraction.plan import Plan
from comp_codegen.contraction.problem import Problem
from comp_codegen.contraction.slabs import Slab, Slabs
from comp_codegen.job import Job
from comp_codegen.kernel import THREAD_CYCLES, Kernel, flat
from comp_linalg.indexing import indices

Where = dict[Var, Expr]


class Span(NamedTuple):
    """Some tiles' worth of rows or columns."""

    first: Expr
    length: Expr


class Place(NamedTuple):
    """A panel in memory: pieces of a tile's width, `stride` elements apart."""

    memref: Value
    start: Expr
    stride: Expr


class Panels:
    """Columns that are read where they lie. The subclasses read copies."""

    def __init__(self, job: Job, kernel: Kernel, problem: Problem, plan: Plan, slabs: Slabs) -> None:
        self.f, self.problem, self.slabs, self.width = kernel, problem, slabs, plan.tile.columns
        self.packer = Packer(problem, plan.tile, job.library)
        self.count = ceil_div(problem.n.extent, self.width)

    def prepare(self, where: Where, span: Span, slab: Slab, key: Expr | None) -> None:
        """Make a span of panels ready. They are the same as last time if `key` is."""

    def address(self, slab: Slab) -> Expr:
        """An expression that steps through a panel as the slab's axes do."""
        assert self.problem.source is not None
        return self.problem.source[1].substitute(slab.moves)

    def panel(self, where: Where, span: Span, offset: Expr, slab: Slab) -> Value:
        """The panel at an offset in a span that is ready."""
        assert self.problem.source is not None
        first = {self.problem.n.var: self.packer.start(span.first + offset)}
        return self.f.advance(self.problem.source[0], self.address(slab).substitute(where | slab.corner() | first))

    def origin(self, where: Where, number: Expr, slab: Slab) -> Place | None:
        """The memory that a panel comes from, if that is regular enough to prefetch."""
        problem = self.problem
        if problem.source is None:
            return None
        memref, address = problem.source
        step = None
        if address.factor(problem.n.var) == 1:
            step = stride(address, problem.summed[-1].var)
        elif stride(address, problem.n.var) is self.slabs.steps:  # The columns lie end to end.
            step = expr(self.width)
        first = where | slab.corner() | {problem.n.var: number * self.width}
        return (
            None
            if step is None or step.terms
            else Place(memref, address.substitute(slab.moves).substitute(first), step)
        )


class Packed(Panels):
    def address(self, slab: Slab) -> Expr:
        return linearize(indices(slab.axes), [axis.extent for axis in slab.axes]) * self.width


class PackedByTasks(Packed):
    """Each thread packs into its scratch, and keeps what it packed for its next task."""

    def __init__(self, job: Job, kernel: Kernel, problem: Problem, plan: Plan, slabs: Slabs) -> None:
        super().__init__(job, kernel, problem, plan, slabs)
        self.size = self.packer.panel_size(slabs.steps)
        self.memref = kernel.scratch(problem.element, self.size * (plan.panels or self.count))

    def prepare(self, where: Where, span: Span, slab: Slab, key: Expr | None) -> None:
        f, at = self.f, tuple([each.substitute(slab.moves) for each in self.problem.whole])

        def pack(offset: Expr) -> None:
            target = self.panel(where, span, offset, slab)
            self.packer.pack(f, self.problem.elements, where, at, slab.axes, span.first + offset, target)

        if key is None or slab.number is not None:
            f.loop(span.length, pack)
        else:
            f.once_per(key, lambda: f.loop(span.length, pack))

    def panel(self, where: Where, span: Span, offset: Expr, slab: Slab) -> Value:
        return self.f.advance(self.memref, offset * self.size)


class PackedAhead(Packed):
    """Columns that outlive the dispatch are packed by a kernel of their own, which can then be hoisted."""

    def __init__(self, job: Job, kernel: Kernel, problem: Problem, plan: Plan, slabs: Slabs) -> None:
        super().__init__(job, kernel, problem, plan, slabs)
        self.size = self.packer.panel_size(problem.k)
        total = self.size * self.count
        own, elements = job.start()
        target = own.output(problem.element)

        def pack(number: Expr) -> None:
            panel = own.advance(target, number * self.size)
            self.packer.pack(own, elements, {}, problem.whole, problem.summed, number, panel)

        own.tasks([self.count], pack, threaded=total.offset > THREAD_CYCLES)
        step = job.finish(own, "pack", [(TensorType((total.offset,), problem.element), (total,))], total.offset)
        self.memref = kernel.input(step, flat(problem.element))

    def panel(self, where: Where, span: Span, offset: Expr, slab: Slab) -> Value:
        return self.f.advance(self.memref, self.origin(where, span.first + offset, slab).start)

    def origin(self, where: Where, number: Expr, slab: Slab) -> Place:
        done = self.address(Slab(self.problem.summed, {})).substitute(slab.moves).substitute(slab.corner())
        return Place(self.memref, number * self.size + done, expr(self.width))
