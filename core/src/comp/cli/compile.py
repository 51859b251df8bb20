"""`comp compile`"""

from pathlib import Path
from typing import Annotated

import typer

from comp.cli.options import File, read_input, with_job
from comp.driver.job import Job
from comp.errors import Error
from comp.files import reporting


@with_job
def compile(
    job: Job,
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the program.")],
) -> None:
    if output.resolve() == Path(file).resolve():
        raise Error(f"the output would overwrite the source, {file}")
    program = job.compile(read_input(file))
    with reporting("write", output):
        program.save(output)
