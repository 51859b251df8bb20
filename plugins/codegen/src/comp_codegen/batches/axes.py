"""Finds batches: axes that run through many ops, along which each element needs only its own position.

What it finds is a proposal. `independence.py` checks each op against it before anything is cut.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from comp.ir import Op, TensorType, Value
from comp_linalg.costs import CostModel
from comp_linalg.meaning import Dims, meaning_of
from comp_std import scf

Node = tuple[Value, int]


@dataclass(eq=False)
class Batch:
    """`dims` has the dimension that it is in each of its tensors. Any other value is the same for all its problems."""

    extent: int
    dims: dict[Value, int] = field(default_factory=dict)


def shape_of(value: Value) -> tuple[int, ...]:
    return value.type.shape if type(value.type) is TensorType else ()


def is_static(op: Op) -> bool:
    return all(value.type.is_static for value in (*op.operands, *op.results) if type(value.type) is TensorType)


def host_ops(op: Op) -> Iterator[Op]:
    """An op and those in its loops and branches, but not the scalar bodies of reductions and their like."""
    yield op
    for region in () if op.isolated else op.regions:
        for block in region.blocks:
            for inner in block.ops:
                if inner.regions:
                    yield from host_ops(inner)
                else:
                    yield inner


def receivers(op: Op) -> Sequence[Value] | None:
    """The values that stand for an op's operands where it jumps to, if it does. A condition leaves out its test."""
    parent: Any = op.parent_op
    if isinstance(op, scf.While):
        return op.before.entry.args
    if isinstance(op, scf.Yield) and isinstance(parent, scf.While):
        return parent.before.entry.args
    is_exit = isinstance(op, (scf.Yield, scf.Condition)) and not isinstance(parent, scf.For)
    return parent.results if is_exit else None


class _Classes(dict[Node, Node]):
    """Disjoint sets of dimensions."""

    def find(self, node: Node) -> Node:
        while (parent := self.setdefault(node, node)) is not node and parent != node:
            self[node] = self[parent]
            node = parent
        return node

    def unite(self, nodes: Iterable[tuple[Value, int | None]]) -> None:
        first = None
        for value, dim in nodes:
            if dim is not None and not getattr(value.owner, "constant", False):  # Unrelated ops share constants.
                root = self.find((value, dim))
                first = first or root
                self[root] = first


def find_batches(root: Op) -> dict[Value, Batch]:
    """The batch of each tensor in `root` that has one. Where two would meet in a tensor, the one in more ops wins."""
    classes = _Classes()
    for op in [op for region in root.regions for block in region.blocks for top in block.ops for op in host_ops(top)]:
        _link(op, classes)
    if isinstance(root, scf.While):
        _link(root, classes)
    members = defaultdict(list)
    for node in classes:
        members[classes.find(node)].append(node)
    batches: dict[Value, Batch] = {}
    for (value, dim), nodes in sorted(members.items(), key=lambda each: (-len(each[1]), -_extent(*each[0]))):
        batch = Batch(_extent(value, dim), dict(nodes))
        if len(batch.dims) == len(nodes) >= CostModel.least_batched_values and batches.keys().isdisjoint(batch.dims):
            batches.update(dict.fromkeys(batch.dims, batch))
    return batches


def _extent(value: Value, dim: int) -> int:
    return shape_of(value)[dim]


def _long_dims(value: Value) -> list[int]:
    return [dim for dim, extent in enumerate(shape_of(value)) if extent >= CostModel.least_batch]


def _link(op: Op, classes: _Classes) -> None:
    if op.dialect is scf.scf:
        pairs = list(zip(reversed(op.operands), reversed(receivers(op) or ())))
        if isinstance(op, scf.While):
            pairs += zip(op.after.entry.args, op.results, strict=True)
        for first, second in pairs:
            for dim in _long_dims(first):
                classes.unite(((first, dim), (second, dim)))
    elif op.results and not op.constant:
        for dim in _long_dims(op.results[0]):
            dims = meaning_of(op).slices(op, dim) if is_static(op) else None
            if dims is not None:
                classes.unite([*zip(op.operands, dims, strict=True), *((result, dim) for result in op.results)])


def needs(op: Op, batch: Batch) -> Dims | None:
    """The dimension along which each operand is sliced when the batch is, or None if the op cannot be."""
    if op.dialect is scf.scf:
        dims = [batch.dims.get(value) for value in receivers(op) or ()]
        return [None] * (len(op.operands) - len(dims)) + dims
    if batch.dims.keys().isdisjoint(op.results):
        return [None] * len(op.operands)
    dim = batch.dims.get(op.results[0])
    is_agreed = dim is not None and all(batch.dims.get(result) == dim for result in op.results)
    return meaning_of(op).slices(op, dim) if dim is not None and is_agreed else None
