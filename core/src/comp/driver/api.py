"""`comp.parse` and `comp.compile`."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import Any

from comp.context import Context, Settings, check_options
from comp.driver.job import Job
from comp.files import StrPath, protecting_inputs
from comp.files.sources import Input, read_module
from comp.files.weights import Checkpoint, Params, read_params
from comp.ir import Module
from comp.program import Program
from comp.registry import Registry, default_registry

Source = str | bytes | PathLike[str] | Module


def parse(source: Source, *, registry: Registry | None = None) -> Module:
    """Read and verify a program: MLIR text, the bytes of any known format, or a path. `str` gives its text."""
    return source if isinstance(source, Module) else read_module(Input.of(source), registry or default_registry())


@protecting_inputs()
def compile(
    source: Source,
    target: str | None = None,
    *,
    pipeline: str | None = None,
    target_pipeline: str | None = None,
    pipelines: StrPath | Iterable[StrPath] = (),
    params: Params | None = None,
    registry: Registry | None = None,
    **options: Any,
) -> Program:
    """Compile a program. A `Module` is left as it was.

    Args:
        target: `cpu` unless `target_pipeline` belongs to another.
        pipeline: the input pipeline; by default, chosen from the program's dialects and the target.
        target_pipeline: runs in place of the target's own.
        pipelines: YAML files with more pipelines.
        params: arrays by name, or safetensors files or their index. The arguments of those names become constants.
        registry: the plugins to use; by default, those installed.
        options: those that the plugins declare, which `comp plugins` and `comp compile --help` list.
    """
    registry = registry or default_registry()
    options = check_options(options, registry)
    weights = {} if params is None else read_params(params)
    settings = Settings(target, params=weights, spare_params=isinstance(weights, Checkpoint), options=options)
    files = [pipelines] if isinstance(pipelines, (str, PathLike)) else list(pipelines)
    job = Job(Context(registry, settings), pipeline, target_pipeline, files)
    return job.compile(source if isinstance(source, Module) else Input.of(source))
