"""The `comp` command. Only the command that was asked for is imported."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from comp import __version__
from comp.errors import Error
from comp.hooks import resolve
from comp.names import unknown
from comp.registry import default_registry


def main(arguments: Sequence[str] | None = None) -> None:
    """The entry point: bad input ends in a message and the status 1."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        invoke(sys.argv[1:] if arguments is None else arguments)
    except Error as error:
        print(error, file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        sys.exit("error: out of memory")
    except BrokenPipeError:  # Whoever read our output, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def invoke(arguments: Sequence[str]) -> None:
    """Run one command line in this process. It ends in `SystemExit`, or in a `comp.Error`."""
    commands = default_registry().commands
    chosen = arguments[0] if arguments and not arguments[0].startswith("-") else None
    if chosen is not None and chosen not in commands:
        raise unknown("command", chosen, commands)
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, context_settings=_SETTINGS)
    app.callback()(_comp)
    for spec in [commands[chosen]] if chosen else commands.values():
        function = resolve(spec.run) if chosen else _listed
        app.command(spec.name, help=function.__doc__ or spec.summary, short_help=spec.summary)(function)
    typer.main.get_command(app).main(list(arguments), prog_name="comp")


_SETTINGS: dict[str, Any] = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"comp {__version__}")
        raise typer.Exit


def _comp(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Compile StableHLO to native code, and run it."""


def _listed() -> None:
    pass
