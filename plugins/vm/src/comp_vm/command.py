"""`comp inspect`."""

from pathlib import Path

import typer

from comp.cli.options import File, open_program, with_job
from comp.driver.job import Job
from comp.errors import Error
from comp.files import read_bytes
from comp_vm import container
from comp_vm.bytecode.disassemble import disassemble
from comp_vm.plugin import MARK
from comp_vm.program import Program


@with_job
def inspect(file: File, job: Job) -> None:
    """Show the functions, imports, constants and bytecode of a program. Nothing in a saved one is run."""
    if Path(file).is_file() and read_bytes(file, len(MARK)) == MARK:
        typer.echo(disassemble(container.read(file)))
        return
    program = open_program(file, job)
    if not isinstance(program, Program):
        raise Error("this target's programs have no bytecode")
    typer.echo(program.disassemble())
