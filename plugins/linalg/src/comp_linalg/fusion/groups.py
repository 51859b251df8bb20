"""Gathers roots into dispatches: stages that run a slice at a time under shared parallel loops.

A root joins the group of one that it reads if, along some of the group's loops, each of its slices needs only the
same slice of the group. Softmax, layer norm and attention all come out of that one rule.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from comp.ir import Block
from comp_affine.index import ONE
from comp_affine.space import volume
from comp_linalg.costs import CostModel
from comp_linalg.fusion.roots import Root, Roots
from comp_linalg.ties import is_fusible
from comp_linalg.tiling import SharedLoops

Loop = dict[Root, int]  # the dimension of each member that a shared loop runs along


@dataclass(eq=False)
class Group:
    members: list[Root]
    loops: list[Loop]
    is_open: bool = True  # Once anything outside reads a member, the group has to have run.


def form_groups(block: Block, roots: Roots, costs: CostModel, max_stages: int) -> list[Group]:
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
            if home is None and group.is_open and len(group.members) < max_stages and _join(group, root, costs):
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


def _join(group: Group, root: Root, costs: CostModel) -> bool:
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
    if not _pays([*group.members, root], loops, costs):
        return False
    group.members.append(root)
    group.loops = loops
    return True


def _pays(members: list[Root], loops: list[Loop], costs: CostModel) -> bool:
    shared = SharedLoops(costs, [members[0].axes[loop[members[0]]].extent for loop in loops])
    repacks = False  # Each tile of rows would pack the columns of a whole batch anew.
    for member in members:
        dims = [loop[member] for loop in loops]
        shape = [member.axes[dim].extent for dim in member.order]
        shared.add_stage(shape, [member.order.index(dim) for dim in dims], member.bytes, member.cycles)
        if member.columns:
            rows = [axis for dim, axis in enumerate(member.axes) if axis.var in member.rows and dim not in dims]
            batch = [
                a for d, a in enumerate(member.axes) if a.var not in member.rows | member.columns and d not in dims
            ]
            repacks |= volume(batch) > 1 and any(member.axes[dim].var in member.rows for dim in dims)
            shared.add_contraction(volume(rows), member.panel_bytes)
    return shared.pay() and (shared.is_one_task or not repacks)
