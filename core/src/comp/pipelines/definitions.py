"""A file of pipelines, as it is written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from comp.pipelines.document import Node, read_document

_KEYS = ("description", "steps", "reads", "gives", "takes")


@dataclass(frozen=True, eq=False)
class Definition:
    """A pipeline as written. A user's may take the name of an earlier one, and include that under the same name."""

    name: str
    fields: dict[str, Node]
    origin: str  # a plugin's name, or a user's file
    shadowed: Definition | None = None

    @property
    def description(self) -> str:
        return " ".join(self.fields["description"].value.split()) if "description" in self.fields else ""

    def declared(self, key: str) -> tuple[str, ...]:
        """The names under a key such as `reads`, here or in the pipeline whose place this one takes."""
        if key in self.fields:
            return self.fields[key].names(f"'{key}'")
        return self.shadowed.declared(key) if self.shadowed else ()

    def versions(self) -> list[Definition]:
        """This one, and those whose place it takes."""
        return [self, *self.shadowed.versions()] if self.shadowed else [self]

    @property
    def points(self) -> set[str]:
        """The points that are written in it, and not those of what it includes."""
        return set(_points_in(self.fields["steps"]))


@dataclass(frozen=True, eq=False)
class Addition:
    """Steps for a point of another's pipeline."""

    point: Node
    steps: Node
    origin: str

    @property
    def names(self) -> list[str]:
        """Of its passes and pipelines."""
        steps = [step.value for step in self.steps.value] if isinstance(self.steps.value, list) else [self.steps.value]
        return [s if isinstance(s, str) else s["pipeline"].value if "pipeline" in s else next(iter(s)) for s in steps]


def read_file(path: Path, origin: str) -> tuple[list[Definition], list[Addition]]:
    root = read_document(path)
    parts = root.fields("a file of pipelines", ["pipelines", "points"], [] if "points" in root.value else ["pipelines"])
    tables = {key: part.expect(dict, f"'{key}'") for key, part in parts.items()}
    pipelines, points = tables.get("pipelines", {}), tables.get("points", {})
    definitions = [_definition(name, node, origin) for name, node in pipelines.items()]
    for steps in points.values():
        if any(_points_in(steps)):
            raise steps.error(
                "the steps for a point cannot hold a point", hint="put it in a pipeline, and include that"
            )
    return definitions, [Addition(steps.key, steps, origin) for steps in points.values()]


def point_named_by(step: Node) -> Node | None:
    """The name in a step `point: NAME`. With options in place of a name, the step is a pass that is called so."""
    name = step.value.get("point") if isinstance(step.value, dict) and len(step.value) == 1 else None
    return name if name and name.value and isinstance(name.value, str) else None


def _points_in(node: Node) -> Iterator[str]:
    if name := point_named_by(node):
        yield name.value
    elif not isinstance(node.value, str):
        for inner in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _points_in(inner)


def _definition(name: str, node: Node, origin: str) -> Definition:
    fields = node.fields(f"the pipeline '{name}'", _KEYS, ["steps"])
    fields["steps"].expect(list, "'steps'")
    for key in fields.keys() & {"description", "gives"}:
        fields[key].expect(str, f"'{key}'")
    for key in fields.keys() & {"reads", "takes"}:
        fields[key].names(f"'{key}'")
    return Definition(name, fields, origin)
