"""What a program looks like part of the way to the cpu target."""

import comp
from comp.driver.job import Job
from comp.pipelines.manager import run_steps
from comp.registry import default_registry


def lowered_until(text, name):
    """The IR after the first pass of that name. It verifies, and parses back."""
    module, context = comp.parse(text), comp.Context(default_registry(), comp.Settings(target="cpu"))
    steps = Job(context).route(module).steps
    run_steps(module, steps[: [step.name for step in steps].index(name) + 1], context)
    return str(comp.parse(str(module)))
