"""The `comp` command. Only the command that was asked for is imported."""

from __future__ import annotations

import atexit
import errno
import gc
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Sequence

from comp import __version__
from comp.cli.table import print_table
from comp.errors import Error, unknown
from comp.files import protecting_inputs
from comp.hooks import CommandSpec, resolve
from comp.registry import default_registry

_HELP_OPTIONS = ["-h", "--help"]
_USAGE = """\
Usage: comp COMMAND [OPTIONS]

  Compile StableHLO to native code, and run it. `comp COMMAND --help` lists a command's options,
  and `comp --version` shows the version.

Commands:"""


def main(arguments: Sequence[str] | None = None) -> None:
    """The entry point: bad input ends in a message and the status 1."""
    atexit.register(gc.freeze)  # Spares the interpreter a last search for garbage.
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            invoke(sys.argv[1:] if arguments is None else arguments)
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except Error as error:
        print(error, file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        sys.exit("error: out of memory")
    except OSError as cause:
        if cause.errno not in (errno.EPIPE, errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A broken pipe needs no word: whoever read our output, such as `head`, has seen enough.
        sys.exit(1 if cause.errno == errno.EPIPE else f"error: cannot write the output: {cause.strerror}")


@protecting_inputs()
def invoke(arguments: Sequence[str]) -> None:
    """Run one command line in this process. It may end in `SystemExit`, or in a `comp.Error`."""
    name, *rest = arguments or ["--help"]
    if name == "--version":
        print(f"comp {__version__}")
        return
    commands = default_registry().commands
    if name in _HELP_OPTIONS:
        print(_USAGE)
        print_table((f"  {spec.name}", spec.summary) for spec in commands.values())
        return
    if name not in commands:
        raise unknown("command", name, commands)
    function = resolve(commands[name].run)
    if hasattr(function, "with_options"):  # It is made by `with_job`, which runs too early to know the plugins.
        function = function.with_options(default_registry().compile_options.values())
    if rest or inspect.signature(function).parameters:
        _run_with_typer(commands[name], function, rest)
    else:  # Typer takes longer to start than all the rest of such a command.
        function()


def _run_with_typer(spec: CommandSpec, function: Callable[..., None], arguments: list[str]) -> None:
    import typer

    settings = {"help_option_names": _HELP_OPTIONS, "max_content_width": 110}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(spec.name, help=function.__doc__ or spec.summary, context_settings=settings)(function)
    typer.main.get_command(app).main(arguments, prog_name=f"comp {spec.name}")
