"""Writes each group as a `linalg.dispatch`, in place of the ops that it computes."""

from __future__ import annotations

from typing import Any, cast

from comp.ir import Block, Builder, Location, Op, Region, TensorType, Value
from comp_linalg import build
from comp_linalg.ext import Scatter
from comp_linalg.fusion.groups import Group
from comp_linalg.fusion.roots import Root, Roots
from comp_linalg.indexing import Indexer, is_immediate
from comp_linalg.ops import Barrier, Dispatch, Stage, Yield
from comp_linalg.ties import as_extents, is_fusible
from comp_linalg.variance import Variance
from comp_shape.extents import tie
from comp_shape.shapex import TieShape
from comp_std import arith


def outline(block: Block, indexer: Indexer, variance: Variance, roots: Roots, groups: list[Group]) -> None:
    fused = [op for op in block.ops if is_fusible(op)]
    positions = {op: position for position, op in enumerate(fused)}
    home: dict[Any, Group] = {member.op: group for group in groups for member in group.members}
    # Only what another dispatch or the host reads has to reach memory.
    shared = {
        read.value for op, root in roots.items() for read in root.reads if home.get(read.value.owner) is not home[op]
    }
    stored: dict[Value, Value] = {}
    for group in groups:
        body = _Body(indexer, roots, stored)
        for member in group.members:
            body.add(member, sorted(member.inside, key=positions.__getitem__), group)
        kept = [
            value
            for root in group.members
            for value in root.op.results
            if root.escapes or value in shared or not root.is_stage
        ]
        last = group.members[-1]
        b = Builder.after(last.op)
        b.loc = Location.fuse(op.loc for member in reversed(group.members) for op in member.inside)
        results = [body.staged[value] for value in kept]
        body.b.create(Yield, results)
        steady = [i for i, value in enumerate(body.arguments) if variance.levels.get(value, last.level) < last.level]
        dispatch = b.create(
            Dispatch,
            [stored.get(value, value) for value in body.arguments],
            types=[result.type for result in results],
            regions=[Region([body.b.block])],
            steady=tuple(steady) or None,
        )
        stored.update(zip(kept, dispatch.results, strict=True))
        variance.levels.update(dict.fromkeys(dispatch.results, last.level))
    for op in reversed(fused):
        op.erase()
    for value, result in stored.items():
        users = list(value.uses)
        if not value.type.is_static and any(type(user) is not TieShape for user in users):
            result = tie(Builder.after(cast(Op, result.owner)), result, as_extents(indexer, indexer.shape(value)))
        value.replace_uses(result, users)


class _Body:
    """The body of one dispatch. `inner` gives what stands for each outer value there."""

    def __init__(self, indexer: Indexer, roots: Roots, stored: dict[Value, Value]) -> None:
        self.indexer, self.roots, self.stored = indexer, roots, stored
        self.b = Builder(Block())
        self.arguments: list[Value] = []
        self.inner: dict[Any, Any] = {}
        self.staged: dict[Value, Value] = {}

    def add(self, root: Root, ops: list[Op], group: Group) -> None:
        b, inner = self.b, self.inner
        for op in ops:
            if op.results[0] in inner:
                continue
            b.loc = op.loc
            # A target is written in place, so it is an argument of its own even if the updates read it too.
            operands = [self._argument(target) for target in op.targets] if isinstance(op, Scatter) else []
            operands += [self._import(operand) for operand in op.operands[len(operands) :]]
            if type(op) is Barrier:
                inner[op.results[0]] = operands[0]
            else:
                copy = b.insert(op.clone(inner))
                if type(op) is Scatter:
                    copy.set_operands(operands)
        values = root.op.results
        if not root.is_stage:
            self.staged.update({value: inner[value] for value in values})
            return
        sources = [self._reordered(inner[value], value, range(len(root.order)), root.order) for value in values]
        loops = group.loops if len(group.members) > 1 else ()
        stage = b.create(
            Stage,
            sources,
            types=[source.type for source in sources],
            shared=tuple([root.order.index(loop[root]) for loop in loops]) or None,
        )
        for value, result in zip(values, stage.results, strict=True):
            self.staged[value] = result
            inner[value] = self._reordered(result, value, root.order, range(len(root.order)))

    def _import(self, value: Value) -> Value:
        if value not in self.inner:
            owner: Any = value.owner
            if is_immediate(value) or (type(owner) is arith.Constant and not isinstance(value.type, TensorType)):
                for operand in owner.operands:
                    self._import(operand)
                self.b.insert(owner.clone(self.inner))
            else:
                self.inner[value] = self._argument(value)
        return self.inner[value]  # type: ignore[no-any-return]

    def _argument(self, value: Value) -> Value:
        argument = self.b.block.add_argument(self.stored.get(value, value).type)
        self.arguments.append(value)
        if not isinstance(value.type, TensorType):
            return argument
        own = range(value.type.rank)
        order = self.roots[value.owner].order if value.owner in self.roots else own
        return (
            self._tied(argument, value, order)
            if tuple(order) == tuple(own)
            else self._reordered(argument, value, order, own)
        )

    def _tied(self, inner: Value, outer: Value, order: Any) -> Value:
        if inner.type.is_static:
            return inner
        shape = as_extents(self.indexer, self.indexer.shape(outer))
        extents = [extent if isinstance(extent, int) else self._import(extent) for extent in shape]
        return tie(self.b, inner, [extents[dim] for dim in order])

    def _reordered(self, inner: Value, outer: Value, old: Any, new: Any) -> Value:
        """`inner` holds the dimensions of `outer` in the order `old`; see them in the order `new`."""
        if tuple(old) == tuple(new):
            return inner
        return build.transpose(self.b, self._tied(inner, outer, old), [old.index(dim) for dim in new])
