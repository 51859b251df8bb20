"""Times programs through an exported library, beside the same compiled program under Python.

    python benchmarks/exported.py FOLDER...    # each with model.mlir and inputs.npz, as the race makes them

The two take turns in one process. The library is called from a loop in C, and allocates its results.
"""

from __future__ import annotations

import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import comp
from comp.program import as_tuple
from comp_export import export
from comp_export.testing import Library, tensors

LOOP = """
typedef struct { void *data; const long *shape; } Tensor;
int repeat(int (*call)(const Tensor *, Tensor *), void (*give_back)(Tensor *), const Tensor *arguments, Tensor *results,
           int count, int times) {
    while (times--) {
        if (call(arguments, results)) return 1;
        for (int i = 0; i < count; i++) give_back(results + i);
    }
    return 0;
}
"""
TURNS, TURN_SECONDS = 15, 0.02


def contenders(folder: Path, scratch: Path, loop: ctypes.CDLL):
    """Two functions that each make so many calls, and facts about the library."""
    program = comp.compile(folder / "model.mlir")
    arguments = list(np.load(folder / "inputs.npz").values())
    start = time.perf_counter()
    path = export(program, scratch / f"lib{folder.name}.so").library
    facts = f"{path.stat().st_size / 1e3:8.0f} kB, exported in {time.perf_counter() - start:4.1f} s"
    library, main = Library(path, program), program["main"]
    pairs = zip(as_tuple(library["main"](*arguments)), as_tuple(main(*arguments)), strict=True)
    facts += ", same bits" if all(a.tobytes() == b.tobytes() for a, b in pairs) else ", other bits"
    given, results = tensors(arguments), tensors([None] * len(main.results))

    def in_python(times: int) -> None:
        for _ in range(times):
            main(*arguments)

    def in_c(times: int) -> None:
        assert not loop.repeat(library.functions["main"], library.free, given, results, len(results), times)

    return in_python, in_c, facts


def seconds(contender, times: int) -> float:
    time.sleep(0.001)  # The other's threads stop spinning.
    contender(1)
    start = time.perf_counter()
    contender(times)
    return (time.perf_counter() - start) / times


def compare(name: str, in_python, in_c, facts: str) -> float:
    times = max(1, int(TURN_SECONDS / seconds(in_python, 1)))
    turns = [(seconds(in_python, times), seconds(in_c, times)) for _ in range(TURNS)]
    ratio = statistics.median(c / python for python, c in turns)
    python, c = (statistics.median(each) * 1e3 for each in zip(*turns))
    print(f"{name:24} Python {python:9.4f} ms | library {c:9.4f} ms | {ratio:.3f} | {facts}", flush=True)
    return ratio


def load_loop(scratch: Path) -> ctypes.CDLL:
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", scratch / "loop.so"], input=LOOP.encode(), check=True
    )
    return ctypes.CDLL(str(scratch / "loop.so"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        loop = load_loop(Path(scratch))
        ratios = [compare(each.name, *contenders(each, Path(scratch), loop)) for each in map(Path, sys.argv[1:])]
    print(f"the library takes {statistics.geometric_mean(ratios):.3f} of Python's time, and {max(ratios):.3f} at worst")
