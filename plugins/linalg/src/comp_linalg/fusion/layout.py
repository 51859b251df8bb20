"""Chooses the order in which each root's dimensions lie in memory.

A contraction puts its columns last. A root that reads a tensor which was reordered follows it, so that a network
written channels-first runs channels-last from its first convolution on.
"""

from __future__ import annotations

from typing import Any

from comp_affine.index import ONE, Var
from comp_affine.space import variables
from comp_linalg.fusion.roots import Root, Roots
from comp_linalg.ops import PackedContract


def choose_layouts(roots: Roots) -> None:
    summed = _summed_dims(roots)
    for root in roots.values():
        dims = range(len(root.axes) if root.is_stage else root.op.results[0].type.rank)
        root.order = tuple(dims)
        if root.is_stage and not root.escapes and (last := root.columns or _inherited(root, roots)):
            ways = [summed.get((root.op, dim), 0) for dim in dims]
            is_free = type(root.reduction) is not PackedContract  # whose columns have their order already
            order = sorted(
                dims, key=lambda d: (1, ways[d] if is_free else 0) if root.axes[d].var in last else (0, abs(ways[d]))
            )
            long = [dim for dim in order if root.axes[dim].extent is not ONE]
            if long != sorted(long):
                root.order = tuple(order)


def _summed_dims(roots: Roots) -> dict[tuple[Any, int], int]:
    """The dimensions of roots that only some contraction's sum runs along, which are best kept together.

    It is 1 for rows, which are read along the sum, and -1 for columns, whose last dimension should be another.
    """
    found: dict[tuple[Any, int], int] = {}
    for root in roots.values():
        own = {axis.var for axis in root.axes}
        for value, at in root.reads if root.columns else ():
            way = 1 if root.columns.isdisjoint(variables(at)) else -1
            for dim in [dim for dim, each in enumerate(at) if each.terms and own.isdisjoint(each.variables)]:
                found[value.owner, dim] = max(way, found.get((value.owner, dim), way))
    return found


def _inherited(root: Root, roots: Roots) -> frozenset[Var]:
    """The axes that run along the last dimension of the largest root that it reads, if that is reordered or large."""
    best, last = 0, frozenset[Var]()
    for read in root.reads:
        source = roots.get(read.value.owner)
        if not source or not source.order or source.bytes <= best:
            continue
        if source.order != tuple(sorted(source.order)) or source.bytes >= root.bytes:
            best, last = source.bytes, read.at[source.order[-1]].variables
    return last
