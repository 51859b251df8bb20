"""`comp inspect`."""

from pathlib import Path

import typer

from comp.cli.options import File, open_program, with_job
from comp.driver.job import Job
from comp.errors import Error
from comp.files import read_bytes
from comp_vm.bytecode.disassemble import disassemble
from comp_vm.plugin import MARK
from comp_vm.program import Program, read_saved
from comp_vm.summary import summarize


@with_job
def inspect(file: File, job: Job) -> None:
    """Show a program's signatures, size and CPU, then its imports and bytecode. Nothing in a saved one is run."""
    is_saved = Path(file).is_file() and read_bytes(file, len(MARK)) == MARK
    program = read_saved(file) if is_saved else open_program(file, job)
    if not isinstance(program, Program):
        raise Error("this target's programs have no bytecode")
    first, *fallbacks = program.variants
    parts = [summarize(first), disassemble(first), *[f"fallback:\n{disassemble(image)}" for image in fallbacks]]
    typer.echo("\n\n".join(parts))
