"""`comp diff`"""

from dataclasses import replace
from typing import Annotated, Any

import typer

from comp.cli.options import File, FunctionName, Inputs, entry_name, read_input, with_job
from comp.cli.table import print_table
from comp.compare.divergence import Comparison
from comp.compare.loss import Loss
from comp.context import DEFAULT_TARGET
from comp.driver.job import Job
from comp.errors import Error
from comp.files.arguments import RANDOM, read_arguments
from comp.files.sources import read_module
from comp.ir import Module
from comp.pipelines.route import choose_target
from comp.program import as_tuple

REFERENCE_TARGET = "vmla"


@with_job
def diff(
    job: Job,
    file: File,
    inputs: Inputs = None,
    function: FunctionName = None,
    against_target: Annotated[str | None, typer.Option(metavar="NAME", help="The other side's target.")] = None,
    against_pipeline: Annotated[str | None, typer.Option(metavar="NAME", help="Its input pipeline.")] = None,
    against_target_pipeline: Annotated[str | None, typer.Option(metavar="NAME", help="Its target pipeline.")] = None,
    rtol: Annotated[float | None, typer.Option(min=0, help="By default, a third of the digits may differ.")] = None,
    atol: Annotated[float | None, typer.Option(min=0, help="By default, rtol times the largest value.")] = None,
) -> None:
    """Find the first op at which two targets or pipelines disagree.

    The other side is the reference target, vmla, unless an --against option names it. Without --input, the arguments
    are random. With an option that trades accuracy away, such as --quantize, it shows what that costs instead.
    """
    settings = job.context.settings
    specs = job.context.registry.compile_options
    exact = {
        name: spec.default for name, spec in specs.items() if spec.lossy and settings.options[name] != spec.default
    }
    if exact and not (against_target or against_pipeline or against_target_pipeline):
        _print_losses(job, exact, read_module(read_input(file), job.context.registry), inputs, function)
        return
    target = choose_target(job.catalog, settings.target, job.target_pipeline)[0].name
    if not (against_target or against_target_pipeline):
        other = DEFAULT_TARGET if target == REFERENCE_TARGET else REFERENCE_TARGET
        against_target = target if against_pipeline else other
    context = replace(job.context, settings=replace(settings, target=against_target))
    against = replace(job, context=context, pipeline=against_pipeline, target_pipeline=against_target_pipeline)
    module = read_module(read_input(file), job.context.registry)
    program = job.compile(module)
    name = entry_name(program, function)
    arguments = read_arguments(inputs or [RANDOM], program[name].parameters)
    found = Comparison((job, against), name, arguments, rtol, atol).first_divergence(module)
    sides = f"{_label(job)} and {_label(against)}"
    if found is None:
        print(f"{sides} agree on @{name}")
        return
    loc = found.op.loc
    notes = [(None, f"it comes from {loc.origin}")] if loc.origin and loc.source else []
    raise Error(f"{sides} first differ at {found.op.op_name}: {found.mismatch}", loc, notes=notes)


def _print_losses(job: Job, exact: dict[str, Any], module: Module, inputs: Inputs, function: FunctionName) -> None:
    settings = job.context.settings
    context = replace(job.context, settings=replace(settings, options={**settings.options, **exact}))
    programs = [each.compile(module) for each in (job, replace(job, context=context))]
    name = entry_name(programs[0], function)
    arguments = read_arguments(inputs or [RANDOM], programs[0][name].parameters)
    results = [as_tuple(program[name](*(array.copy() for array in arguments))) for program in programs]
    rows = [(str(number), *Loss.between(*pair).cells()) for number, pair in enumerate(zip(*results, strict=True))]
    print(f"@{name}, against the same without {' and '.join(exact)}:")
    print_table([("result", *Loss.HEADINGS), *rows], right=range(1, 4))


def _label(job: Job) -> str:
    _, back = choose_target(job.catalog, job.context.settings.target, job.target_pipeline)
    return f"{job.pipeline} + {back.name}" if job.pipeline else back.name
