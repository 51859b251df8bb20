"""`comp opt`"""

from pathlib import Path
from typing import Annotated

import typer

from comp.cli.options import File, read_input, with_job
from comp.files import reporting
from comp.ir import Module
from comp.job import Job
from comp.manager import run_steps
from comp.pipelines import Step, check_order, parse_passes
from comp.reader import read_module
from comp.text import print_op


@with_job
def opt(
    job: Job,
    file: File,
    passes: Annotated[str, typer.Option(metavar="A,B", help="Passes to run last: cse,canonicalize{option=1}.")] = "",
    generic: Annotated[bool, typer.Option("--generic", help="Print in MLIR's generic form.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the IR here.")] = None,
) -> None:
    """Run passes and print the IR.

    --pipeline runs that pipeline alone. With --target or --target-pipeline, all passes of a compile run.
    """
    extra = parse_passes(passes, job.context.registry)
    module = read_module(read_input(file), job.context.registry)
    steps = [*_pipeline_steps(job, module), *extra]
    check_order(steps)
    run_steps(module, steps, job.context, job.verify_each, job.observers)
    text = print_op(module, generic=generic).rstrip("\n")
    if output is None:
        print(text)
    else:
        with reporting("write", output):
            output.write_text(text + "\n", encoding="utf-8")


def _pipeline_steps(job: Job, module: Module) -> tuple[Step, ...]:
    if job.context.settings.target or job.target_pipeline:
        return job.route(module).steps
    return job.catalog[job.pipeline].steps if job.pipeline else ()
