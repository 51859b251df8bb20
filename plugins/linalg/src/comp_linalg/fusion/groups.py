"""Gathers roots into dispatches: stages that run a slice at a time under shared parallel loops.

A root joins the group of one that it reads if, along some of the group's loops, each of its slices needs only the
same slice of the group. Softmax, layer norm and attention all come out of that one rule.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from comp.ir import Block
from comp_affine.index import ONE, Expr
from comp_affine.space import estimate
from comp_linalg.fusion.roots import Root, Roots
from comp_linalg.ties import is_fusible

_ALONE_CYCLES = 12_000  # Work that is not worth a second thread needs no loop to share.
_SLICE_CYCLES = 100_000  # A slice may take this long even if there are few of them.
_LEAST_SLICES = 8
_TILE_BYTES = 512 << 10  # what the stages of the smallest useful tile may take, to stay in cache
_PANEL_BYTES = 512 << 10  # what the packed columns of all contractions may take
_HUGE_BYTES, _HUGE_SLACK = 32 << 20, 8
_LEAST_RUN = 32  # elements side by side in memory
TILE_ROWS = 24  # for a contraction: a multiple of every usual height of a register tile
_MOST_CONTRACTIONS = 4

Loop = dict[Root, int]  # the dimension of each member that a shared loop runs along


@dataclass(eq=False)
class Group:
    members: list[Root]
    loops: list[Loop]
    is_open: bool = True  # Once anything outside reads a member, the group has to have run.


def form_groups(block: Block, roots: Roots, max_stages: int) -> list[Group]:
    groups: dict[Any, Group] = {}
    since_update: list[Group] = []
    for op in block.ops:
        root = roots.get(op)
        if root is None:
            if not is_fusible(op):
                for value in (*op.operands, *op.captures()) if op.regions else op.operands:
                    if value.owner in groups:
                        groups[value.owner].is_open = False
            continue
        sources = dict.fromkeys(groups[read.value.owner] for read in root.reads if read.value.owner in groups)
        if not root.is_stage:  # Whatever reads the old contents of a buffer should run before its update.
            sources, since_update = dict.fromkeys(since_update), []
        home = None
        for group in sorted(sources, key=lambda group: -group.members[-1].position):
            if home is None and group.is_open and len(group.members) < max_stages and _join(group, root):
                home = group
            else:
                group.is_open = False
        if home is None:
            home = Group([root], [{root: dim} for dim in _parallel_dims(root)], root.is_stage)
            since_update.append(home)
        groups[op] = home
    return sorted(dict.fromkeys(groups.values()), key=lambda group: group.members[-1].position)


def _parallel_dims(root: Root) -> list[int]:
    if not root.is_stage:
        return []
    return [dim for dim in root.order if root.axes[dim].extent is not ONE and root.axes[dim].var not in root.columns]


def _join(group: Group, root: Root) -> bool:
    first = group.members[0]
    if not root.is_stage or root.level != first.level:
        return False
    members: Roots = {member.op: member for member in group.members}
    reads = [(members[read.value.owner], read.at) for read in root.reads if read.value.owner in members]
    free = {root.axes[dim].var.expr: dim for dim in _parallel_dims(root)}
    loops = []
    for loop in group.loops:
        position, *others = {at[loop[member]] for member, at in reads}
        if not others and position in free and root.axes[free[position]].extent is first.axes[loop[first]].extent:
            loops.append({**loop, root: free.pop(position)})
    # Loops that choose the columns of a contraction go outside, so that its packed panels last.
    contractions = [member for member in (*group.members, root) if member.columns]
    loops.sort(key=lambda loop: all(member.axes[loop[member]].var in member.rows for member in contractions))
    if not _pays([*group.members, root], loops):
        return False
    group.members.append(root)
    group.loops = loops
    return True


def _pays(members: list[Root], loops: list[Loop]) -> bool:
    work = sum(member.work + member.bytes / 32 for member in members)
    contractions = [member for member in members if member.columns]
    held = sum(member.bytes for member in members)
    # Spilling from the second cache to the third is better than sending a huge tensor through memory.
    slack = _HUGE_SLACK if held > _HUGE_BYTES else 1
    if len(contractions) > _MOST_CONTRACTIONS or sum(each.panel_bytes for each in contractions) > _PANEL_BYTES * slack:
        return False
    if work < _ALONE_CYCLES and not any(axis.extent.terms for member in members for axis in member.axes):
        return True
    extents = [members[0].axes[loop[members[0]]].extent for loop in loops]
    slices = math.prod(map(estimate, extents))
    certain = math.prod(extent.offset for extent in extents if not extent.terms)
    if slices < _LEAST_SLICES:
        return False
    at_once = max(
        slices_at_once(
            [member.axes[dim].extent for dim in member.order], [member.order.index(loop[member]) for loop in loops]
        )
        for member in members
    )
    for member in contractions:
        shared = {loop[member] for loop in loops}
        rows = [a for dim, a in enumerate(member.axes) if a.var in member.rows and dim not in shared]
        at_once = max(at_once, TILE_ROWS / math.prod(estimate(axis.extent) for axis in rows))
    tiles = slices / at_once
    if (certain < _LEAST_SLICES or tiles < _LEAST_SLICES) and work / max(tiles, 1) > _SLICE_CYCLES:
        return False
    return tiles >= 2 and held / tiles <= _TILE_BYTES * slack


def slices_at_once(shape: Sequence[Expr], shared: Sequence[int]) -> float:
    """How many slices a tile needs for its pieces of a row-major tensor to be long enough for vectors and caches."""
    deepest = max(shared, default=0)
    if all(dim in shared or shape[dim] is ONE for dim in range(deepest)):
        return 1
    needed = _LEAST_RUN / max(math.prod(map(estimate, shape[deepest + 1 :])), 1)
    return max(needed, 1) if needed <= 1 or deepest == shared[-1] else math.inf
