"""One compile, from a program's source to what its target builds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from comp.context import Context
from comp.files import StrPath
from comp.hooks import resolve
from comp.ir import Module
from comp.manager import Observer, collector_paused, run_steps
from comp.pipelines import Catalog
from comp.pipelines.route import Route, choose_route, choose_target
from comp.program import Program
from comp.reader import Input, read_module


@dataclass
class Job:
    """How to compile. The fields are those of `comp.compile`, and those that let one watch the passes."""

    context: Context
    pipeline: str | None = None
    target_pipeline: str | None = None
    files: Sequence[StrPath] = ()
    verify_each: bool = False
    observers: list[Observer] = field(default_factory=list)

    @cached_property
    def catalog(self) -> Catalog:
        return self.context.registry.catalog.with_files(self.files)

    def route(self, module: Module) -> Route:
        dialects = {cls.dialect.name for cls in set(map(type, module.walk()))}
        return choose_route(self.catalog, dialects, self.context.settings.target, self.pipeline, self.target_pipeline)

    def compile(self, source: Input | Module) -> Program:
        target, _ = choose_target(self.catalog, self.context.settings.target, self.target_pipeline)
        context = Context(self.context.registry, replace(self.context.settings, target=target.name))
        with collector_paused():
            module = source.clone({}) if isinstance(source, Module) else read_module(source, context.registry)
            run_steps(module, self.route(module).steps, context, self.verify_each, self.observers)
            return resolve(target.build)(module, context)  # type: ignore[no-any-return]
