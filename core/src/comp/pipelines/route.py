"""Pairs an input pipeline with a target's, or says which would work."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from comp.context import DEFAULT_TARGET
from comp.errors import Error
from comp.hooks import TargetSpec
from comp.pipelines.catalog import Catalog
from comp.pipelines.steps import Pipeline, Step, check_order


@dataclass(frozen=True)
class Route:
    """A whole compile."""

    target: TargetSpec
    steps: tuple[Step, ...]


def choose_target(catalog: Catalog, target: str | None, target_pipeline: str | None) -> tuple[TargetSpec, Pipeline]:
    """Without a name, the target is the one whose pipeline `target_pipeline` is built on."""
    registry = catalog.registry
    if target_pipeline is None:
        spec = registry.target(target or DEFAULT_TARGET)
        return spec, catalog[spec.pipeline]
    pipeline = catalog[target_pipeline]
    owners = [spec.name for spec in registry.targets.values() if spec.pipeline in (pipeline.name, *pipeline.includes)]
    spec = registry.target(target or next(iter(owners), DEFAULT_TARGET))
    if owners and spec.name not in owners:
        message = f"the pipeline '{pipeline.name}' is for the target '{owners[0]}', not '{spec.name}'"
        raise Error(message, hint=f"use the target pipeline '{spec.pipeline}', or the target '{owners[0]}'")
    if pipeline.reads and not owners:
        message = f"'{pipeline.name}' is an input pipeline, not a target's"
        raise Error(message, hint=f"use the target pipeline '{spec.pipeline}'")
    return spec, pipeline


def choose_route(
    catalog: Catalog, dialects: Set[str], target: str | None, pipeline: str | None, target_pipeline: str | None
) -> Route:
    """Only the two pipelines that run are expanded: others may need plugins that are absent."""
    spec, back = choose_target(catalog, target, target_pipeline)
    # Only a pipeline that declares `reads` offers to be chosen, and those that read most of the program compete.
    offers = {
        name: dialects & set(d.declared("reads")) for name, d in catalog.definitions.items() if d.declared("reads")
    }
    read = max(offers.values(), key=len, default=set())
    readers = [name for name, offer in offers.items() if len(offer) == len(read)]
    if not read:  # A program that only hands back its arguments goes to the most general of them.
        readers.sort(key=lambda name: -len(catalog.definitions[name].declared("reads")))
    fitting = _fitting(catalog, readers, back)
    name = pipeline or next(iter(fitting), None)
    front = None if name is None else catalog[name]
    if problem := _mismatch(front, back, read, dialects):
        raise Error(problem, hint=_way_out(catalog, fitting, readers))
    steps = (front.steps if front else ()) + back.steps
    check_order(steps, complete=True)
    return Route(spec, steps)


def _fitting(catalog: Catalog, names: list[str], back: Pipeline) -> list[str]:
    """Those of the input pipelines that `back` can follow, in the order of its `takes`."""
    levels = {name: next(iter(catalog.definitions[name].declared("gives")), None) for name in names}
    levels = {name: level or catalog[name].gives for name, level in levels.items()}
    return [name for taken in (*back.takes, None) for name, level in levels.items() if level == taken or not back.takes]


def _mismatch(front: Pipeline | None, back: Pipeline, read: Set[str], dialects: Set[str]) -> str | None:
    if front is None:
        return f"no input pipeline leads from {', '.join(sorted(read))} to '{back.name}'" if read else None
    if front.takes:
        return f"'{front.name}' is a target's pipeline, not an input pipeline"
    if front.gives and back.takes and front.gives not in back.takes:
        return f"the pipeline '{front.name}' gives {front.gives}, but '{back.name}' takes {' or '.join(back.takes)}"
    if read and front.reads and dialects.isdisjoint(front.reads):
        return f"the pipeline '{front.name}' does not read {', '.join(sorted(read))}"
    return None


def _way_out(catalog: Catalog, fitting: list[str], readers: list[str]) -> str | None:
    if fitting:
        return f"use the input pipeline '{fitting[0]}'"
    for target in catalog.registry.targets.values():
        for name in _fitting(catalog, readers, catalog[target.pipeline]):
            return f"use the input pipeline '{name}' with the target '{target.name}'"
    return None
