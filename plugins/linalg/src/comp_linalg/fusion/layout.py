"""Chooses the order in which each root's dimensions lie in memory.

A contraction puts its columns last. A root that reads a tensor which was reordered follows it, so that a network
written channels-first runs channels-last from its first convolution on.
"""

from __future__ import annotations

from comp_affine.index import ONE, Var
from comp_linalg.fusion.roots import Root, Roots


def choose_layouts(roots: Roots) -> None:
    for root in roots.values():
        dims = range(len(root.axes) if root.is_stage else root.op.results[0].type.rank)
        root.order = tuple(dims)
        if root.is_stage and not root.escapes and (last := root.columns or _inherited(root, roots)):
            order = sorted(dims, key=lambda dim: root.axes[dim].var in last)
            long = [dim for dim in order if root.axes[dim].extent is not ONE]
            if long != sorted(long):
                root.order = tuple(order)


def _inherited(root: Root, roots: Roots) -> frozenset[Var]:
    """The axes that run along the last dimension of the largest product or reordered tensor that the root reads."""
    best, last = 0, frozenset[Var]()
    for read in root.reads:
        source = roots.get(read.value.owner)
        if source and (source.columns or source.order != tuple(sorted(source.order))) and source.bytes > best:
            best, last = source.bytes, read.at[source.order[-1]].variables
    return last
