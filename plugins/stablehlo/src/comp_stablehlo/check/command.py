"""`comp check`: runs the test functions of a file on a target."""

from collections.abc import Iterator

import typer

from comp.cli.options import File, read_input, with_job
from comp.driver.job import Job
from comp.errors import Error
from comp.files import decode
from comp.files.sources import Input, read_module, split_pieces
from comp.hooks import resolve
from comp.ir import Module, references, symbols
from comp.registry import Registry
from comp_stablehlo.check.lower import shield_constants, to_custom_calls
from comp_std.func import Func


@with_job
def check(file: File, job: Job) -> None:
    """Run each function that has no arguments and that nothing refers to, in every `// -----` piece of a file."""
    source = read_input(file)
    outcomes = list(run_tests(source, job))
    failures = [error for error in outcomes if error]
    if not outcomes:
        raise Error(f"{source.name} has nothing to check", hint="a test is a function without arguments or callers")
    typer.echo(f"{len(outcomes) - len(failures)} passed, {len(failures)} failed")
    for error in failures[:-1]:
        typer.echo(error, err=True)
    if failures:
        raise failures[-1]


def run_tests(source: Input, job: Job) -> Iterator[Error | None]:
    """The outcome of each test function; or one error for a piece that cannot be read, or a module compiled."""
    registry = job.context.registry
    for piece in _pieces(source, registry):
        try:
            modules = [op for op in read_module(piece, registry).walk() if isinstance(op, Module)]
        except Error as error:
            yield error
            continue
        for module in modules:
            module.detach()
        for module in modules:
            yield from _run_module(module, job)


def _pieces(source: Input, registry: Registry) -> list[Input]:
    data = source.data
    if isinstance(data, bytes):
        if any(resolve(spec.matches)(source.head) for spec in registry.formats.values()):
            return [source]
        data = decode(data, source.name)
    return [Input(piece, source.name) for piece in split_pieces(data) if piece.strip()]


def _run_module(module: Module, job: Job) -> Iterator[Error | None]:
    referred = {name for op in module.walk() for name in references(op)}
    tests = []
    for name, function in symbols(module).items():
        if isinstance(function, Func) and not function.is_declaration:
            is_test = not function.function_type.inputs and name not in referred
            function.sym_visibility = "public" if is_test else "private"
            tests += [name] * is_test
    if not tests:
        return
    shield_constants(module, job.context)
    to_custom_calls(module, job.context)
    try:
        program = job.compile(module)
    except Error as error:
        yield error
        return
    for name in tests:
        try:
            program[name]()
        except Error as error:
            yield error
        else:
            yield None
