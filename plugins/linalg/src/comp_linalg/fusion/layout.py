"""Chooses the order in which each root's dimensions lie in memory.

A contraction puts its columns last. A root that reads a tensor which was reordered follows it, so that a network
written channels-first runs channels-last from its first convolution on.
"""

from __future__ import annotations

from typing import Any

from comp_affine.index import ONE, Var
from comp_linalg.fusion.roots import Root, Roots
from comp_linalg.ops import PackedContract


def choose_layouts(roots: Roots) -> None:
    summed, columns = _read_dims(roots)
    for root in roots.values():
        dims = range(len(root.axes) if root.is_stage else root.op.results[0].type.rank)
        root.order = tuple(dims)
        if root.is_stage and not root.escapes and (last := root.columns or _inherited(root, roots)):
            inner = [dim for dim in dims if root.axes[dim].var in last]
            outer = sorted((dim for dim in dims if dim not in inner), key=lambda dim: (root.op, dim) in summed)
            if type(root.reduction) is not PackedContract:  # Its columns have their order already.
                inner.sort(key=lambda dim: 1 if (root.op, dim) in summed else 2 * ((root.op, dim) in columns))
            long = [dim for dim in (*outer, *inner) if root.axes[dim].extent is not ONE]
            if long != sorted(long):
                root.order = (*outer, *inner)


def _read_dims(roots: Roots) -> tuple[set[tuple[Any, int]], set[tuple[Any, int]]]:
    """The dimensions of roots that only some contraction's sum runs along, and those that its columns do.

    The first are best kept together, and the second belong inside them.
    """
    summed, columns = set(), set()
    for root in roots.values():
        own = {axis.var for axis in root.axes}
        for value, at in root.reads if root.columns else ():
            along = {dim for dim, each in enumerate(at) if each.terms and own.isdisjoint(each.variables)}
            summed |= {(value.owner, dim) for dim in along}
            columns |= {(value.owner, dim) for dim, each in enumerate(at) if along and each.variables & root.columns}
    return summed, columns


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
