"""The pipelines of the plugins and of the user, by name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from comp.errors import Error, unknown
from comp.files import StrPath
from comp.pipelines.document import Node, read_document
from comp.pipelines.edits import apply_edit, check_length
from comp.pipelines.limits import MAX_YAML_DEPTH
from comp.pipelines.steps import Pipeline, Step, check_order

if TYPE_CHECKING:
    from comp.registry import Registry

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


class Catalog:
    """A pipeline is expanded when first asked for, so one that names a missing plugin's pass harms no other."""

    def __init__(self, registry: Registry, definitions: dict[str, Definition]) -> None:
        self.registry = registry
        self.definitions = definitions
        self._expanded: dict[Definition, Pipeline] = {}

    @classmethod
    def of_plugins(cls, registry: Registry) -> Catalog:
        definitions: dict[str, Definition] = {}
        for plugin in registry.plugins.values():
            for path in plugin.specs.get("pipelines", ()):
                try:
                    found = _read(path, plugin.name)
                except Error as error:
                    plugin.problems.append(f"has pipelines that cannot be read: {error}")
                    continue
                for definition in found:
                    if (first := definitions.setdefault(definition.name, definition)) is not definition:
                        plugin.problems.append(
                            f"claims the pipeline '{first.name}', which the plugin '{first.origin}' has"
                        )
        return cls(registry, definitions)

    def with_files(self, paths: Iterable[StrPath]) -> Catalog:
        """With a user's pipelines too."""
        files = {Path(path).resolve(): Path(path) for path in paths}
        if not files:
            return self
        definitions = dict(self.definitions)
        for path in files.values():
            for definition in _read(path, str(path)):
                definitions[definition.name] = replace(definition, shadowed=definitions.get(definition.name))
        return Catalog(self.registry, definitions)

    def __getitem__(self, name: str) -> Pipeline:
        if name not in self.definitions:
            raise unknown("pipeline", name, self.definitions)
        return self._expand(self.definitions[name], ())

    def _expand(self, definition: Definition, callers: tuple[Definition, ...]) -> Pipeline:
        if definition in self._expanded:
            return self._expanded[definition]
        fields = definition.fields
        included: list[Pipeline] = []
        steps = self._steps(fields["steps"], (*callers, definition), included)
        check_order(steps)
        pipeline = Pipeline(definition.name, definition.description, tuple(steps))
        if included:
            last = included[-1]
            known = {step.name for inner in included for step in inner.steps}
            lowers_further = any(step.spec.removes and step.name not in known for step in steps)
            pipeline = replace(
                pipeline,
                reads=included[0].reads,
                takes=included[0].takes,
                gives=None if lowers_further else last.gives,
                includes=frozenset(name for inner in included for name in (inner.name, *inner.includes)),
            )
        reads, gives, takes = map(definition.declared, ("reads", "gives", "takes"))
        pipeline = replace(
            pipeline,
            reads=reads or pipeline.reads,
            gives=gives[0] if gives else pipeline.gives,
            takes=takes or pipeline.takes,
        )
        self._expanded[definition] = pipeline
        return pipeline

    def _steps(self, written: Node, callers: tuple[Definition, ...], included: list[Pipeline]) -> list[Step]:
        steps: list[Step] = []
        for node in written.value if isinstance(written.value, list) else [written]:
            if not isinstance(node.value, dict):
                steps.append(Step.named(node, self.registry))
            elif "pipeline" in node.value:
                steps += self._include(node, callers, included)
            elif len(node.value) == 1:
                (options,) = node.value.values()
                steps.append(Step.named(options.key, self.registry).with_options(options))
            else:
                raise node.error("a step names one pass", hint="write its options as in `- name: {option: value}`")
            check_length(len(steps), node)
        return steps

    def _include(self, node: Node, callers: tuple[Definition, ...], included: list[Pipeline]) -> list[Step]:
        fields = node.fields("a step that includes a pipeline", ("pipeline", "edits"))
        name, caller = fields["pipeline"], callers[-1]
        if name.expect(str, "the name of a pipeline") not in self.definitions:
            raise unknown("pipeline", name.value, self.definitions, name.loc)
        definition = (name.value == caller.name and caller.shadowed) or self.definitions[name.value]
        if definition in callers:
            cycle = [link.name for link in callers[callers.index(definition) :]]
            raise name.error(f"pipelines include each other in a cycle: {' -> '.join([*cycle, name.value])}")
        if len(callers) > MAX_YAML_DEPTH:
            raise name.error(f"pipelines are included more than {MAX_YAML_DEPTH} deep, which is the limit")
        included.append(self._expand(definition, callers))
        steps = list(included[-1].steps)
        for edit in fields["edits"].expect(list, "'edits'") if "edits" in fields else ():
            steps = apply_edit(steps, edit, lambda new: self._steps(new, callers, []))
        return [replace(step, via=(name, *step.via)) for step in steps]


def _read(path: Path, origin: str) -> list[Definition]:
    pipelines = read_document(path).fields("a file of pipelines", ["pipelines"], ["pipelines"])["pipelines"]
    definitions = []
    for name, node in pipelines.expect(dict, "'pipelines'").items():
        fields = node.fields(f"the pipeline '{name}'", _KEYS, ["steps"])
        fields["steps"].expect(list, "'steps'")
        for key in fields.keys() & {"description", "gives"}:
            fields[key].expect(str, f"'{key}'")
        for key in fields.keys() & {"reads", "takes"}:
            fields[key].names(f"'{key}'")
        definitions.append(Definition(name, fields, origin))
    return definitions
