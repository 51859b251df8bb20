"""The pass `codegen-kernels`: each `linalg.dispatch` becomes kernels and their launches. Equal ones share kernels."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from comp import Context
from comp.ir import DYNAMIC, Block, Builder, Op, TensorType, Value, attributes_key
from comp_codegen import scan, scatter, stages
from comp_codegen.arithmetic import on_host
from comp_codegen.job import Job, Library
from comp_hal import ops as hal
from comp_linalg.ext import Scan, Scatter
from comp_linalg.indexing import item_bytes
from comp_linalg.ops import Dispatch


def run(module: Op, context: Context) -> None:
    dispatches = [op for op in module.walk() if isinstance(op, Dispatch)]
    if not dispatches:
        return
    library = Library(module, context)
    jobs: dict[Hashable, Job] = {}
    for dispatch in dispatches:
        key = dispatch.steady, _structure(dispatch.body.entry, {})
        if key not in jobs:
            jobs[key] = _lower(Job(dispatch, library))
        _launch(jobs[key], dispatch)


def _structure(block: Block, numbers: dict[Value, int]) -> Hashable:
    parts: list[Any] = [tuple([argument.type for argument in block.args])]
    for argument in block.args:
        numbers[argument] = len(numbers)
    for op in block.ops:
        parts += type(op), tuple([numbers[operand] for operand in op.operands]), attributes_key(op.attrs)
        for region in op.regions:
            parts += [_structure(inner, numbers) for inner in region.blocks]
        for result in op.results:
            numbers[result] = len(numbers)
            parts.append(result.type)
    return tuple(parts)


def _lower(job: Job) -> Job:
    last = job.body.terminator.prev
    if isinstance(last, Scatter):
        scatter.lower(job, last)
    elif isinstance(last, Scan):
        scan.lower(job, last)
    else:
        stages.lower(job)
    return job


def _launch(job: Job, dispatch: Dispatch) -> None:
    b = Builder.before(dispatch)
    values: dict[Any, Value] = dict(zip(job.body.args, dispatch.operands, strict=True))
    scalars = {var: values[argument] for var, argument in job.scalars.items()}
    for step in job.steps:
        launch = step.launch
        arguments = [values[key] for key in launch.inputs]
        extents = [
            on_host(b, extent, scalars)
            for type, shape in step.results
            for static, extent in zip(type.shape, shape, strict=True)
            if static == DYNAMIC
        ]
        op = b.create(
            hal.Dispatch,
            *(on_host(b, launch.tasks, scalars), on_host(b, launch.scratch, scalars), arguments, extents),
            types=[type for type, _ in step.results],
            kernel=launch.function.sym_name,
            tied=step.tied or None,
            flops=step.flops,
        )
        tensors = [value for value in (*arguments, *op.results) if isinstance(value.type, TensorType)]
        op.bytes = sum(value.type.size * item_bytes(value) for value in tensors if value.type.is_static)
        values[step] = op.results[0]
    dispatch.replace_with(op.results)
