"""What there is to know of one node of an FX graph."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch.fx import Node
from torch.utils import _pytree as pytree

from comp.ir import Location, Source
from comp_torch.rules import RULES
from comp_torch.tensors import ELEMENTS

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
LOOPS = ("while_loop", "scan", "map_impl")
CONTROL_FLOW = ("cond", "invoke_subgraph", *LOOPS)
IGNORED = ("_assert_tensor_metadata", "sym_constrain_range_for_size")  # What these assert, types and shapes do too.
_PYTORCH = os.path.dirname(torch.__file__) + os.sep
_TYPICAL_SIZE = 97


def example(node: Node) -> Any:
    """A fake tensor, a symbolic number, or several of them."""
    if node.meta.get("val") is None and node.op == "get_attr":
        return attribute(node)
    return node.meta.get("val")


def attribute(node: Node) -> Any:
    return operator.attrgetter(str(node.target))(node.graph.owning_module)


def calls_of(graph: torch.fx.Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op == "call_function"]


@cache
def operator_name(target: Any) -> str:
    """`add` for `aten.add.Tensor`, `prims.iota`, `cond`."""
    if isinstance(target, torch._ops.OpOverload):
        return str(target.overloadpacket).removeprefix("aten.")
    return str(getattr(target, "__name__", target))


def is_composite(target: Any) -> bool:
    name, key = target.name(), torch._C.DispatchKey.CompositeImplicitAutograd
    return bool(torch._C._dispatch_has_kernel(name) and torch._C._dispatch_has_kernel_for_dispatch_key(name, key))


@cache
def rule_name(target: Any) -> str | None:
    """The rule for an operator that changes none of its arguments, if there is one."""
    if not isinstance(target, torch._ops.OpOverload) or target._schema.is_mutable:
        return None
    name = operator_name(target)
    if (overload := f"{name}.{target._overloadname}") in RULES:
        return overload
    # An overload that is written in terms of others may mean something else by its arguments.
    return name if name in RULES and not is_composite(target) else None


def is_control_flow(node: Node) -> bool:
    return isinstance(node.target, torch._ops.HigherOrderOperator) and operator_name(node.target) in CONTROL_FLOW


def is_view(node: Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.args[0])  # type: ignore[arg-type]
    return isinstance(node.target, torch._ops.OpOverload) and node.target.is_view


def is_update(node: Node) -> bool:
    """The one kind of change that AOTAutograd leaves in a graph: of an input, at the end."""
    return node.target is torch.ops.aten.copy_.default


def is_arithmetic(node: Node) -> bool:
    """Whether it only computes a number from sizes and other numbers, which its example then spells out."""
    if not isinstance(example(node), (*SYMBOLIC, int, float)):
        return False
    reads_data = node.target is operator.getitem or rule_name(node.target) or node.meta.get("unbacked_bindings")
    return not reads_data and getattr(node.target, "namespace", "aten") == "aten"


def inner_nodes(node: Node) -> list[Node]:
    """The calls in the bodies of a branch or a loop, at any depth."""
    bodies = [attribute(given) for given in node.all_input_nodes if given.op == "get_attr"]
    calls = [call for body in bodies if isinstance(body, torch.fx.GraphModule) for call in calls_of(body.graph)]
    return [each for call in calls for each in (call, *inner_nodes(call))]


def is_random(node: Node) -> bool:
    name = rule_name(node.target)
    return RULES[name].is_random if name else is_control_flow(node) and any(map(is_random, inner_nodes(node)))


def is_supported(x: Any) -> bool:
    return not isinstance(x, torch.Tensor) or (x.dtype in ELEMENTS and x.layout == torch.strided and x.is_cpu)


def refusal(node: Node) -> str | None:
    """Why the reader cannot take a call, if that shows from the call alone."""
    name = operator_name(node.target)
    if node.target is operator.getitem or is_arithmetic(node) or name in IGNORED:
        return None
    if is_control_flow(node):
        if name in LOOPS and is_random(node):
            return f"comp draws no random numbers inside {name}"
        return next(filter(None, map(refusal, inner_nodes(node))), None)
    if not rule_name(node.target):
        return f"comp lacks {node.target}"
    if node.kwargs.get("generator") is not None:
        return f"comp lacks {node.target} with a generator of its own"
    for x in pytree.tree_leaves([example(each) for each in (node, *node.all_input_nodes)]):
        if not is_supported(x):
            return f"comp lacks {node.target} on {x.device.type} tensors of {x.dtype} and {x.layout}"
    return None


def location(node: Node) -> Location:
    """The innermost line of the model that is not PyTorch's own."""
    frames = re.findall(r'File "(.+?)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [frame for frame in frames if not frame[0].startswith(_PYTORCH)] or frames
    if not own:
        return Location()
    file, line = own[-1]
    return Location(Source(file, "", int(line)), 0, f"{file}:{line}:1")


def typical(sizes: Sequence[Any]) -> list[int]:
    """Values that symbolic sizes may have together. Asking for them adds no guard."""
    hints = [size if isinstance(size, int) else size.node.hint for size in sizes]
    if None not in hints:
        return hints
    formulas = [size if isinstance(size, int) else size.node.expr for size in sizes]
    return [f if isinstance(f, int) else int(f.subs(dict.fromkeys(f.free_symbols, _TYPICAL_SIZE))) for f in formulas]


def memory_order(x: torch.Tensor) -> tuple[list[int], bool]:
    """The dimensions from the outermost in memory to the innermost, and whether in that order there are no gaps."""
    numbers, order = typical([*x.shape, *x.stride()]), list(range(x.ndim))
    shape, strides = numbers[: x.ndim], numbers[x.ndim :]

    def is_dense() -> bool:
        step = 1
        for d in reversed(order):
            if shape[d] != 1 and strides[d] != step:
                return 0 in shape
            step *= shape[d]
        return True

    if not is_dense():
        order.sort(key=lambda d: (strides[d] != 0, -strides[d]))
    return order, is_dense()
