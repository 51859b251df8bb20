"""`comp inspect`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from comp_vm import container
from comp_vm.bytecode.disassemble import disassemble


def inspect(file: Annotated[Path, typer.Argument(help="A program that `comp compile` saved.")]) -> None:
    """Show the functions, imports, constants and bytecode of a saved program, without running any of it."""
    typer.echo(disassemble(container.read(file)))
