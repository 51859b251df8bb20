"""Turns a graph into one that calls comp's programs, and does in PyTorch only what must be done there.

That is each op that comp lacks; each view that leaves a program, so that it aliases what it does in eager; and
arithmetic on sizes for those two.
"""

from __future__ import annotations

import operator
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from comp_torch.compiling.layouts import Dense, layout_of
from comp_torch.compiling.segments import Piece, Segment, Settings
from comp_torch.fx import nodes
from comp_torch.fx.nodes import SYMBOLIC, example
from comp_torch.fx.preparing import prepare
from comp_torch.fx.reader import Unreadable
from comp_torch.fx.sizes import formula_of, symbols_in

_warned: set[str] = set()


def partitioned(module: GraphModule, settings: Settings) -> GraphModule:
    prepare(module.graph)
    calls = [node for node in nodes.calls_of(module.graph) if not nodes.is_update(node)]
    lacking = {node: why for node in calls if (why := nodes.refusal(node))}
    while True:
        try:
            graph = _Partition(module.graph, _eager_nodes(module.graph, lacking), settings).graph
            break
        except Unreadable as error:
            lacking |= error.reasons
    for node, why in lacking.items():
        if why not in _warned and not nodes.is_view(node):
            _warned.add(why)
            loc = nodes.location(node)
            file = loc.source.name if loc.source else __file__
            warnings.warn_explicit(f"{why}, so PyTorch runs it", UserWarning, file, loc.line)
    return GraphModule(module, graph)


def _eager_nodes(graph: Graph, lacking: Collection[Node]) -> set[Node]:
    """The inputs are updated by the last program, if that can update them all."""
    eager, calls = set(lacking), nodes.calls_of(graph)
    for node in calls:
        if node.target is operator.getitem and node.args[0] in eager:
            eager.add(node)
    updates = list(filter(nodes.is_update, calls))
    if updates:
        targets: set[Any] = {node.args[0] for node in updates}
        are_last = eager.isdisjoint(calls[calls.index(updates[0]) :])
        are_unread = all(user.op == "output" for node in updates for user in node.users)
        are_plain = all(target.op == "placeholder" and _is_dense(target) for target in targets)
        if not (are_last and are_unread and are_plain and len(targets) == len(updates)):
            eager.update(updates)
    return eager | {graph.output_node()}


def _is_dense(node: Node) -> bool:
    return type(layout_of(example(node))) is Dense


class _Partition:
    """`copies` has the new graph's node for each old one that it has so far."""

    def __init__(self, old: Graph, eager: Collection[Node], settings: Settings) -> None:
        self.graph, self.settings = Graph(), settings
        self.copies: dict[Node, Node] = {}
        run: list[Node] = []
        for node in old.nodes:
            if node.op in ("placeholder", "get_attr"):
                self._on_host(node)
            elif node in eager:
                self._compile(run)
                self._on_host(node)
                run = []
            else:
                run.append(node)

    def _on_host(self, node: Node) -> Node:
        """Its copy. A view or a size is computed again from what the host has."""
        if node not in self.copies:
            self.copies[node] = self.graph.node_copy(node, self._on_host)
        return self.copies[node]

    def _compile(self, run: list[Node]) -> None:
        updates: dict[Any, Any] = {node.args[0]: node.args[1] for node in run if nodes.is_update(node)}
        self.copies |= {node: self._on_host(node.args[0]) for node in run if nodes.is_update(node)}  # type: ignore[arg-type]
        outputs = _leaving(run)
        calls = _needed(run, [*outputs, *updates.values()])
        if not (calls or updates):
            return
        read = [*(given for node in calls for given in _read_by(node)), *updates, *updates.values()]
        inside = set(calls)
        inputs = [x for x in dict.fromkeys(read) if x not in inside and isinstance(example(x), torch.Tensor)]
        inputs += self._sizes(calls, inputs)
        segment = Segment(Piece(calls, inputs, outputs, updates), self.settings)

        def run_in_comp(*arguments: Any) -> list[Any]:
            return segment.run(*arguments)

        results = self.graph.call_function(run_in_comp, tuple(map(self._on_host, inputs)))
        self.copies |= {x: self.graph.call_function(operator.getitem, (results, i)) for i, x in enumerate(outputs)}

    def _sizes(self, calls: list[Node], inputs: list[Node]) -> list[Node]:
        """Numbers from the host, for the symbols that are no extent of an input."""
        used = [example(x) for node in calls for x in (node, *node.all_input_nodes)]
        missing = symbols_in([used, list(map(example, inputs))])
        if not missing:
            return []
        missing -= {formula_of(size) for x in filter(_is_dense, inputs) for size in example(x).shape}
        offers: dict[Any, tuple[Any, Node, Any]] = {}
        for node in [*self.copies, *inputs] if missing else ():
            like = example(node)
            if isinstance(like, torch.Tensor):
                for dim, size in enumerate(like.shape):
                    offers.setdefault(formula_of(size), (size, node, dim))
            elif isinstance(like, SYMBOLIC):
                offers[formula_of(like)] = like, node, None
        chosen = [formula for formula in offers if formula in missing]
        chosen += [formula for formula in offers if formula.free_symbols & missing.difference(chosen)]
        return [self._number(*offers[formula]) for formula in chosen]

    def _number(self, like: Any, node: Node, dim: int | None) -> Node:
        if dim is None:
            return node
        size = self.graph.call_function(torch.ops.aten.sym_size.int, (self._on_host(node), dim))
        size.meta["val"], self.copies[size] = like, size
        return size


def _leaving(run: Sequence[Node]) -> list[Node]:
    """The nodes whose results the host needs, and cannot make for itself."""
    inside, replayed = set(run), set[Node]()
    for node in run:
        needs_program = any(
            x in inside and not (x in replayed and nodes.is_arithmetic(x)) for x in node.all_input_nodes
        )
        if nodes.is_view(node) or (nodes.is_arithmetic(node) and not needs_program):
            replayed.add(node)
    needed = {node for node in run if not inside.issuperset(node.users) and not nodes.is_update(node)}
    for node in reversed(run):
        if node in needed and node in replayed:
            needed.update(node.all_input_nodes)
    return [node for node in run if node in needed and node not in replayed]


def _needed(run: Sequence[Node], roots: Sequence[Node]) -> list[Node]:
    """The calls that these depend on, the checks, and those that give symbols their values."""
    live = set(roots)
    for node in reversed(run):
        is_check = nodes.rule_name(node.target) and not node.target._schema.returns  # type: ignore[union-attr]
        if is_check or node.meta.get("unbacked_bindings"):
            live.add(node)
        if node in live:
            live.update(_read_by(node))
    return [node for node in run if node in live]


def _read_by(node: Node) -> list[Node]:
    """A size is computed from symbols, so a tensor that is only measured need not exist."""
    return [] if nodes.is_arithmetic(node) else node.all_input_nodes
