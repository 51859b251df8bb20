"""The shape of the arguments and results of a JAX export: takes values apart by it, and puts results together.

JAX is never imported. Where the caller has, its registry says how a custom type is flattened.
"""

from __future__ import annotations

import re
import sys
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

from comp.errors import Error

_STEP = re.compile(r"""\.(\w+)|\['((?:[^'\\]|\\.)*)'\]|\[.*?\]""")  # of a name such as `state.layers[0]['w']`
_BUILDERS: dict[str, Any] = {"dict": dict, "ordered": OrderedDict}
_UNUSED = object()


@dataclass
class Tree:
    kind: str
    children: list[Tree]
    keys: list[str]
    static: str | None = None  # a custom node's static fields, as its author serialised them, in hex
    used: dict[int, str | None] = field(default_factory=dict)  # the children that matter, and any names that they have

    @classmethod
    def read(cls, node: Sequence[Any]) -> Tree:
        return cls(node[0], [cls.read(child) for child in node[1]], *node[2:])

    def paths(self) -> Iterator[list[tuple[Tree, int]]]:
        """For each leaf, the nodes above it and the child that is taken in each."""
        if self.kind == "leaf":
            yield []
        for position, child in enumerate(self.children):
            yield from ([(self, position), *path] for path in child.paths())

    @staticmethod
    def learn_keys(path: list[tuple[Tree, int]], name: str) -> None:
        """An export does not list a custom node's fields, but it names each argument by its path."""
        steps = [match[1] or match[2] for match in _STEP.finditer(name)]
        for node, position in reversed(path):
            node.used[position] = steps.pop() if steps else None


def flatten(tree: Tree, value: Any, path: str) -> Iterator[Any]:
    if tree.kind == "leaf":
        yield value
        return
    parts: Any
    if tree.kind in _BUILDERS:
        if not isinstance(value, Mapping) or set(value) != set(tree.keys):
            found = list(value) if isinstance(value, Mapping) else type(value).__name__
            raise Error(f"{path} must have the keys {tree.keys}, got {found}")
        parts = [value[key] for key in tree.keys]
    elif tree.kind == "none":
        if value is not None:
            raise Error(f"{path} must be None, got {type(value).__name__}")
        parts = []
    else:
        parts = value if type(value) in (tuple, list) else _children(tree, value, path)
        if len(parts) != len(tree.children):
            raise Error(f"{path} must be {len(tree.children)} items, got {len(parts)}")
    for position, (child, part) in enumerate(zip(tree.children, parts, strict=True)):
        if part is _UNUSED:
            yield from (None for _ in child.paths())
        else:
            yield from flatten(child, part, f"{path}[{tree.keys[position] if tree.keys else position!r}]")


def _children(tree: Tree, value: Any, path: str) -> Sequence[Any]:
    jax = sys.modules.get("jax")
    if jax and not isinstance(value, (tuple, dict)):
        parts, structure = jax.tree_util.tree_flatten(value, is_leaf=lambda part: part is not value)
        if node := structure.node_data():
            _check_static(tree, node[0], node[1], path)
            return parts  # type: ignore[no-any-return]
    named = value
    if not isinstance(value, Mapping):
        named = {key: getattr(value, key, _UNUSED) for key in tree.used.values() if key}
    if tree.kind == "custom" and all(named.get(key, _UNUSED) is not _UNUSED for key in tree.used.values()):
        return [named[tree.used[i]] if i in tree.used else _UNUSED for i in range(len(tree.children))]
    if isinstance(value, (tuple, list)):
        return value
    if is_dataclass(value) and tree.kind != "custom":  # It stands for a plain sequence.
        return [getattr(value, each.name) for each in fields(value)]
    wanted = f"have the fields {list(tree.used.values())}, or " if tree.used and all(tree.used.values()) else ""
    raise Error(f"{path} must {wanted}be {len(tree.children)} items, got {type(value).__name__}")


def _check_static(tree: Tree, kind: type, static: Any, path: str) -> None:
    serializers = getattr(sys.modules.get("jax._src.export._export"), "serialization_registry", {})
    if tree.static is not None and kind in serializers and bytes(serializers[kind][1](static)).hex() != tree.static:
        raise Error(f"{path} has the static fields {static}, which differ from those that it was exported with")


def unflatten(tree: Tree, leaves: Iterator[Any]) -> Any:
    if tree.kind in ("leaf", "none"):
        return next(leaves) if tree.kind == "leaf" else None
    parts = [unflatten(child, leaves) for child in tree.children]
    if tree.kind in _BUILDERS:
        return _BUILDERS[tree.kind](zip(tree.keys, parts, strict=True))
    return parts if tree.kind == "list" else tuple(parts)
