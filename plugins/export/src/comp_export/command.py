"""`comp export`"""

from pathlib import Path
from typing import Annotated

import typer

from comp.cli.options import File, is_saved, open_program, refuse_options, with_job
from comp.driver.job import Job
from comp.files import check_output, protect
from comp_export import library
from comp_export.names import Names
from comp_vm.program import read_saved


@with_job
def export(
    job: Job,
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="libNAME.so, or libNAME.a.")],
) -> None:
    """Make a library that runs a program without Python, and write NAME.h beside it."""
    header = Names.of(output).header
    for path in (output, header):
        check_output(path)
    if saved := is_saved(file, job):
        refuse_options(file, job)
        protect(file)
    program = read_saved(file) if saved else open_program(file, job)
    exported = library.export(program, output, registry=job.context.registry, cpu=job.context.settings.cpu)
    for note in exported.notes:
        typer.echo(f"note: {note}", err=True)
