"""Runs folders of cases through exported libraries, judged as `cases/run.py` judges them.

python .ci/exported_cases.py ../shared/cases/run.py ../shared/cases/exports/*
"""

import runpy
import sys
import tempfile
from itertools import count
from pathlib import Path

import comp
from comp_export import export
from comp_export.testing import Library

judge = runpy.run_path(sys.argv[1])["judge"]
cases, numbers = [Path(case) for case in sys.argv[2:]], count()
right = refused = 0

with tempfile.TemporaryDirectory() as folder:

    def load(path, target):
        program = comp.compile(path)
        return Library(export(program, Path(folder, f"libcase{next(numbers)}.so")).library, program)["main"]

    judge.__globals__["load_comp"] = load
    for case in cases:
        try:
            verdict = judge("cpu", case)
        except comp.Error as error:
            verdict = error.message
        right += verdict == "right"
        refused += "needs a channel" in verdict
        if verdict != "right":
            print(f"{case.name}: {verdict}", flush=True)

print(f"{right} of {len(cases) - refused} right through exported libraries; {refused} need a channel")
sys.exit(not right or right + refused < len(cases))
