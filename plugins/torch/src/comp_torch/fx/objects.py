"""Lets `torch.export` see the tensors in objects that PyTorch does not know, such as transformers' caches."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import torch
from torch.utils import _pytree as pytree

from comp_torch.fx.nodes import SYMBOLIC


def _holders(value: Any, around: tuple[int, ...] = ()) -> list[Any]:
    """The tensors in a value, and the objects on the way to them."""
    found: list[Any] = []
    for leaf in pytree.tree_leaves(value):
        is_data = hasattr(leaf, "__dict__") and not callable(leaf) and not isinstance(leaf, (ModuleType, *SYMBOLIC))
        if isinstance(leaf, torch.Tensor):
            found.append(leaf)
        elif is_data and id(leaf) not in around:
            inner = _holders(list(vars(leaf).values()), (*around, id(leaf)))
            found += [leaf, *inner] if inner else []
    return found


def _results(value: Any) -> list[Any]:
    """The tensors in order, and the symbolic numbers that stand outside any object."""
    leaves = pytree.tree_leaves(value)
    found = [x for leaf in leaves for x in ([leaf] if isinstance(leaf, SYMBOLIC) else _holders(leaf))]
    return [x for x in found if isinstance(x, (torch.Tensor, *SYMBOLIC))]


def _register(cls: type) -> None:
    def flatten(x: Any) -> tuple[list[Any], Any]:
        held = {name: value for name, value in vars(x).items() if _holders(value)}
        return list(held.values()), (list(held), {name: vars(x)[name] for name in vars(x) if name not in held})

    def flatten_with_keys(x: Any) -> tuple[list[Any], Any]:
        values, context = flatten(x)
        return list(zip(map(pytree.GetAttrKey, context[0]), values, strict=True)), context

    def unflatten(values: Any, context: Any) -> Any:
        x: Any = object.__new__(cls)
        vars(x).update(context[1], **dict(zip(context[0], values, strict=True)))
        return x

    pytree._private_register_pytree_node(cls, flatten, unflatten, flatten_with_keys_fn=flatten_with_keys)


@contextmanager
def seeing_through(model: torch.nn.Module, inputs: Any) -> Iterator[None]:
    """Inside, the objects among the inputs are pytrees, and the model gives a flat list."""
    with ExitStack() as stack:
        for cls in {type(holder) for holder in _holders(inputs) if not isinstance(holder, torch.Tensor)}:
            _register(cls)
            stack.callback(pytree._deregister_pytree_node, cls)
        stack.enter_context(model.register_forward_hook(lambda module, given, result: _results(result)))
        yield
