"""Writes docs/reference/targets.md, by running every op of the registry in every element type on each target."""

import os
from pathlib import Path

from .trial import ELEMENTS, OPS, TARGETS, outcomes, sample

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "targets.md"
INTRODUCTION = """# Ops by target

`python -m tests.ops` writes this page. It takes each op of the registry, runs a sample of it in every element type
that the verifier allows, and compares the targets. "Yes" means that all of those ran and agreed. Collectives run on
one device here. Quantized types reach the targets as their storage types, and have no column.

Integers are `i2` to `i64`, signed and unsigned. Floats are the `f4`, `f6` and `f8` kinds, `bf16`, `f16`, `f32` and
`f64`.

"""
KINDS = {
    "bool": ["i1"],
    "signed": [element for element in ELEMENTS if element[0] == "i" and element != "i1"],
    "unsigned": [element for element in ELEMENTS if element[0] == "u"],
    "float": [element for element in ELEMENTS if element[0] in "fb"],
    "complex": [element for element in ELEMENTS if element[0] == "c"],
}


def described(elements):
    words = []
    for kind, members in KINDS.items():
        present = [member for member in members if member in elements]
        words += [kind] if present == members else present
    return "all" if words == list(KINDS) else ", ".join(words)


def cell(problems):
    failing = {element: problem.partition(":")[0] for element, problem in problems.items() if problem}
    if not failing:
        return "yes"
    reasons = " or ".join(sorted(set(failing.values())))
    return reasons if len(failing) == len(problems) else f"yes, but {reasons} for {described(failing)}"


def row(name):
    found = {element: outcomes(module) for element in ELEMENTS if (module := sample(name, element))}
    cells = [cell({element: problems[target] for element, problems in found.items()}) for target in TARGETS]
    return [f"`{name}`", described(found), *cells]


if __name__ == "__main__":
    os.environ["COMP_CACHE"] = "off"
    header = ["Op", "Element types", *(f"`{target}`" for target in TARGETS)]
    rows = [header, ["---"] * len(header), *map(row, sorted(OPS, key=lambda name: (name[0] != "s", name)))]
    PAGE.write_text(INTRODUCTION + "".join(f"| {' | '.join(cells)} |\n" for cells in rows), encoding="utf-8")
