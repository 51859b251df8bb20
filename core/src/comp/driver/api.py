"""`comp.parse` and `comp.compile`."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

from comp.context import Context, Settings
from comp.driver.job import Job
from comp.errors import Error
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
    shapes: Sequence[Sequence[int] | None] | None = None,
    donate: bool | Iterable[int] = False,
    cpu: str | None = None,
    channel: str | None = None,
    registry: Registry | None = None,
) -> Program:
    """Compile a program. A `Module` is left as it was.

    Args:
        target: `cpu` unless `target_pipeline` belongs to another.
        pipeline: the input pipeline; by default, chosen from the program's dialects and the target.
        target_pipeline: runs in place of the target's own.
        pipelines: YAML files with more pipelines.
        params: arrays by name, or safetensors files or their index. The arguments of those names become constants.
        shapes: a shape for each argument of a dynamic program, to make it static; None leaves one as it is.
        donate: the arguments that a call may overwrite: their positions, or True for those the program marks.
        cpu: the CPU to compile for, such as `x86-64-v3`; by default, this one.
        channel: how the devices of a sharded program talk.
        registry: the plugins to use; by default, those installed.
    """
    registry = registry or default_registry()
    registry.join(channel)
    weights = {} if params is None else read_params(params)
    settings = Settings(
        target=target,
        cpu=cpu,
        shapes=None if shapes is None else _shapes(shapes),
        params=weights,
        donate=donate
        if isinstance(donate, bool)
        else _integers(donate, "donate must be a bool or a list of positions"),
        channel=channel,
        spare_params=isinstance(weights, Checkpoint),
    )
    files = [pipelines] if isinstance(pipelines, (str, PathLike)) else list(pipelines)
    job = Job(Context(registry, settings), pipeline, target_pipeline, files)
    return job.compile(source if isinstance(source, Module) else Input.of(source))


def _shapes(shapes: Any) -> tuple[tuple[int, ...] | None, ...]:
    rule = "shapes must be a list with a tuple of extents, or None, for each argument"
    if not isinstance(shapes, (list, tuple)):
        raise Error(f"{rule}, got a {type(shapes).__name__}")
    return tuple(None if shape is None else _integers(shape, rule) for shape in shapes)


def _integers(values: Any, rule: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise Error(f"{rule}, got {values!r}") from None
