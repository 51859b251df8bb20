"""Changes to a traced graph that let the reader take more of it."""

from __future__ import annotations

from typing import Any

import torch
from torch.fx import Graph, Node, map_arg
from torch.utils import _pytree as pytree

from comp_torch.fx.nodes import calls_of, example, is_supported, operator_name, rule_name

_SEEDS = torch.iinfo(torch.int64).min, torch.iinfo(torch.int64).max
_MOST_WINDOWS = 4  # graphs of one function; Dynamo gives up on it at 8, so later ones leave the op to PyTorch


def prepare(graph: Graph) -> None:
    for node in calls_of(graph):
        if change := _CHANGES.get(operator_name(node.target)):
            change(node, *node.args)


def _unwrap_check(node: Node, token: Node, check: Any, *arguments: Any) -> None:
    """PyTorch threads a token through the checks of linalg, to keep them. comp keeps every check."""
    if rule_name(check) and not check._schema.returns:
        node.target, node.args, node.meta["val"] = check, arguments, None
        for user in list(node.users):
            user.replace_all_uses_with(token)
            node.graph.erase_node(user)


def _fix_window(node: Node, x: Node, kernel: Node, bias: Any, strides: Any, padding: Any, *rest: Any) -> None:
    """A convolution's window and groups must be static. Asking for a size's value makes PyTorch guard it."""
    compile_id = torch._guards.CompileContext.current_compile_id()
    if compile_id and (compile_id.frame_compile_id or 0) >= _MOST_WINDOWS:
        return
    dilations, _, _, groups = rest
    given = [example(each) if isinstance(each, Node) else each for each in (*strides, *dilations, groups)]
    for size in (*example(kernel).shape[2:], *given):
        if isinstance(size, torch.SymInt) and size.node.has_hint():
            int(size)


def _save_seed(node: Node, op: Any, *arguments: Any) -> None:
    """A checkpointed random op is run again in the backward graph. It saves a seed, in place of PyTorch's state."""
    parts = {user.args[1]: user for user in node.users}
    if _unwrap_random(node, parts[0], op, *arguments):
        parts[0].target, parts[0].args = torch.ops.aten.randint.low, (*_SEEDS, [])
        node.prepend(parts[0])
        if (result := parts.get(1)) is not None:
            node.meta |= result.meta
            result.replace_all_uses_with(node)
            node.graph.erase_node(result)


def _unwrap_random(node: Node, state: Node, op: Any, *arguments: Any) -> bool:
    """Makes the node a call of the op, and `state` its seed, unless comp would refuse that call."""
    if not rule_name(op) or node.kwargs.get("generator") is not None:
        return False
    with example(state).fake_mode:
        given, keywords = map_arg((arguments, node.kwargs), example)
        like, seed = op(*given, **keywords), torch.empty((), dtype=torch.int64)  # type: ignore[misc, arg-type]
    if not all(map(is_supported, pytree.tree_leaves([like, given]))):
        return False
    node.target, node.args, node.meta["val"] = op, arguments, like
    node.kwargs, state.meta["val"] = {**node.kwargs, "seed": state}, seed
    return True


_CHANGES: dict[str, Any] = {
    "with_effects": _unwrap_check,
    "convolution": _fix_window,
    "run_and_save_rng_state": _save_seed,
    "run_with_rng_state": _unwrap_random,
}
