"""Reads the nodes of a functional FX graph as `aten` ops."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from torch.fx import Node
from torch.utils import _pytree as pytree

from comp.errors import Error
from comp.ir import Block, Builder, Location, Module, Region, Value, index
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors.scope import inside
from comp_std import func
from comp_torch.aten.dialect import Yield
from comp_torch.fx import nodes
from comp_torch.fx.nodes import SYMBOLIC, example
from comp_torch.fx.sizes import Sizes
from comp_torch.fx.writer import Writer, permuted_like, type_of
from comp_torch.rules import RULES

# The declared result says all that these do.
_UNSPOKEN = ("dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "requires_grad")


class Unreadable(Error):
    def __init__(self, reasons: Mapping[Node, str]) -> None:
        node, why = next(iter(reasons.items()))
        super().__init__(why, nodes.location(node))
        self.reasons = reasons


@contextmanager
def reading() -> Iterator[Reader]:
    module = Module.empty()
    function = func.Func.build(Builder(module.regions[0].entry), "main", ())
    with t.building(Builder(function.entry)):
        yield Reader(module, function)


class Reader(Writer):
    """`values` has a value, or a list of them, for each node that gives tensors. `sources` leads back from ops.

    Random ops take the `seed`, which the program draws for itself unless it is set.
    """

    def __init__(self, module: Module, function: func.Func) -> None:
        super().__init__(function)
        self.module = module
        self.values: dict[Node, Any] = {}
        self.sources: dict[Location, Node] = {}
        self.seed: Value | None = None
        self._streams = 0
        self._read: set[Node] = set()

    def operand(self, argument: Any) -> Any:
        if not isinstance(argument, Node):
            return super().operand(argument)
        like = example(argument)
        return super().operand(like) if isinstance(like, (*SYMBOLIC, int, float)) else self.values[argument]

    def tensor(self, argument: Any) -> Value:
        """The value of a node or a number."""
        found = self.operand(argument)
        if isinstance(found, Value) and found.type is not index:
            return found
        like = example(argument) if isinstance(argument, Node) else argument
        return self.create("scalar_tensor", [found], {}, [type_of(like)])[0]

    def read(self, calls: Iterable[Node]) -> None:
        for node in calls:
            t.builder().loc = loc = nodes.location(node)
            self.sources[loc] = node
            try:
                self.values[node] = self._result(node)
            except Error as error:
                raise Unreadable({node: error.message}) from None
            self._read.add(node)

    def _result(self, node: Node) -> Any:
        name = nodes.operator_name(node.target)
        if node.target is operator.getitem:
            source: Any = node.args[0]
            return self.values[source][node.args[1]]
        if nodes.is_arithmetic(node) or name in nodes.IGNORED:
            return None
        if name == "_assert_scalar" and not all(self.sizes.knows(example(x)) for x in node.all_input_nodes):
            return None  # It is about where a view lies in memory.
        if nodes.is_control_flow(node):
            return getattr(self, f"_{name}")(node, *node.args)
        rule: Any = nodes.rule_name(node.target)
        arguments, keywords = _by_schema(node)
        if name.startswith("as_strided"):
            return self._strided(node, rule, *arguments)
        if "seed" in node.kwargs:
            keywords |= {"seed": node.kwargs["seed"], "stream": 0}
        elif RULES[rule].is_random:
            self.seed, self._streams = self.seed or self.call("seed", [], 0), self._streams + 1
            keywords |= {"seed": self.seed, "stream": self._streams}
        return self.call(rule, arguments, example(node), keywords)

    def _strided(self, node: Node, rule: str, x: Node, *rest: Any) -> Any:
        """PyTorch means the memory under `x`, and the dialect the elements of its operand."""
        base: Any = x
        while base in self._read and nodes.is_view(base):
            base = base.args[0]
        whole, view = example(base), example(x)
        order, is_dense = nodes.memory_order(whole)
        count, stored = nodes.typical([whole.numel(), whole.untyped_storage().nbytes()])
        if not is_dense or whole.dtype != view.dtype or count * whole.itemsize != stored:
            raise t.refuse(f"comp lacks {node.target} on a part of a larger tensor")
        offset = view.storage_offset() if rest[-1] is None else rest[-1]
        arguments = [self.permuted(self.values[base], whole, order), *rest[:-1], offset]
        if rule == "as_strided_scatter":
            changed = self.call(rule, arguments, permuted_like(whole, order))
            arguments = [changed, view.shape, view.stride(), view.storage_offset()]
        return self.call("as_strided", arguments, example(node))

    # Control flow

    def _inlined(self, body: Node, own: Sequence[Value], outer: Sequence[Any]) -> list[Any]:
        """Reads a subgraph, whose first placeholders have their `own` values. Gives what it returns."""
        graph = nodes.attribute(body).graph
        places = graph.find_nodes(op="placeholder")
        self.values.update(zip(places, self.meet(own, [example(place) for place in places[: len(own)]])))
        self.values.update(zip(places[len(own) :], self.operand(outer), strict=True))
        loc, known = t.builder().loc, len(self.sources)
        self.read(nodes.calls_of(graph))
        self.sources.update(dict.fromkeys(list(self.sources)[known:], self.sources[loc]))
        t.builder().loc = loc
        return pytree.tree_leaves(graph.output_node().args[0])  # type: ignore[no-any-return]

    def _region(self, body: Node, count: int, outer: Sequence[Any]) -> Region:
        places = nodes.attribute(body).graph.find_nodes(op="placeholder")[:count]
        around = self.sizes, self.seed
        self.sizes = Sizes(self.sizes.emit, self.sizes.known)
        with inside(Block([type_of(example(place)) for place in places])) as b:
            returned = self._inlined(body, b.block.args, outer)
            b.create(Yield, [self.tensor(item) for item in returned if item is not None])
        self.sizes, self.seed = around
        return Region([b.block])

    def _cond(self, node: Node, condition: Any, yes: Node, no: Node, outer: Sequence[Any]) -> Any:
        bodies = [self._region(body, 0, outer) for body in (yes, no)]
        return self.call("cond", [condition], example(node), bodies=bodies)

    def _while_loop(self, node: Node, test: Node, step: Node, carried: Sequence[Any], outer: Sequence[Any]) -> Any:
        bodies = [self._region(body, len(carried), outer) for body in (test, step)]
        return self.call("while_loop", [list(map(self.tensor, carried))], example(node), bodies=bodies)

    def _scan(self, node: Node, step: Node, carried: Sequence[Any], rows: Sequence[Any], outer: Sequence[Any]) -> Any:
        body = self._region(step, len(carried) + len(rows), outer)
        return self.call("scan", [carried, rows], example(node), bodies=[body])

    def _map_impl(self, node: Node, step: Node, rows: Sequence[Any], outer: Sequence[Any]) -> Any:
        return self._scan(node, step, [], rows, outer)

    def _invoke_subgraph(self, node: Node, body: Node, name: str, *outer: Any) -> Any:
        return self.operand(self._inlined(body, [], outer))


def _by_schema(node: Node) -> tuple[list[Any], dict[str, Any]]:
    """All of a call's positional arguments and keywords, with their defaults."""
    arguments, keywords = list(node.args), {}
    for parameter in node.target._schema.arguments[len(arguments) :]:  # type: ignore[union-attr]
        value = node.kwargs.get(parameter.name, parameter.default_value)
        if not parameter.kwarg_only:
            arguments.append(value)
        elif parameter.name not in _UNSPOKEN:
            keywords[parameter.name] = value
    return arguments, keywords
