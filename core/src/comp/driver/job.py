"""One compile, from a program's source to what its target builds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from comp.context import DEFAULT_TARGET, Context
from comp.driver import cache
from comp.driver.progress import progress_line
from comp.files import StrPath, read_bytes
from comp.files.sources import Input, read_module
from comp.hooks import TargetSpec, resolve
from comp.ir import Module
from comp.ir.collector import collector_paused
from comp.ir.float_mode import ieee_mode
from comp.program import Program

if TYPE_CHECKING:  # A program from the cache needs no pipeline, and importing them would double its time to load.
    from comp.pipelines import Catalog
    from comp.pipelines.manager import Observer
    from comp.pipelines.route import Route

_LARGE_SOURCE = 20 << 20


@dataclass
class Job:
    """How to compile. The fields are those of `comp.compile`, and those that let one watch the passes."""

    context: Context
    pipeline: str | None = None
    target_pipeline: str | None = None
    files: Sequence[StrPath] = ()
    verify_each: bool = False
    observers: list[Observer] = field(default_factory=list)
    reports: bool = True  # False on all but one of the processes that share a channel

    @cached_property
    def catalog(self) -> Catalog:
        return self.context.registry.catalog.with_files(self.files)

    def route(self, module: Module) -> Route:
        from comp.pipelines.route import choose_route

        dialects = {op.dialect.name for op in module.walk()}
        return choose_route(self.catalog, dialects, self.context.settings.target, self.pipeline, self.target_pipeline)

    def compile(self, source: Input | Module) -> Program:
        for spec in self.context.registry.compile_options.values():
            if spec.merge and isinstance(values := self.context.settings.options[spec.name], tuple):
                return resolve(spec.merge)([self._with_option(spec.name, value).compile(source) for value in values])
        target = self._target()
        context = Context(self.context.registry, replace(self.context.settings, target=target.name))
        entry = None
        if isinstance(source, Input) and not (self.observers or self.verify_each):
            choices = [self.pipeline, self.target_pipeline, *map(read_bytes, self.files)]
            entry = cache.entry_for(source, target, context, choices)
        if entry and (cached := cache.fetch(entry, context)) is not None:
            return cached
        program = self._build(source, context)
        if entry:
            cache.store(entry, program)
        return program

    def _target(self) -> TargetSpec:
        name = self.context.settings.target
        if self.target_pipeline is None:
            return self.context.registry.target(name or DEFAULT_TARGET)
        from comp.pipelines.route import choose_target

        return choose_target(self.catalog, name, self.target_pipeline)[0]

    def _with_option(self, name: str, value: object) -> Job:
        settings = replace(self.context.settings, options={**self.context.settings.options, name: value})
        return replace(self, context=replace(self.context, settings=settings))

    def _build(self, source: Input | Module, context: Context) -> Program:
        from comp.pipelines.manager import run_steps

        with collector_paused(), ieee_mode(), progress_line() as progress:
            if isinstance(source, Module):
                module = source.clone({})
            else:
                progress.show(f"reading {source.name}", long=len(source.data) > _LARGE_SOURCE)
                module = read_module(source, context.registry)
            route = self.route(module)
            upcoming = (f"pass {i} of {len(route.steps)}, {step.name}" for i, step in enumerate(route.steps[1:], 2))
            shown: list[Observer] = [lambda *_: progress.show(next(upcoming, "loading"))] * progress.on_terminal
            run_steps(module, route.steps, context, self.verify_each, self.observers or shown)
            return resolve(route.target.build)(module, context)
