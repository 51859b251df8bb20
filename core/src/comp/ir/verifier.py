"""Checks the rules that hold for all ops, then each op's own."""

from __future__ import annotations

from comp.ir.core import Block, Op, Region, Value
from comp.ir.fields import REQUIRED, SEGMENTS, Field
from comp.ir.symbols import symbols


def verify(root: Op) -> None:
    """Raise a located `comp.Error` for the first broken rule in `root`, which must read no value from outside.

    An op that refers to symbols may have `verify_symbols(self, symbols)`; it is given its table's, by name.
    """
    _verify_op(root, set(), [])


def _verify_op(op: Op, visible: set[Value], referrers: list[Op]) -> None:
    _verify_fields(op)
    if op.regions:
        inner = [] if op.symbol_table else referrers
        for region in op.regions:
            _verify_region(op, region, set() if op.isolated else visible, inner)
        if op.symbol_table:
            table = symbols(op)
            for referrer in inner:
                referrer.verify_symbols(table)  # type: ignore[attr-defined]
    op.verify()
    if hasattr(op, "verify_symbols"):
        referrers.append(op)


def _verify_fields(op: Op) -> None:
    schema = op.schema
    for key, declared in schema.attrs.items():
        if declared.default is REQUIRED and key not in op.attrs:
            raise op.error(f"needs the attribute '{key}'")
    if schema.segmented and (len(op.attrs[SEGMENTS]) != len(schema.operands) or min(op.attrs[SEGMENTS]) < 0):
        raise op.error(f"needs {len(schema.operands)} sizes in '{SEGMENTS}', none negative")
    _verify_group(op, "operands", schema.operands, op.operands)
    _verify_group(op, "results", schema.results, op.results)
    if op.regions or schema.regions:
        _verify_group(op, "regions", schema.regions, op.regions)
    if op.successors or schema.successors:
        _verify_group(op, "successors", schema.successors, op.successors)


def _verify_group(op: Op, group: str, fields: list[Field], items: tuple) -> None:
    if len(fields) == 1 and fields[0].arity == "many":
        fields = fields * len(items)
    elif group in op.schema.varying:
        sizes = op.schema.sizes(op, group)
        limits = {"one": (1, 1), "optional": (0, 1), "many": (0, len(items))}
        fits = all(limits[f.arity][0] <= size <= limits[f.arity][1] for f, size in zip(fields, sizes, strict=True))
        if not fits or sum(sizes) != len(items):
            raise op.error(f"has {len(items)} {group}, which do not fit {', '.join(field.name for field in fields)}")
        fields = [field for field, size in zip(fields, sizes, strict=True) for _ in range(size)]
    elif len(fields) != len(items):
        raise op.error(f"needs {len(fields)} {group}, but has {len(items)}")
    for field, item in zip(fields, items, strict=False):
        if field.constraint is not None and not isinstance(item.type, field.constraint):
            kinds = getattr(field.constraint, "__args__", (field.constraint,))
            expected = " or ".join(kind.__name__.removesuffix("Type").lower() for kind in kinds)
            raise op.error(f"needs a type of the kind {expected} for '{field.name}', got {item.type}")


def _verify_region(owner: Op, region: Region, visible: set[Value], referrers: list[Op]) -> None:
    if len(region.blocks) == 1:
        visible.difference_update(_verify_block(owner, region.entry, visible, referrers))
        return
    for block in region.blocks:
        for successor in block.last.successors if block.last else ():
            if successor.region is not region or successor is region.entry:
                raise block.terminator.error("must branch to a block of its own region other than the first")
    # A block sees what its dominators define: walk their tree.
    dominated = _dominator_tree(region)
    work: list[Block | list[Value]] = list(region.blocks[:1])
    while work:
        item = work.pop()
        if isinstance(item, Block):
            work += [_verify_block(owner, item, visible, referrers), *dominated.pop(item)]
        else:
            visible.difference_update(item)
    if dominated:  # Unreachable blocks may read any value of the region.
        anything = {v for block in region.blocks for v in (*block.args, *(r for op in block for r in op.results))}
        visible = visible | anything
        for block in dominated:
            _verify_block(owner, block, visible, referrers)


def _verify_block(owner: Op, block: Block, visible: set[Value], referrers: list[Op]) -> list[Value]:
    """Returns the values that it added to `visible`."""
    defined = list(block.args)
    visible.update(defined)
    op = block.first
    while op is not None:
        if not visible.issuperset(op.operands):
            hidden = next(operand for operand in op.operands if operand not in visible)
            raise op.error("reads a value that is not defined before it", note=(hidden.loc, "it is defined here"))
        if op.terminator and op.next is not None:
            raise op.error("must be the last op of its block")
        _verify_op(op, visible, referrers)
        visible.update(op.results)
        defined += op.results
        op = op.next
    if not owner.symbol_table and "no_terminator" not in owner.traits and not (block.last and block.last.terminator):
        raise owner.error("has a block that does not end with a terminator, such as a return")
    return defined


def _dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """Each block's immediate dependants, by the iterative method of Cooper, Harvey and Kennedy."""
    children: dict[Block, list[Block]] = {block: [] for block in region.blocks}
    if not region.blocks:
        return children
    entry = region.entry
    predecessors: dict[Block, list[Block]] = {entry: []}
    finished: dict[Block, int] = {}
    stack = [(entry, iter(entry.last.successors if entry.last else ()))]
    while stack:
        block, rest = stack[-1]
        successor = next(rest, None)
        if successor is None:
            finished[stack.pop()[0]] = len(finished)
            continue
        if successor not in predecessors:
            stack.append((successor, iter(successor.last.successors if successor.last else ())))
        predecessors.setdefault(successor, []).append(block)
    parent, changed = {entry: entry}, True
    while changed:
        changed = False
        for block in list(reversed(finished))[1:]:
            common, *others = (known for known in predecessors[block] if known in parent)
            for other in others:
                while common is not other:
                    if finished[common] < finished[other]:
                        common = parent[common]
                    else:
                        other = parent[other]
            changed |= parent.get(block) is not common
            parent[block] = common
    for block, dominator in parent.items():
        if block is not entry:
            children[dominator].append(block)
    return children
