"""Makes a failing program as small as it can be while it fails in the same way."""

from contextlib import suppress

from .oracle import run


def smaller(program):
    """Programs with fewer results, earlier results, or arguments in place of ops."""
    if len(program.results) > 1:
        yield from (program.returning([value]) for value in program.results)
        yield from (program.returning([v for v in program.results if v is not value]) for value in program.results)
    for step in program.steps[:-1]:
        if "stablehlo.constant" not in step.text.partition("\n")[0]:
            yield program.returning(step.results)
    for step in reversed(program.steps[:-1]):
        with suppress(Exception):  # The reference itself may be what fails.
            yield program.cut_at(step, run(program.returning(step.results), "vmla"))


def shrink(program, failure, judge):
    while True:
        for candidate in smaller(program):
            if (found := judge(candidate)) and found.kind == failure.kind:
                program, failure = candidate, found
                break
        else:
            return program, failure
