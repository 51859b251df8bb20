"""The pipelines of the plugins and of the user, by name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

from comp.errors import Error, unknown
from comp.files import StrPath
from comp.pipelines.definitions import Addition, Definition, point_named_by, read_file
from comp.pipelines.document import Node
from comp.pipelines.edits import apply_edit, check_length
from comp.pipelines.limits import MAX_YAML_DEPTH
from comp.pipelines.steps import Entry, Pipeline, Point, Step, check_order, passes_of

if TYPE_CHECKING:
    from comp.registry import Registry


class Catalog:
    """A pipeline is expanded when first asked for, so one that names a missing plugin's pass harms no other."""

    def __init__(
        self, registry: Registry, definitions: dict[str, Definition], additions: Iterable[Addition] = ()
    ) -> None:
        self.registry = registry
        self.definitions = definitions
        self.additions = tuple(additions)  # in the order in which they run
        self._expanded: dict[Definition, Pipeline] = {}

    @classmethod
    def of_plugins(cls, registry: Registry) -> Catalog:
        definitions: dict[str, Definition] = {}
        additions: list[Addition] = []
        for plugin in registry.plugins.values():
            for path in plugin.specs.get("pipelines", ()):
                try:
                    found, added = read_file(path, plugin.name)
                except Error as error:
                    plugin.problems.append(f"has pipelines that cannot be read: {error}")
                    continue
                additions += added
                for definition in found:
                    if (first := definitions.setdefault(definition.name, definition)) is not definition:
                        plugin.problems.append(
                            f"claims the pipeline '{first.name}', which the plugin '{first.origin}' has"
                        )
        catalog = cls(registry, definitions)
        for addition in additions:
            try:
                catalog = catalog._with_addition(addition)
            except Error as error:
                registry.plugins[addition.origin].problems.append(f"adds steps that are left out: {error}")
        return catalog

    def with_files(self, paths: Iterable[StrPath]) -> Catalog:
        """With a user's pipelines too."""
        files = {Path(path).resolve(): Path(path) for path in paths}
        if not files:
            return self
        definitions = dict(self.definitions)
        additions: list[Addition] = []
        for path in files.values():
            found, added = read_file(path, str(path))
            additions += added
            for definition in found:
                definitions[definition.name] = replace(definition, shadowed=definitions.get(definition.name))
        return reduce(Catalog._with_addition, additions, Catalog(self.registry, definitions, self.additions))

    def _with_addition(self, addition: Addition) -> Catalog:
        """It is tried at once, since a faulty one would break a pipeline that its author does not own."""
        holders: dict[str, list[Definition]] = {}
        for definition in self.definitions.values():
            for version in definition.versions():
                for point in version.points:
                    holders.setdefault(point, []).append(version)
        if addition.point.value not in holders:
            raise unknown("point", addition.point.value, holders, addition.point.loc)
        catalog = Catalog(self.registry, self.definitions, (*self.additions, addition))
        try:
            for holder in holders[addition.point.value]:
                catalog._expand(holder, ())
        except Error as error:
            error.notes.append((addition.point.loc, "with the steps that are added here"))
            raise
        return catalog

    def __getitem__(self, name: str) -> Pipeline:
        if name not in self.definitions:
            raise unknown("pipeline", name, self.definitions)
        return self._expand(self.definitions[name], ())

    def _expand(self, definition: Definition, callers: tuple[Definition, ...]) -> Pipeline:
        if definition in self._expanded:
            return self._expanded[definition]
        fields = definition.fields
        included: list[Pipeline] = []
        entries = self._steps(fields["steps"], (*callers, definition), included)
        steps = passes_of(entries)
        check_order(steps)
        pipeline = Pipeline(definition.name, definition.description, steps, entries=tuple(entries))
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

    def _steps(self, written: Node, callers: tuple[Definition, ...], included: list[Pipeline]) -> list[Entry]:
        steps: list[Entry] = []
        for node in written.value if isinstance(written.value, list) else [written]:
            if not isinstance(node.value, dict):
                steps.append(Step.named(node, self.registry))
            elif "pipeline" in node.value:
                steps += self._include(node, callers, included)
            elif point := point_named_by(node):
                steps += self._point(point, callers)
            elif len(node.value) == 1:
                (options,) = node.value.values()
                steps.append(Step.named(options.key, self.registry).with_options(options))
            else:
                raise node.error("a step names one pass", hint="write its options as in `- name: {option: value}`")
            check_length(len(steps), node)
        return steps

    def _point(self, name: Node, callers: tuple[Definition, ...]) -> list[Entry]:
        entries: list[Entry] = [Point(name)]
        for addition in self.additions:
            if addition.point.value == name.value:
                added = self._steps(addition.steps, callers, [])
                entries += [replace(entry, added_by=entry.added_by or addition.origin) for entry in added]
        return [replace(entry, via=(name, *entry.via)) for entry in entries]

    def _include(self, node: Node, callers: tuple[Definition, ...], included: list[Pipeline]) -> list[Entry]:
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
        steps = list(included[-1].entries)
        for edit in fields["edits"].expect(list, "'edits'") if "edits" in fields else ():
            steps = apply_edit(steps, edit, lambda new: self._steps(new, callers, []))
        return [replace(step, via=(name, *step.via)) for step in steps]
