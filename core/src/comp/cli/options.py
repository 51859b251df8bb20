"""The options that commands share. A plugin's command may use them too."""

import inspect
import io
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from comp.cli.observers import Timing, print_after
from comp.cli.pipelines import PipelineFiles, pipeline_files
from comp.context import Context, Settings
from comp.driver.job import Job
from comp.errors import Error, unknown
from comp.files import protect, read_bytes
from comp.files.sources import HEAD_BYTES, Input
from comp.files.weights import read_params
from comp.hooks import resolve
from comp.program import Program
from comp.program.loading import load_in, loader_for
from comp.registry import default_registry

File = Annotated[str, typer.Argument(metavar="FILE", help="The program, or - for standard input.", show_default=False)]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", "-i", metavar="SPEC", help="x.npy, args.npz, random, or a literal: '2x2xf32=1 2 3 4'."),
]
FunctionName = Annotated[
    str | None,
    typer.Option("--function", metavar="NAME", help="The function to call: by default main, or the only one."),
]


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def _job(
    target: Annotated[str | None, _option("NAME", "cpu (the default), vmla, or a plugin's.", "--target")] = None,
    pipeline: Annotated[
        str | None, _option("NAME", "The input pipeline; by default, by dialect.", "--pipeline")
    ] = None,
    target_pipeline: Annotated[str | None, _option("NAME", "Runs in place of the target's own pipeline.")] = None,
    files: PipelineFiles = None,
    params: Annotated[list[Path] | None, _option("FILE", "Bind arguments to safetensors files, or an index.")] = None,
    shape: Annotated[list[str] | None, _option("2x3", "The next argument's shape; _ leaves it as it is.")] = None,
    donate: Annotated[bool, typer.Option("--donate", help="Let calls overwrite the arguments marked for it.")] = False,
    cpu: Annotated[str | None, _option("NAME", "The CPU to compile for, such as x86-64-v3.")] = None,
    channel: Annotated[str | None, _option("NAME", "How the devices of a sharded program talk.")] = None,
    verify_each: Annotated[bool, typer.Option("--verify-each", help="Verify the IR after each pass.")] = False,
    after: Annotated[list[str] | None, _option("PASS", "Print the IR after a pass, or all.", "--print-after")] = None,
    timing: Annotated[bool, typer.Option("--timing", help="Print the time that each pass takes.")] = False,
) -> Job:
    registry = default_registry()
    shapes = [_parse_shape(text) for text in shape] if shape else None
    settings = Settings(target, cpu, shapes, read_params(params) if params else {}, donate, channel, spare_params=True)
    job = Job(Context(registry, settings), pipeline, target_pipeline, pipeline_files(files), verify_each)
    for name in after or ():
        if name != "all" and name not in registry.passes:
            raise unknown("pass", name, registry.passes)
    if after:
        job.observers.append(print_after(after))
    if timing:
        job.observers.append(Timing())
    return job


def _parse_shape(text: str) -> tuple[int, ...] | None:
    if text == "_":
        return None
    if not re.fullmatch(r"([0-9]{1,18}([x,][0-9]{1,18})*)?", text):
        raise Error(f"'{text}' is not a shape", hint="write one --shape per argument, as in 8x128; _ skips one")
    return tuple(map(int, re.findall(r"\d+", text)))


def with_job(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of a compile, in place of its parameter `job: Job`."""
    shared = inspect.signature(_job).parameters
    own = [p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name != "job"]

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        with _supervised(arguments["channel"]) as reports, redirect_stdout(sys.stdout if reports else io.StringIO()):
            job = replace(_job(**{name: arguments.pop(name) for name in shared}), reports=reports)
            command(job=job, **arguments)
        for observer in job.observers:
            if reports and isinstance(observer, Timing):
                observer.report()

    wrapper.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared.values())}
    return wrapper


def _supervised(channel: str | None) -> AbstractContextManager[bool]:
    supervise = None if channel is None else default_registry().channel(channel).supervise
    return resolve(supervise)() if supervise else nullcontext(True)


def read_input(file: str) -> Input:
    if file != "-":
        return Input.of(Path(file))
    protect("/dev/stdin")
    return Input(sys.stdin.buffer.read(), "<stdin>")


def open_program(file: str, job: Job) -> Program:
    """Load a saved program, or compile a source."""
    if Path(file).is_file() and loader_for(read_bytes(file, HEAD_BYTES), job.context.registry.loaders.values()):
        settings = job.context.settings
        fixed = (settings.target, settings.cpu, settings.shapes, settings.params, settings.donate)
        if any(fixed) or job.pipeline or job.target_pipeline:
            raise Error(f"{file} is already compiled, so the options of a compile cannot apply", hint="leave them out")
        return load_in(job.context, file)
    return job.compile(read_input(file))


def entry_name(program: Program, name: str | None) -> str:
    names = list(program)
    if name is None and not names:
        raise Error("the program has no public function to run")
    name = name or (names[0] if len(names) == 1 else "main")
    if name not in names:
        error = unknown("function", name, names)
        raise Error(error.message, hint=f"{error.hint} (with --function)")
    return name
