"""Decides which values are stored. Every other value is computed again inside each root that needs it.

The block is read backwards, so that each op is judged once all the places that evaluate it are known.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from comp.ir import Block, Builder, IndexType, IntegerType, Op, TensorType, Value
from comp_affine.index import ONE, Var, linearize
from comp_affine.space import Axis, Space, estimate, stride, variables, volume
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import Index, Indexer, cycles, indices, is_gathered, is_tangled, item_bytes, splat_of
from comp_linalg.ops import Barrier, Contract, Iota, Reduce, View
from comp_linalg.ties import as_extents, is_fusible
from comp_linalg.variance import Variance
from comp_shape.extents import tie
from comp_std import tensor

SHORT_REDUCTION = 4  # A reduction of no more elements is unrolled, and fuses like an elementwise op.
_STORE_CYCLES = 4  # what it costs to store a vector and load it again
_MOST_OPS = 400  # in one root: bounds the size of a kernel, and the depth to which its emitter recurses


class Place(NamedTuple):
    """The loops around one evaluation of a value."""

    loops: tuple[Axis, ...]
    plain: bool = True  # under no guard and in no reduction
    packed: bool = False  # part of the columns of a contraction
    copies: int = 1  # of its code, that short reductions unroll


class Read(NamedTuple):
    value: Value
    at: Index
    place: Place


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
    work: float = 0  # in cycles

    @property
    def is_stage(self) -> bool:
        return type(self.op) is not Scatter and type(self.op) is not Scan

    @property
    def bytes(self) -> int:
        return volume(self.axes) * sum(map(item_bytes, self.op.results))


Roots = dict[Op | Block, Root]  # by the owner of the values that they store
Uses = dict[tuple[Root, Index], Place]


def is_immediate(value: Value) -> bool:
    """Whether a kernel can hold it without memory: a splat, or one integer from the host."""
    owner = value.owner
    if isinstance(owner, tensor.FromElements):
        return len(owner.operands) == 1 and isinstance(value.type.element, (IntegerType, IndexType))
    return splat_of(value) is not None


def find_roots(block: Block, indexer: Indexer, variance: Variance, recompute: bool) -> Roots:
    """The roots, in the block's order. Views that only reshape a stored value become aliases of it."""
    finder = _Finder(block, indexer, variance, recompute)
    for position, op in reversed(list(enumerate(finder.ops))):
        finder.judge(op, position)
    roots = dict(reversed(finder.roots.items()))
    for value, uses in finder.uses.items():
        for (root, at), place in uses.items():
            root.reads.append(Read(value, at, place))
    return roots


class _Finder:
    def __init__(self, block: Block, indexer: Indexer, variance: Variance, recompute: bool) -> None:
        self.indexer, self.levels, self.recompute = indexer, variance.levels, recompute
        self.ops = [op for op in block.ops if is_fusible(op)]
        self.fusible = set(self.ops)
        self.roots: Roots = {}
        self.uses: dict[Value, Uses] = {}  # Once an op is computed inside its users, its entry is gone.
        self.stored: set[Value] = set()
        self.in_order: set[Value] = set()
        self.overwritten: dict[Value, int] = {}  # where the buffer that a value lies in is first updated
        self.costs: dict[Value, float] = {}
        self.tails: set[Value] = set()
        for position, op in enumerate(self.ops):
            self._weigh(op)
            for target in op.targets if isinstance(op, Scatter) else ():
                self.overwritten.setdefault(target, position)
        for op in self.ops if self.overwritten else ():
            if isinstance(op, View) and op.source in self.overwritten:
                self.overwritten.setdefault(op.result, self.overwritten[op.source])

    def _weigh(self, op: Any) -> None:
        """Guess what computing a value again would cost, and whether storing it would save storing a reduction."""
        result, costs, kind = op.results[0], self.costs, type(op)
        if self._is_long(op):
            self.tails.add(result)
            return
        if kind in (Scatter, Scan, Barrier):
            return
        cost: float = 0
        for operand in set(op.operands):
            inherited = costs.get(operand, 0)
            cost += inherited if inherited <= _STORE_CYCLES or len(operand.uses) == 1 else 0
        if kind is View:
            stretched = self.indexer.size(result) > 2 * self.indexer.size(op.operands[0]) and not op.map.guards
            cost = (0 if stretched else cost) + bool(op.map.guards)
        elif kind is Reduce:
            cost = (cost + 1) * volume(self.indexer.reduced_axes(op))
        else:
            cost += cycles(op)
            if any(operand in self.tails and len(operand.uses) == 1 for operand in op.operands):
                self.tails.add(result)
        costs[result] = cost

    def _is_long(self, op: Any) -> bool:
        if type(op) is Reduce:
            return len(op.results) > 1 or volume(self.indexer.reduced_axes(op)) > SHORT_REDUCTION
        return type(op) is Contract

    def judge(self, op: Any, position: int) -> None:
        result, kind = op.results[0], type(op)
        outside = [(value, user) for value in op.results for user in value.uses if user not in self.fusible]
        if outside and kind is View and self._alias(op, [user for _, user in outside]):
            outside = []
        escapes = bool(outside) or not self.in_order.isdisjoint(op.results)
        if not escapes and not any(value in self.uses for value in op.results):
            return
        uses = self.uses.get(result, {})
        if kind is Contract and escapes and self._store_transposed(op, position):
            return
        if escapes or kind in (Scatter, Scan, Barrier) or len(op.results) > 1 or self._is_worth_storing(op, uses):
            domain = op.updates[0] if kind is Scatter else result
            axes = self.indexer.axes(domain)
            root = self.roots[op] = Root(op, position, axes, self.levels[result], escapes or kind is Barrier)
            uses = {(root, indices(axes)): Place(tuple(axes))}
        else:
            del self.uses[result]
        for (root, at), place in uses.items():
            root.inside[op] = None
            self._spread(op, root, at, place)

    def _store_transposed(self, op: Contract, position: int) -> bool:
        """Where a contraction must end up with its columns not last, store it as it suits and then copy it."""
        axes = self.indexer.axes(op.result)
        long = [axis.var for axis in axes if axis.extent is not ONE]
        if not long or long[-1] in self._sides(op, indices(axes))[1]:
            return False
        result, users = op.result, list(op.result.uses)
        copy: Any = Builder.after(op).create(Barrier, result)
        result.replace_uses(copy.result, users)
        self.indexer.learn(copy)
        self.levels[copy.result] = self.levels[result]
        self.fusible.add(copy)
        if result in self.in_order:
            self.in_order ^= {result, copy.result}
        self.stored.add(result)
        if result in self.uses:
            self.uses[copy.result] = self.uses.pop(result)
        self.judge(copy, position)
        self.judge(op, position)
        return True

    def _alias(self, op: View, users: list[Op]) -> bool:
        """Give `users` a `tensor.reshape` if the view leaves every element where it is."""
        indexer, result = self.indexer, op.result
        at = indices(indexer.axes(result))
        source, below = indexer.origin(result, at)
        old, new = indexer.shape(source), indexer.shape(result)
        if source is result or is_immediate(source) or math.prod(old, start=ONE) is not math.prod(new, start=ONE):
            return False
        if linearize(below, old) is not linearize(at, new):
            return False
        b = Builder.after(op)
        alias = b.emit(tensor.Reshape, tie(b, source, as_extents(indexer, old)), op.extents, type=result.type)
        result.replace_uses(alias, users)
        return True

    def _is_worth_storing(self, op: Any, uses: Uses) -> bool:
        result, kind = op.results[0], type(op)
        if result in self.stored or (kind is Reduce and any(at.copies > SHORT_REDUCTION for at in uses.values())):
            return True
        if result in self.tails:
            return not self.recompute or not self._is_absorbed(op, uses)
        size, cost = self.indexer.size(result), self.costs[result]
        if kind is View:
            source = op.operands[0]
            # Reading a buffer after an update of it would make that update copy it first.
            update = self.overwritten.get(source)
            is_late = update is not None and any(root.position >= update for root, _ in uses)
            if is_late and size < self.indexer.size(source):
                return True
            if not op.map.guards:  # It costs nothing itself, so its source is judged in its place.
                is_full = any(root.size > _MOST_OPS or is_tangled(at) for root, at in uses)
                return is_full and size <= self.indexer.size(source)
        elif any(type(user) is Reduce for user in result.uses) and len(result.uses) == 1:
            return False
        evaluations = 0
        for (root, at), place in uses.items():
            hoistable = self.levels[result] < root.level and not place.packed
            if root.size > _MOST_OPS or (cost > _STORE_CYCLES and (hoistable or type(root.op) is Scan)):
                return True
            evaluations += _evaluations(at, place.loops)
        if not self.recompute:
            return kind is not View
        repeats = evaluations / max(size, 1) - 1
        return (cost > 1 and repeats * cost > _STORE_CYCLES) or (cost > 0 and len(uses) > 8)

    def _is_absorbed(self, op: Any, uses: Uses) -> bool:
        """Whether a long reduction, or what follows one, can be evaluated by its user once per element."""
        if len(uses) != 1:
            return False
        (((root, at), place),) = uses.items()
        result = op.results[0]
        if not place.plain or root.reduction or not root.is_stage or volume(root.axes) != self.indexer.size(result):
            return False
        if root.size > _MOST_OPS or self.levels[result] < root.level:
            return False
        if is_gathered(at):
            return False
        if not variables(at) >= {axis.var for axis in root.axes if axis.extent is not ONE}:
            return False
        if type(op) is not Contract:
            return True
        rows, columns = self._sides(op, at)
        if not columns:
            return False
        # Tiles are stored along the columns, so these must come last in memory, or be free to.
        if not root.escapes and all(type(each.atom) is Var or not each.terms for each in at):
            return True
        own = self.indexer.axes(result)
        own_rows, own_columns = self._sides(op, indices(own))
        same = all(
            volume(axis for axis in root.axes if axis.var in there) == volume(axis for axis in own if axis.var in here)
            for there, here in ((rows, own_rows), (columns, own_columns))
        )
        return same and [axis for axis in root.axes if axis.extent is not ONE][-1].var in columns

    def _sides(self, op: Contract, at: Index) -> tuple[frozenset[Var], frozenset[Var]]:
        whole = at + indices(self.indexer.reduced_axes(op))
        rows, columns = (variables(self.indexer.origin(operand, whole).at) & variables(at) for operand in op.operands)
        return rows - columns, columns - rows

    def _spread(self, op: Any, root: Root, at: Index, place: Place) -> None:
        """Note the elements of its operands that `op` needs at one index."""
        kind, need = type(op), self._need
        root.size += 1
        if kind is Contract:
            self._spread_contraction(op, root, at, place)
            return
        if kind in (View, Iota, Scatter):
            mapped = self.indexer.apply(op, at)
            for symbol in op.symbols:
                need(symbol, root, at, place)
            if kind is View:
                root.size += 9 if mapped.guards else 2
                need(op.operands[0], root, mapped.results, place._replace(plain=False) if mapped.guards else place)
                if op.map.guards:
                    need(op.fallback, root, at, place._replace(plain=False))
            elif kind is Scatter:
                self.in_order.update(op.targets)
                for operand in (*op.updates, *op.captured):
                    need(operand, root, at, place)
            return
        if kind is Reduce:
            summed = self.indexer.reduced_axes(op)
            if self._is_long(op):
                root.reduction = op
            copies = place.copies * (1 if self._is_long(op) else volume(summed))
            at, place = at + indices(summed), Place((*place.loops, *summed), False, place.packed, copies)
        root.work += (cycles(op) + 1) * _evaluations(at, place.loops) / 16
        for operand in op.operands:
            need(operand, root, at, place)

    def _spread_contraction(self, op: Contract, root: Root, at: Index, place: Place) -> None:
        indexer = self.indexer
        summed = indexer.reduced_axes(op)
        whole, loops = at + indices(summed), (*place.loops, *summed)
        root.reduction = op
        root.rows, root.columns = self._sides(op, at)
        root.panel_bytes = volume(summed) * volume(a for a in root.axes if a.var in root.columns) * item_bytes(op.rows)
        root.work += volume(loops) / 16
        self.stored.add(indexer.origin(op.rows, whole, lambda below: _is_strided(below, summed)).value)
        self._need(op.rows, root, whole, Place(loops, False))
        used = variables(indexer.origin(op.columns, whole).at)
        self._need(op.columns, root, whole, Place(tuple([a for a in loops if a.var in used]), False, True))

    def _need(self, value: Value, root: Root, at: Index, place: Place) -> None:
        if type(value.type) is TensorType:
            uses = self.uses.setdefault(value, {})
            key = root, at if value.type.shape else ()
            # One element that is needed both plainly and under a guard is evaluated twice.
            uses[key] = place if uses.get(key, place) == place else place._replace(plain=False)


def _is_strided(at: Index, summed: list[Axis]) -> bool:
    """Whether nested loops with fixed steps, whatever the layout, reach these elements as the sum goes on."""
    if is_gathered(at):
        return False
    space = Space(summed, at).split()
    return all(stride(each, axis.var) is not None for each in space.watched for axis in space.axes)


def _evaluations(at: Index, loops: tuple[Axis, ...]) -> int:
    """How often an element is computed, given that it moves out of the loops that it does not depend on."""
    used, total, count = variables(at), 1, 1
    for axis in loops:
        total *= estimate(axis.extent)
        if axis.var in used:
            count = total
    return count
