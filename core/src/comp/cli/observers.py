"""What the command line shows of the passes as they run."""

import sys
from collections.abc import Collection
from contextlib import redirect_stdout

from comp.cli.table import print_table
from comp.ir import Op
from comp.pipelines import Step
from comp.pipelines.manager import Observer


def print_after(names: Collection[str]) -> Observer:
    def observe(step: Step, module: Op, seconds: float) -> None:
        if "all" in names or step.name in names:
            print(f"// ----- after {step}\n{module}", file=sys.stderr)

    return observe


class Timing:
    def __init__(self) -> None:
        self.rows: list[tuple[str, float, int]] = []

    def __call__(self, step: Step, module: Op, seconds: float) -> None:
        self.rows.append((str(step), seconds, len(module.walk())))

    def report(self) -> None:
        total = sum(seconds for _, seconds, _ in self.rows)
        rows = [(name, f"{seconds * 1e3:.2f}", f"{seconds / total:.0%}", str(ops)) for name, seconds, ops in self.rows]
        with redirect_stdout(sys.stderr):
            print_table(
                [("pass", "ms", "share", "ops after"), *rows, ("total", f"{total * 1e3:.2f}", "", "")], (1, 2, 3)
            )
