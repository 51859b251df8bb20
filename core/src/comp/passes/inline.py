"""Replaces calls by the bodies of their functions, and drops the private functions that nothing needs.

A call is an op with the trait `call` and a field `callee`. A function is a symbol with a `function_type`.
Functions that are recursive, or have no body or several blocks, stay functions.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from comp.context import Context
from comp.errors import Error
from comp.ir import Location, Op, references, symbols
from comp.pipelines.limits import MAX_INLINED_OPS
from comp.text.limits import MAX_DEPTH

CALL_SITES = "inline-keeps-call-sites"
"""With this note in the context, the location of each inlined op also holds that of its call."""


def run(root: Op, context: Context | None = None) -> None:
    table = symbols(root)
    for symbol in root.regions[0].entry.ops:
        if symbol.symbol_table:
            run(symbol, context)
    if len(table) > 1 or any(map(_is_private_function, table.values())):
        _Inliner(root, table, context is not None and CALL_SITES in context.notes).run()


def _is_private_function(symbol: Op) -> bool:
    return "function_type" in symbol.attrs and symbol.attrs.get("sym_visibility") == "private"


class _Inliner:
    """Works from the callers down, so that each op of the result is made once, however deep the calls go."""

    def __init__(self, root: Op, table: dict[str, Op], keeps_call_sites: bool) -> None:
        self.table, self.keeps_call_sites = table, keeps_call_sites
        self.calls: dict[Op, list[Any]] = {}  # for each symbol in use, the calls in it
        self.sizes: dict[Op, int] = {}
        self.kept = dict.fromkeys(op for op in root.regions[0].entry.ops if not _is_private_function(op))
        self.recursive: set[Op] = set()
        self.callees_first: list[Op] = []
        self.copies: Counter[Op] = Counter()

    def run(self) -> None:
        self._explore()
        self._count_copies()
        for function in self.callees_first:
            if function in self.kept:
                self._expand(self.calls[function])
        for function in self.table.values():
            if function not in self.kept:
                function.erase()

    def _explore(self) -> None:
        """Search the call graph depth first. Keeping the target of each back edge breaks every cycle."""
        roots = list(self.kept)
        for root in roots:
            if root in self.calls:
                continue
            path = {root: iter(self._scan(root, roots))}
            while path:
                function = next(reversed(path))
                callee = next(path[function], None)
                if callee is None:
                    self.callees_first.append(path.popitem()[0])
                elif callee in path:
                    self.recursive.add(callee)
                elif callee not in self.calls:
                    path[callee] = iter(self._scan(callee, roots))

    def _scan(self, function: Op, roots: list[Op]) -> list[Op]:
        """Note its calls and return their functions. One that it names in any other way becomes a root."""
        ops = [function] if function.symbol_table else function.walk()
        self.sizes[function] = len(ops)
        calls = self.calls[function] = []
        for op in ops:
            if not op.attrs:
                continue
            if "call" in op.traits:
                calls.append(op)
                continue
            for name in references(op):
                if name in self.table and self.table[name] not in self.kept:
                    self.kept[self.table[name]] = None
                    roots.append(self.table[name])
        return [self.table[call.callee] for call in calls]

    def _can_inline(self, function: Op) -> bool:
        return function not in self.recursive and len(function.regions[0].blocks) == 1

    def _count_copies(self) -> None:
        total = 0
        for function in reversed(self.callees_first):
            if function not in self.kept and not self._can_inline(function):
                self.kept[function] = None
            self.copies[function] += function in self.kept
            total += self.copies[function] * self.sizes[function]
            if total > MAX_INLINED_OPS:
                raise Error(f"inlining would give more than {MAX_INLINED_OPS:,} ops, which is the limit", function.loc)
            for call in self.calls[function]:
                if self._can_inline(callee := self.table[call.callee]):
                    self.copies[callee] += self.copies[function]

    def _expand(self, calls: Iterable[Any]) -> None:
        work = list(calls)
        while work:
            call = work.pop()
            function = self.table[call.callee]
            if not self._can_inline(function):
                continue
            _check_depth(call)
            body = function.regions[0].entry
            *ops, terminator = body.ops
            if self.copies[function] == 1:  # Its only use: the ops can move.
                for argument, operand in zip(body.args, call.operands, strict=True):
                    argument.replace_uses(operand)
                for op in ops:
                    op.move_before(call)
                self._note_call_site(call, ops)
                work += self.calls[function]
                call.replace_with(terminator.operands)
                continue
            mapping: dict[Any, Any] = dict(zip(body.args, call.operands, strict=True))
            copies = [op.clone(mapping) for op in ops]
            for copy in copies:
                call.block.insert(copy, call)
            self._note_call_site(call, copies)
            if self.calls[function]:
                work += [inner for copy in copies for inner in copy.walk() if "call" in inner.traits]
            call.replace_with([mapping.get(value, value) for value in terminator.operands])

    def _note_call_site(self, call: Op, inlined: Iterable[Op]) -> None:
        if self.keeps_call_sites:
            for op in (inner for outer in inlined for inner in outer.walk()):
                op.loc = Location.fuse((op.loc, call.loc))


def _check_depth(call: Op) -> None:
    depth, parent = 0, call.parent_op
    while parent is not None:
        depth, parent = depth + 1, parent.parent_op
    if depth > MAX_DEPTH:
        raise call.error(f"would nest regions more than {MAX_DEPTH} deep once inlined, which is the limit")
