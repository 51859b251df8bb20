"""Pairs an input pipeline with a target's, or says which would work."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from comp.errors import Error
from comp.hooks import TargetSpec
from comp.pipelines.catalog import Catalog
from comp.pipelines.steps import Pipeline, Step, check_order

DEFAULT_TARGET = "cpu"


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
    spec, back = choose_target(catalog, target, target_pipeline)
    # Only a pipeline that declares `reads` itself offers to be chosen.
    offers = {
        name: d.fields["reads"].names("'reads'") for name, d in catalog.definitions.items() if "reads" in d.fields
    }
    offers |= {
        n: catalog[n].reads for n, d in catalog.definitions.items() if d.shadowed and "reads" in d.shadowed.fields
    }
    foreign = {dialect for reads in offers.values() for dialect in reads if dialect in dialects}
    readers = [catalog[name] for name, reads in offers.items() if foreign.issubset(reads)]
    fitting = sorted((front for front in readers if _fit(front, back)), key=lambda front: _rank(front, back))
    if pipeline is None and not foreign and not fitting:
        steps = back.steps
    else:
        front = catalog[pipeline] if pipeline else fitting[0] if fitting else None
        if front is None or front.takes or not _fit(front, back) or (front.reads and foreign.difference(front.reads)):
            raise Error(_mismatch(front, back, spec, foreign), hint=_way_out(catalog, fitting, readers))
        steps = front.steps + back.steps
    check_order(steps, complete=True)
    return Route(spec, steps)


def _fit(front: Pipeline, back: Pipeline) -> bool:
    return front.gives is None or not back.takes or front.gives in back.takes


def _rank(front: Pipeline, back: Pipeline) -> int:
    return back.takes.index(front.gives) if front.gives in back.takes else len(back.takes)


def _mismatch(front: Pipeline | None, back: Pipeline, target: TargetSpec, dialects: Set[str]) -> str:
    if front is None:
        return f"no input pipeline leads from {', '.join(sorted(dialects))} to the target '{target.name}'"
    if front.takes:
        return f"'{front.name}' is a target's pipeline, not an input pipeline"
    if not _fit(front, back):
        return f"the pipeline '{front.name}' gives {front.gives}, but '{back.name}' takes {' or '.join(back.takes)}"
    return f"the pipeline '{front.name}' does not read {', '.join(sorted(set(dialects).difference(front.reads)))}"


def _way_out(catalog: Catalog, fitting: list[Pipeline], readers: list[Pipeline]) -> str | None:
    if fitting:
        return f"use the input pipeline '{fitting[0].name}'"
    for target in catalog.registry.targets.values():
        for front in readers:
            if _fit(front, catalog[target.pipeline]):
                return f"use the input pipeline '{front.name}' with the target '{target.name}'"
    return None
