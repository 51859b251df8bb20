"""`comp opt`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from comp.cli.options import File, read_input, with_job
from comp.driver.job import Job
from comp.errors import Error
from comp.files import check_output, write_text
from comp.files.sources import read_module
from comp.passes.inline import CALL_SITES
from comp.pipelines import check_order, parse_passes
from comp.pipelines.manager import run_steps
from comp.report import Recorder
from comp.text import print_op


@with_job
def opt(
    job: Job,
    file: File,
    passes: Annotated[str, typer.Option(metavar="A,B", help="Passes to run last: cse,canonicalize{option=1}.")] = "",
    generic: Annotated[bool, typer.Option("--generic", help="Print in MLIR's generic form.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the IR here.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML page of what each pass did, and print no IR.")
    ] = None,
) -> None:
    """Run passes and print the IR.

    --pipeline runs that pipeline alone. With --target or --target-pipeline, all passes of a compile run, as they do
    for a --report that names no passes.
    """
    extra = parse_passes(passes, job.context.registry)
    module = read_module(read_input(file), job.context.registry)
    if job.context.settings.target or job.target_pipeline or (report and not job.pipeline and not extra):
        steps = [*job.route(module).steps, *extra]
    else:
        steps = [*(job.catalog[job.pipeline].steps if job.pipeline else ()), *extra]
    check_order(steps)
    outputs = [path for path in (output, report) if path]
    for path in outputs:
        check_output(path)
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise Error(f"--output and --report both name {output}")
    if report is None:
        run_steps(module, steps, job.context, job.verify_each, job.observers)
    else:
        recorder = Recorder(module, file)
        job.context.notes[CALL_SITES] = True
        try:
            run_steps(module, steps, job.context, job.verify_each, [*job.observers, recorder])
        finally:  # The passes before a failure are the ones most worth seeing.
            write_text(report, recorder.page())
    if output is not None:
        write_text(output, print_op(module, generic=generic) + "\n")
    elif report is None:
        print(print_op(module, generic=generic))
