"""Lets linalg ops see each other through the ops that tie dynamic tensors to their extents."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from comp.ir import Block, Builder, Op, TensorType, Value
from comp_affine.index import Expr
from comp_affine.space import Axis, variables
from comp_linalg import build
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import Index, Indexer, is_elementwise
from comp_linalg.ops import Barrier, Contract, Iota, PackedContract, Reduce, View
from comp_shape.extents import Extent, tie, untied
from comp_shape.shapex import TieShape

_INDEXED = frozenset((View, Iota, Reduce, Contract, PackedContract, Barrier, Scatter, Scan))


def is_fusible(op: Op) -> bool:
    return type(op) in _INDEXED or (is_elementwise(op) and type(op.results[0].type) is TensorType)


def bypass_ties(block: Block) -> Indexer:
    """Make the block's fusible ops read each other directly. Tensors from elsewhere keep their ties."""
    indexer = Indexer()
    for op in block.ops:
        if not is_fusible(op):
            continue
        for position, operand in enumerate(op.operands):
            if type(operand.owner) is not TieShape:
                continue
            source = untied(operand)
            owner = source.owner
            if isinstance(owner, Op) and owner.block is block and is_fusible(owner):
                op.set_operand(position, source)
                _erase_unused_ties(operand)
        indexer.learn(op)
    return indexer


def _erase_unused_ties(value: Value) -> None:
    while not value.uses and isinstance(tied := value.owner, TieShape):
        value = tied.operands[0]
        tied.erase()


def as_extents(indexer: Indexer, shape: Index) -> list[Extent]:
    """The numbers and values that a tensor's extents stand for."""
    return [_as_extent(indexer, extent) for extent in shape]


def _as_extent(indexer: Indexer, extent: Expr) -> Extent:
    return (
        next(value for value, var in indexer.scalars.items() if var is extent.atom) if extent.terms else extent.offset
    )


def tied(b: Builder, indexer: Indexer, value: Value) -> Value:
    """The tensor, tied to its extents again, as `comp_linalg.build` needs it."""
    return value if value.type.is_static else tie(b, value, as_extents(indexer, indexer.shape(value)))


def over_domain(b: Builder, indexer: Indexer, source: Value, axes: Sequence[Axis], at: Iterable[Expr]) -> Value:
    """The view that has an element for each index of the axes: that of `source` at `at`, which may use scalars."""
    domain, at = build.Domain(as_extents(indexer, tuple([axis.extent for axis in axes]))), list(at)
    moves = dict(zip([axis.var for axis in axes], domain.indices, strict=True))
    used = variables(at)
    moves |= {var: domain.symbol(value, var.low) for value, var in indexer.scalars.items() if var in used}
    return build.view(b, source, domain, [each.substitute(moves) for each in at])
