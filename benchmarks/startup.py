"""How long `comp` takes to answer, beside `xdsl-opt` on an empty module.

pip install xdsl
python benchmarks/startup.py [path of xdsl-opt]
"""

import subprocess
import sys
from time import perf_counter

ROUNDS = 15


def seconds(command: list[str]) -> float:
    start = perf_counter()
    subprocess.run(command, input=b"builtin.module {}", stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - start


def main() -> None:
    commands = [sys.argv[1:2] or ["xdsl-opt"], ["comp", "--help"], ["comp", "plugins"], [sys.executable, "-c", ""]]
    rounds = [[seconds(command) for command in commands] for _ in range(ROUNDS)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, time in zip(("xdsl-opt", "comp --help", "comp plugins", "Python alone"), best, strict=True):
        print(f"{name:14}{time * 1e3:6.0f} ms {time / best[0]:5.2f}")


if __name__ == "__main__":
    main()
