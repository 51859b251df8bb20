"""The pass `codegen-small-ops`: ops on a few numbers each share one scalar kernel, whether or not they are related.

Fusion would give them dozens of dispatches, or copy them into big kernels that could otherwise be equal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from comp import Context
from comp.ir import DTYPES, Block, Builder, Location, Op, TensorType, Value
from comp_codegen.executable import Library
from comp_codegen.kernel import Kernel
from comp_codegen.loops.scalarizer import Scalarizer, is_small
from comp_hal.host import host_functions
from comp_hal.ops import Dispatch
from comp_linalg.costs import CostModel
from comp_linalg.indexing import is_elementwise, is_immediate, splat_of
from comp_linalg.meaning import meaning_of
from comp_linalg.ops import Iota, Reduce, View
from comp_linalg.variance import Variance
from comp_std import arith, tensor


def run(module: Op, context: Context) -> None:
    library = None
    for function in host_functions(module):
        variance = Variance(function)
        for block in variance.blocks:
            by_level = defaultdict(list)  # What changes less often is kept apart, so that it can move out of its loop.
            for op in filter(_is_tiny, block.ops):
                by_level[variance.levels[op.results[0]]].append(op)
            for level in sorted(by_level):
                for row, reader in list(_rows(block, by_level[level])):
                    library = library or Library(module, context)
                    for first in range(0, len(row), CostModel.most_row_ops):
                        _outline(row[first : first + CostModel.most_row_ops], reader, library)


def _is_tiny(op: Any) -> bool:
    if not (is_elementwise(op) or type(op) in (View, Iota, Reduce)) or type(op.results[0].type) is not TensorType:
        return False
    for value in (meaning_of(op).domain(op), *op.results):
        type_ = value.type
        if not (type_.is_static and 0 < type_.size <= CostModel.most_tiny_elements and type_.element in DTYPES):
            return False
    # A big source may be updated in place, which a read that is moved past the update would prevent.
    return all(type(value.type) is TensorType and is_small(value) and value.type.size for value in op.operands)


def _is_built_in(value: Value) -> bool:
    """Whether it is a constant that becomes part of the code, wherever it stands."""
    return splat_of(value) is not None


def _rows(block: Block, tiny: Sequence[Op]) -> Iterator[tuple[list[Op], Op]]:
    """Groups of the tiny ops, each with the op that it must come before. No other op has to move.

    A group waits until something else reads one of its results, and then takes all that can be computed by then.
    """
    if len(tiny) < CostModel.least_row_ops:
        return
    ops, waiting = block.ops, set(tiny)
    positions: dict[Any, int] = {op: position for position, op in enumerate(ops)}
    ready: dict[Any, int] = {}  # the position of the last other op that it depends on
    for op in tiny:
        sources = [value.owner for value in op.operands if not _is_built_in(value)]
        ready[op] = max([ready.get(each, positions.get(each, -1)) for each in sources], default=-1)
    upcoming = sorted(tiny, key=ready.__getitem__)[::-1]
    available: dict[Any, None] = {}
    for op in (op for op in ops if op not in ready):
        reads = (*op.operands, *op.captures()) if op.regions and not op.isolated else op.operands
        needed: list[Any] = [value.owner for value in reads if value.owner in waiting]
        while needed and upcoming and ready[upcoming[-1]] < positions[op]:
            available[upcoming.pop()] = None
        if needed and len(available) >= CostModel.least_row_ops:
            row = sorted(available, key=positions.__getitem__)
            if sum([meaning_of(each).cycles(each) > 0 for each in row]) >= CostModel.least_row_ops // 2:
                waiting.difference_update(row)
                available.clear()
                yield row, op
        while needed:  # Too few: those that are needed now are left to fusion.
            if (each := needed.pop()) in waiting:
                waiting.remove(each)
                del available[each]
                needed += [value.owner for value in each.operands]


def _outline(row: Sequence[Op], reader: Op, library: Library) -> None:
    inside = set(row)
    results = [value for op in row for value in op.results if not inside.issuperset(value.uses)]
    b = Builder(reader.block, reader, Location.fuse(op.loc for op in row))
    f = Kernel(library.machine, b.loc)
    scalarizer = Scalarizer(f)
    read: Any = dict.fromkeys(value for op in row for value in op.operands)
    scalarizer.run([value.owner for value in read if type(value.owner) is tensor.FromElements and is_immediate(value)])
    scalarizer.run(row)
    for value in results:
        scalarizer.store(value, scalarizer.whole(value))
    launch = f.launch(library.name("row"))
    library.add(launch.function)
    tasks, scratch, types = arith.constant(b, 1), arith.constant(b, 0), [value.type for value in results]
    dispatch = b.create(Dispatch, tasks, scratch, launch.inputs, (), types=types, kernel=launch.function.sym_name)
    for old, new in zip(results, dispatch.results, strict=True):
        old.replace_uses(new)
    for op in reversed(row):
        op.erase()
