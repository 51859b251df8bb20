"""Generates programs from a range of seeds, and compares a target with `vmla` on each.

Each distinct failure is shrunk and written to a folder, as a program and its arguments.
Programs run in a worker process, so that a crash or a hang is a failure like any other.
"""

import argparse
import os
import re
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from .generate import generate
from .oracle import Failure, Options, judge
from .shrink import shrink

SECONDS_PER_PROGRAM = 120
SHRUNK_PER_ERROR = 2


def judge_in_time(program, options):
    signal.alarm(SECONDS_PER_PROGRAM)
    try:
        return judge(program, options)
    finally:
        signal.alarm(0)


class Worker:
    def __init__(self):
        self.pool = None

    def judge(self, program, options):
        self.pool = self.pool or ProcessPoolExecutor(1, get_context("fork"))
        try:
            return self.pool.submit(judge_in_time, program, options).result()
        except BrokenProcessPool:
            self.close()
            return Failure("the process crashes or hangs")

    def close(self):
        if self.pool:
            self.pool.shutdown()
        self.pool = None


def write(folder, seed, program, failure, options):
    folder.mkdir(parents=True, exist_ok=True)
    notes = [failure.kind, *failure.detail.splitlines(), f"seed {seed}, {options}"]
    (folder / f"seed{seed}.mlir").write_text("".join(f"// {note[:300]}\n" for note in notes) + str(program))
    # NumPy's files know no ml_dtypes, so those go as raw bytes.
    arrays = [a if a.dtype.isbuiltin == 1 else a.view(f"V{a.itemsize}") for a in program.inputs]
    np.savez(folder / f"seed{seed}.npz", **{f"in{i}": array for i, array in enumerate(arrays)})


def parse_arguments():
    parser = argparse.ArgumentParser("python -m tests.differential", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seeds", type=int, nargs="+", help="these seeds instead of a range")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--target", default="cpu")
    parser.add_argument(
        "--cpu", nargs="+", default=["host"], help="CPUs to take turns with; this one must have their features"
    )
    parser.add_argument("--guard-pages", action="store_true", help="put an unreadable page next to every buffer")
    parser.add_argument("--low-thresholds", action="store_true", help="give small programs the paths of big ones")
    parser.add_argument("--failures", type=Path, default=Path("build/differential"), help="where failures go")
    return parser.parse_args()


def main():
    given = parse_arguments()
    os.environ["COMP_CACHE"] = "off"
    worker, kinds, distinct, ran = Worker(), Counter(), set(), 0
    deadline = time.monotonic() + given.seconds
    for seed in given.seeds or range(given.first, given.first + given.count):
        if time.monotonic() > deadline:
            break
        cpu = given.cpu[seed % len(given.cpu)]
        thresholds = 1 + seed // 10 % 2 if given.low_thresholds else 0
        options = Options(given.target, None if cpu == "host" else cpu, given.guard_pages, seed % 7 == 0, thresholds)
        program, ran = generate(seed), ran + 1
        if not (failure := worker.judge(program, options)):
            continue
        kinds[failure.kind] += 1
        vague = failure.kind.endswith(("wrong", "hangs"))
        if vague or kinds[failure.kind] <= SHRUNK_PER_ERROR:
            program, failure = shrink(program, failure, partial(worker.judge, options=options))
            ops = " ".join([*re.findall(r'"\w+\.(\w+)"', str(program)), *(v.element for v in program.results)])
            if (failure.kind, ops) not in distinct:
                distinct.add((failure.kind, ops))
                write(given.failures, seed, program, failure, options)
                print(f"seed {seed}: {failure.kind}: {ops[:200]}", flush=True)
    worker.close()
    for kind, count in kinds.most_common():
        print(f"{count:6} {kind}")
    print(f"{ran - kinds.total()} of {ran} programs agree")
    return bool(kinds)


if __name__ == "__main__":
    sys.exit(main())
