"""Decides which values are stored. Every other value is computed again inside each root that needs it.

The block is read backwards, so that each op is judged once all the sites that evaluate it are known.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from comp.ir import Block, Op, TensorType, Value
from comp_affine.index import ONE, Var, linearize
from comp_affine.space import Axis, Space, estimate, stride, variables, volume
from comp_linalg.costs import CostModel
from comp_linalg.ext import Scan, Scatter
from comp_linalg.fusion.borders import escapes
from comp_linalg.fusion.recomputing import ALWAYS_STORED, Recomputing
from comp_linalg.indexing import Index, Indexer, indices, is_gathered, is_too_long, item_bytes
from comp_linalg.meaning import Needs, meaning_of
from comp_linalg.ops import Apply, Barrier, Contract, PackedContract, Reduce, View
from comp_linalg.ties import is_fusible
from comp_linalg.variance import Variance


class Site(NamedTuple):
    """The loops around one evaluation of a value."""

    loops: tuple[Axis, ...]
    plain: bool = True  # under no guard and in no reduction
    packed: bool = False  # part of the columns of a contraction
    copies: int = 1  # of its code, that short reductions unroll


class Read(NamedTuple):
    value: Value
    at: Index


@dataclass(eq=False)
class Root:
    """An op whose results are stored, with all that is computed inside it."""

    op: Op
    position: int
    axes: list[Axis]
    level: int
    escapes: bool  # something other than a root reads it, and needs its dimensions in their own order
    inside: dict[Op, None] = field(default_factory=dict)  # last op first
    reads: list[Read] = field(default_factory=list)
    reduction: Op | None = None
    rows: frozenset[Var] = frozenset()  # for a contraction, the axes that only one of its operands varies with
    columns: frozenset[Var] = frozenset()
    panel_bytes: int = 0  # of the columns, for one batch
    order: tuple[int, ...] = ()  # its dimensions as they lie in memory
    size: int = 0  # in ops
    cycles: float = 0

    @property
    def is_stage(self) -> bool:
        return type(self.op) is not Scatter and type(self.op) is not Scan

    @property
    def bytes(self) -> int:
        return volume(self.axes) * sum(map(item_bytes, self.op.results))


Roots = dict[Op | Block, Root]  # by the owner of the values that they store
Uses = dict[tuple[Root, Index], Site]


def find_roots(block: Block, indexer: Indexer, costs: CostModel, variance: Variance, recompute: bool) -> Roots:
    """The roots, in the block's order."""
    ops = [op for op in block.ops if is_fusible(op)]
    recomputing = Recomputing(ops, indexer, costs)
    demand = _Demand(indexer, costs, recomputing)
    judge = _Judge(ops, demand, variance, recompute)
    roots: list[Root] = []
    for position, op in reversed(list(enumerate(ops))):
        result, is_needed_whole = op.results[0], escapes(op)
        if not is_needed_whole and not any(value in demand.uses for value in op.results):
            continue
        if is_needed_whole or judge.is_stored(op):
            axes = indexer.axes(op.updates[0] if isinstance(op, Scatter) else result)
            roots.append(Root(op, position, axes, variance.levels[result], is_needed_whole or type(op) is Barrier))
            uses = {(roots[-1], indices(axes)): Site(tuple(axes))}
        else:
            uses = demand.of(op)
            for value in op.results:
                demand.uses.pop(value, None)
        for (root, at), site in uses.items():
            demand.compute(op, root, at, site)
    for value, uses in demand.uses.items():
        for root, at in uses:
            root.reads.append(Read(value, at))
    return {root.op: root for root in reversed(roots)}


class _Demand:
    """Where each value is wanted. What is left in `uses` at the end is read from memory."""

    def __init__(self, indexer: Indexer, costs: CostModel, recomputing: Recomputing) -> None:
        self.indexer, self.costs, self.recomputing = indexer, costs, recomputing
        self.uses: dict[Value, Uses] = {}
        self.in_memory: set[Value] = set()  # the rows of contractions

    def of(self, op: Op) -> Uses:
        """Where any of an op's results is wanted."""
        if len(op.results) == 1:
            return self.uses[op.results[0]]
        return {key: site for value in op.results for key, site in self.uses.get(value, {}).items()}

    def compute(self, op: Any, root: Root, at: Index, site: Site) -> None:
        """Note that a root computes an op at an index, and so wants elements of its operands."""
        costs, meaning = self.costs, meaning_of(op)
        needs = meaning.needs(op, at, self.indexer)
        root.inside[op] = None
        root.size += 1 + (type(op) is View) * costs.view_ops + bool(needs.guards) * costs.guard_ops
        is_long = self.recomputing.is_long(op)
        if is_long:
            root.reduction = op
        if isinstance(op, Contract):
            self._contract(op, root, at, site, needs)
            return
        if type(op) is Reduce:
            copies = site.copies * (1 if is_long else volume(needs.loops))
            at, site = at + indices(needs.loops), Site((*site.loops, *needs.loops), False, site.packed, copies)
        if cycles := meaning.cycles(op):
            root.cycles += (cycles + 1) * _evaluations(at, site.loops) / costs.lanes()
        for value, below in needs.reads:
            self._want(value, root, below, site)
        for value, below in needs.guarded_reads:
            self._want(value, root, below, site._replace(plain=False))

    def _contract(self, op: Contract, root: Root, at: Index, site: Site, needs: Needs) -> None:
        """Rows are read where they lie. Columns are computed once, as they are packed."""
        indexer, summed = self.indexer, list(needs.loops)
        (_, row_at), (_, column_at) = needs.reads
        row_words, column_words = (indexer.words(op, operand) for operand in op.operands)
        loops = *site.loops, *summed, *row_words
        root.rows, root.columns = indexer.sides(op, at)
        columns = [axis for axis in root.axes if axis.var in root.columns]
        root.panel_bytes = volume([*summed, *column_words, *columns]) * item_bytes(op.columns)
        root.cycles += volume(loops) / self.costs.lanes(item_bytes(op.result))
        self.in_memory.add(indexer.origin(op.rows, row_at, lambda below: _is_strided(below, summed, row_words)).value)
        self._want(op.rows, root, row_at, Site(loops, False))
        used = variables(indexer.origin(op.columns, column_at).at)
        self._want(op.columns, root, column_at, Site(tuple([a for a in loops if a.var in used]), False, True))

    def _want(self, value: Value, root: Root, at: Index, site: Site) -> None:
        if type(value.type) is TensorType:
            uses = self.uses.setdefault(value, {})
            key = root, at if value.type.shape else ()
            # One element that is needed both plainly and under a guard is evaluated twice.
            uses[key] = site if uses.get(key, site) == site else site._replace(plain=False)


class _Judge:
    """Says whether a value is better stored, once all demand for it is known."""

    def __init__(self, ops: list[Op], demand: _Demand, variance: Variance, recompute: bool) -> None:
        self.demand, self.levels, self.recompute = demand, variance.levels, recompute
        self.indexer, self.costs, self.recomputing = demand.indexer, demand.costs, demand.recomputing
        self.overwritten: dict[Value, int] = {}  # where the buffer that a value lies in is first updated
        for position, op in enumerate(ops):
            for target in op.targets if isinstance(op, Scatter) else ():
                self.overwritten.setdefault(target, position)
        for op in ops if self.overwritten else ():
            if isinstance(op, View) and op.source in self.overwritten:
                self.overwritten.setdefault(op.result, self.overwritten[op.source])

    def is_stored(self, op: Any) -> bool:
        result, kind, costs = op.results[0], type(op), self.costs
        if kind in ALWAYS_STORED or not self.demand.in_memory.isdisjoint(op.results):
            return True
        if len(op.results) > 1 and kind is not Apply:
            return True
        uses = self.demand.of(op)
        if kind is Reduce and any(site.copies > costs.unrolled_reduction for site in uses.values()):
            return True
        if result in self.recomputing.once_only:
            return not self.recompute or not self._is_absorbed(op, uses)
        size, cycles = self.indexer.size(result), self.recomputing.cycles[result]
        is_crowded = any(root.size > costs.most_stage_ops for root, _ in uses)
        if kind is View:
            source = op.operands[0]
            # Reading a buffer after an update of it would make that update copy it first.
            update = self.overwritten.get(source)
            is_late = update is not None and any(root.position >= update for root, _ in uses)
            if is_late and size < self.indexer.size(source):
                return True
            if not op.map.guards:  # It costs nothing itself, so its source is judged in its place.
                return (is_crowded or any(is_too_long(at) for _, at in uses)) and size <= self.indexer.size(source)
        elif self._is_costly_term(cycles, size, uses):
            return True
        elif len(op.results) == len(result.uses) == 1 and type(next(iter(result.uses))) is Reduce:
            return False
        evaluations = 0
        for (root, at), site in uses.items():
            is_sparse = _evaluations(at, site.loops) * costs.sparse_ratio < size  # as the rows of a table are read
            is_hoistable = self.levels[result] < root.level and not site.packed and not is_sparse
            if is_crowded or (cycles > costs.spill_cycles and (is_hoistable or type(root.op) is Scan)):
                return True
            evaluations += _evaluations(at, site.loops)
        if not self.recompute:
            return kind is not View
        repeats = evaluations / max(size, 1) - 1
        return (cycles > 1 and repeats * cycles > costs.spill_cycles) or (cycles > 0 and len(uses) > costs.most_copies)

    def _is_costly_term(self, cycles: float, size: int, uses: Uses) -> bool:
        """Few sums are few tasks. If their terms are much work, all threads should compute those first."""
        costs = self.costs
        if cycles < costs.least_stored_term_cycles or size * cycles < costs.lanes() * costs.thread_cycles:
            return False
        return any(
            root.reduction and volume(root.axes) < costs.least_tasks and size <= volume(site.loops) <= 2 * size
            for (root, _), site in uses.items()
        )

    def _is_absorbed(self, op: Any, uses: Uses) -> bool:
        """Whether a long reduction, or what follows one, can be evaluated by its user once per element."""
        if len(uses) != 1:
            return False
        (((root, at), site),) = uses.items()
        result = op.results[0]
        if not site.plain or root.reduction or not root.is_stage or volume(root.axes) != self.indexer.size(result):
            return False
        if root.size > self.costs.most_stage_ops or self.levels[result] < root.level or is_gathered(at):
            return False
        if not variables(at) >= {axis.var for axis in root.axes if axis.extent is not ONE}:
            return False
        return not isinstance(op, Contract) or self._has_columns_last(op, root, at)

    def _has_columns_last(self, op: Contract, root: Root, at: Index) -> bool:
        """Tiles are stored along the columns, so these must come last in the root's memory, or be free to."""
        rows, columns = self.indexer.sides(op, at)
        if not columns:
            return False
        axes = [axis for axis in root.axes if axis.var in columns]
        if type(op) is PackedContract and at[-1] is not linearize(indices(axes), [axis.extent for axis in axes]):
            return False  # Its columns were laid out in one order for good.
        if not root.escapes and all(type(each.atom) is Var or not each.terms for each in at):
            return True
        own = self.indexer.axes(op.result)
        own_rows, own_columns = self.indexer.sides(op, indices(own))
        same = all(
            volume(axis for axis in root.axes if axis.var in there) == volume(axis for axis in own if axis.var in here)
            for there, here in ((rows, own_rows), (columns, own_columns))
        )
        return same and [axis for axis in root.axes if axis.extent is not ONE][-1].var in columns


def _is_strided(at: Index, summed: list[Axis], words: list[Axis]) -> bool:
    """Whether nested loops with fixed steps, whatever the layout, reach these elements as the sum goes on.

    The `words` of one step have a single stride, so their axis is not split.
    """
    if is_gathered(at):
        return False
    space = Space(summed, at).split()
    return all(stride(each, axis.var) is not None for each in space.watched for axis in (*space.axes, *words))


def _evaluations(at: Index, loops: tuple[Axis, ...]) -> int:
    """How often an element is computed, given that it moves out of the loops that it does not depend on."""
    used, total, count = variables(at), 1, 1
    for axis in loops:
        total *= estimate(axis.extent)
        if axis.var in used:
            count = total
    return count
