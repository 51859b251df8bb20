"""YAML as a tree that remembers where each node was written. Scalars stay text: a pass's option gives the type."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from comp.errors import Error, unknown
from comp.files import decode, read_bytes
from comp.pipelines.limits import MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_NODES

if TYPE_CHECKING:
    from comp.ir import Location

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "a mapping"}
# What pasting leaves in a file. YAML often stumbles only a line or two later.
_CULPRITS = {
    "```": "remove the ``` lines around the text",
    "\xa0": "the file holds a no-break space (U+00A0), which YAML does not take for a space",
    "\t": "YAML is indented with spaces, not tabs",
}


@dataclass(eq=False, slots=True)
class Node:
    """`value` is text, a list of nodes, or a dict of nodes by text; `key` is the node of its key in such a dict."""

    value: Any
    file: str
    document: str
    offset: int
    size: int = 1  # in nodes, with aliases expanded
    key: Node | None = None

    @property
    def loc(self) -> Location:
        from comp.ir import Location, Source  # Listing pipelines needs no IR.

        return Location(Source(self.file, self.document), self.offset)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.document.count(chr(10), 0, self.offset) + 1}"

    def error(self, message: str, hint: str | None = None) -> Error:
        return Error(message, self.loc, hint=hint)

    def expect(self, kind: type, what: str) -> Any:
        if not isinstance(self.value, kind):
            got = "nothing" if self.value == "" else _KINDS[type(self.value)]
            raise self.error(f"{what} must be {_KINDS[kind]}, got {got}")
        return self.value

    def fields(self, what: str, allowed: Collection[str], required: Collection[str] = ()) -> dict[str, Node]:
        fields: dict[str, Node] = self.expect(dict, what)
        for name, node in fields.items():
            if name not in allowed:
                raise unknown("key", name, allowed, (node.key or node).loc, what)
        for name in required:
            if name not in fields:
                raise self.error(f"{what} needs the key '{name}'")
        return fields

    def names(self, what: str) -> tuple[str, ...]:
        """One name, or a list of them."""
        items = [self] if isinstance(self.value, str) else self.expect(list, what)
        return tuple(item.expect(str, f"each of {what}") for item in items)


def read_document(path: Path) -> Node:
    data = read_bytes(path)
    if len(data) > MAX_YAML_BYTES:
        raise Error(f"{path} is larger than {MAX_YAML_BYTES:,} bytes, the limit for a file of pipelines")
    return _Composer(str(path), decode(data, str(path))).compose()


class _Composer:
    """PyYAML's own composer recurses without bound, and leaves aliases to multiply in whoever reads them."""

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text
        self.anchors: dict[str, Node] = {}
        self.events: Iterator[Any] = yaml.parse(text, _LOADER)

    def at(self, offset: int, value: Any = "") -> Node:
        return Node(value, self.file, self.text, min(offset, len(self.text)))

    def compose(self) -> Node:
        try:
            documents = [self.node(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent)]
        except yaml.MarkedYAMLError as cause:
            offset = cause.problem_mark.index if cause.problem_mark else 0
            hint = next((hint for culprit, hint in _CULPRITS.items() if culprit in self.text), None)
            raise self.at(offset).error(f"not valid YAML: {cause.problem}", hint) from None
        except yaml.YAMLError as cause:
            raise Error(f"{self.file} is not valid YAML: {str(cause).splitlines()[0]}") from None
        documents = [document for document in documents if document.value != ""]
        if len(documents) > 1:
            raise documents[1].error("a file of pipelines holds one YAML document, and this is a second")
        return documents[0] if documents else self.at(0)

    def node(self, event: Any, depth: int) -> Node:
        node = self.at(event.start_mark.index)
        if depth > MAX_YAML_DEPTH:
            raise node.error(f"YAML is nested more than {MAX_YAML_DEPTH} deep, which is the limit")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise node.error(f"the alias *{event.anchor} names no finished anchor")
            node.value, node.size = self.anchors[event.anchor].value, self.anchors[event.anchor].size
            return node
        if isinstance(event, yaml.ScalarEvent):
            node.value = event.value
        else:
            children = []
            while not isinstance(inner := next(self.events), yaml.CollectionEndEvent):
                children.append(self.node(inner, depth + 1))
                node.size += children[-1].size
                if node.size > MAX_YAML_NODES:
                    raise node.error(f"YAML expands to more than {MAX_YAML_NODES:,} nodes, which is the limit")
            node.value = children if isinstance(event, yaml.SequenceStartEvent) else _mapping(children)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node


def _mapping(children: list[Node]) -> dict[str, Node]:
    merged: dict[str, Node] = {}
    own: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        name = key.expect(str, "a key")
        if name == "<<":
            merged |= value.expect(dict, "what '<<' merges")
        elif name in own:
            raise key.error(f"the key '{name}' is given twice")
        else:
            value.key, own[name] = key, value
    return merged | own
