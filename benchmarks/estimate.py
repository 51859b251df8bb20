"""Holds the estimate of `comp bench --profile --cores N` against real runs, on each number of threads that there is.

python benchmarks/estimate.py FILE...
"""

import sys
from pathlib import Path
from timeit import repeat

import comp
from comp.files.arguments import RANDOM, read_arguments
from comp_hal_cpu.profile import profile
from comp_vm import threads

ROUNDS, ROUND_SECONDS = 3, 0.1


def compare(file: Path, cores: int) -> tuple[float, float]:
    """The best real time and the best estimate, in alternating rounds."""
    program = comp.compile(file)
    main = program["main"]
    arguments = read_arguments([RANDOM], main.parameters)
    calls = 3 + int(ROUND_SECONDS / min(repeat(lambda: main(*arguments), number=1, repeat=3)))
    real, estimated = [], []
    for _ in range(ROUNDS):
        with threads.resized(cores):
            real += repeat(lambda: main(*arguments), number=1, repeat=calls)
        estimated.append(profile(program, "main", arguments, calls, cores).seconds)
    return min(real), min(estimated)


if __name__ == "__main__":
    print(threads.measured_costs())
    for name in sys.argv[1:] or [str(Path(__file__).parents[1] / "examples/classifier.mlir")]:
        for cores in sorted({1, 2, threads.pool_size()}):
            real, estimated = compare(Path(name), cores)
            print(f"{name} on {cores}: {real * 1e3:.3f} ms, estimated at {estimated / real:.2f} times that")
