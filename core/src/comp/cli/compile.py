"""`comp compile`"""

from pathlib import Path
from typing import Annotated

import typer

from comp.cli.options import File, read_input, with_job
from comp.driver.job import Job
from comp.files import check_output, reporting


@with_job
def compile(
    job: Job,
    file: File,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the program.")],
) -> None:
    source = read_input(file)
    check_output(output)
    program = job.compile(source)
    check_output(output)  # The compile has read more, and a plugin's program may save itself in its own way.
    with reporting("write", output):
        program.save(output)
