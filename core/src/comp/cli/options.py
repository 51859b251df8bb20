"""The options that commands share. A plugin's command may use them too."""

import inspect
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any

import typer
from typer.models import OptionInfo

from comp.cli.observers import Timing, print_after
from comp.cli.pipelines import PipelineFiles, pipeline_files
from comp.context import Context, Settings, check_options
from comp.driver.job import Job
from comp.errors import Error, unknown
from comp.files import protect, read_bytes
from comp.files.sources import HEAD_BYTES, Input
from comp.files.weights import read_params
from comp.hooks import CompileOptionSpec, resolve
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
    options: dict[str, Any],
    target: Annotated[str | None, _option("NAME", "cpu (the default), vmla, or a plugin's.", "--target")] = None,
    pipeline: Annotated[
        str | None, _option("NAME", "The input pipeline; by default, by dialect.", "--pipeline")
    ] = None,
    target_pipeline: Annotated[str | None, _option("NAME", "Runs in place of the target's own pipeline.")] = None,
    files: PipelineFiles = None,
    params: Annotated[list[Path] | None, _option("FILE", "Bind arguments to safetensors files, or an index.")] = None,
    verify_each: Annotated[bool, typer.Option("--verify-each", help="Verify the IR after each pass.")] = False,
    after: Annotated[list[str] | None, _option("PASS", "Print the IR after a pass, or all.", "--print-after")] = None,
    timing: Annotated[bool, typer.Option("--timing", help="Print the time that each pass takes.")] = False,
) -> Job:
    registry = default_registry()
    settings = Settings(target, params=read_params(params) if params else {}, spare_params=True, options=options)
    job = Job(Context(registry, settings), pipeline, target_pipeline, pipeline_files(files), verify_each)
    for name in after or ():
        if name != "all" and name not in registry.passes:
            raise unknown("pass", name, registry.passes)
    if after:
        job.observers.append(print_after(after))
    if timing:
        job.observers.append(Timing())
    return job


def with_job(command: Callable[..., None], specs: Iterable[CompileOptionSpec] = ()) -> Callable[..., None]:
    """Give a command the options of a compile, in place of its parameter `job: Job`.

    The command line adds the plugins' `specs` when the command is run, except those whose flags it has itself.
    """
    _, *shared = inspect.signature(_job).parameters.values()
    own = [p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name != "job"]
    taken = {flag for parameter in own for flag in _flags_of(parameter)}
    declared = {f"plugin_option_{spec.name}": spec for spec in specs if spec.spelling not in taken}

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = [(spec, value) for name, spec in declared.items() if (value := arguments.pop(name)) not in (None, [])]
        with _supervised(given) as (options, reports), redirect_stdout(sys.stdout if reports else io.StringIO()):
            job = replace(_job(options, **{p.name: arguments.pop(p.name) for p in shared}), reports=reports)
            command(job=job, **arguments)
        for observer in job.observers:
            if reports and isinstance(observer, Timing):
                observer.report()

    parameters = [*own, *shared, *(_parameter(name, spec) for name, spec in declared.items())]
    vars(wrapper).update(__signature__=inspect.Signature(parameters), with_options=partial(with_job, command))
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _flags_of(parameter: inspect.Parameter) -> list[str]:
    """In an annotation, Typer keeps an option's first name where its default would be."""
    infos = [info for info in getattr(parameter.annotation, "__metadata__", ()) if isinstance(info, OptionInfo)]
    names = [name for info in infos for name in (info.default, *(info.param_decls or ())) if isinstance(name, str)]
    return names or [f"--{parameter.name.replace('_', '-')}"]


def _parameter(name: str, spec: CompileOptionSpec) -> inspect.Parameter:
    """It is None unless the flag is given."""
    kind: Any = list[str] if spec.parse else GenericAlias(list, spec.kind) if spec.merge else spec.kind
    flag = f"{spec.spelling}/--no{spec.spelling[1:]}" if spec.default is True else spec.spelling
    metavar = spec.metavar or "|".join(map(str, spec.choices)) or None
    annotation: Any = Annotated[kind | None, typer.Option(flag, metavar=metavar, help=spec.summary, show_default=False)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


@contextmanager
def _supervised(given: list[tuple[CompileOptionSpec, Any]]) -> Iterator[tuple[dict[str, Any], bool]]:
    """The options' values, and whether this process reports."""
    registry = default_registry()
    with ExitStack() as stack:
        options, reports = {}, True
        for spec, flagged in sorted(given, key=lambda pair: not pair[0].supervise):
            options[spec.name] = resolve(spec.parse)(flagged) if spec.parse else flagged
            if spec.supervise:
                reports &= stack.enter_context(resolve(spec.supervise)(options[spec.name], registry))
        yield check_options(options, registry), reports


def read_input(file: str) -> Input:
    if file != "-":
        return Input.of(Path(file))
    protect("/dev/stdin")
    return Input(sys.stdin.buffer.read(), "<stdin>")


def is_saved(file: str, job: Job) -> bool:
    loaders = job.context.registry.loaders.values()
    return Path(file).is_file() and loader_for(read_bytes(file, HEAD_BYTES), loaders) is not None


def refuse_options(file: str, job: Job) -> None:
    """For a saved program: it is an error to give any option that only a compile has."""
    settings = job.context.settings
    specs = job.context.registry.compile_options.values()
    fixed = (settings.options[spec.name] != spec.default for spec in specs if not spec.at_load)
    if any(fixed) or settings.target or settings.params or job.pipeline or job.target_pipeline:
        raise Error(f"{file} is already compiled, so the options of a compile cannot apply", hint="leave them out")


def open_program(file: str, job: Job) -> Program:
    """Load a saved program, or compile a source."""
    if is_saved(file, job):
        refuse_options(file, job)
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
