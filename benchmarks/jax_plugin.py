"""Unchanged JAX on comp, beside the same on XLA.

pip install ".[jax]" flax optax diffrax numpyro
python benchmarks/jax_plugin.py [calls] [eager] [flax_training] [stiff_ode] [nuts_regression] [--rounds 3]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

EXAMPLES = Path(__file__).parents[1] / "examples/jax"
PLATFORMS = ("comp", "cpu")
# How far a script's printed numbers may be from XLA's. Rounding parts two Markov chains, so only their means agree.
TOLERANCES = {"flax_training": 2e-3, "stiff_ode": 1e-6, "nuts_regression": 3e-2}


def run(platform: str, *arguments: object, **variables: str) -> tuple[float, str]:
    environment = os.environ | {"JAX_PLATFORMS": platform, "COMP_CACHE": "off"} | variables
    start = perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return perf_counter() - start, done.stdout


def whole_script(name: str) -> dict[str, dict[str, float]]:
    """Warm, each has its own cache, and XLA's is told to keep even the quickest programs."""
    seconds, printed = {}, []
    for platform in PLATFORMS:
        with tempfile.TemporaryDirectory() as folder:
            xla = {"JAX_COMPILATION_CACHE_DIR": folder, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
            cache = {"COMP_CACHE": folder} if platform == "comp" else xla
            runs = {
                f"{name}, {state} (s)": run(platform, EXAMPLES / f"{name}.py", **cache) for state in ("cold", "warm")
            }
        seconds[platform] = {measure: time for measure, (time, _) in runs.items()}
        printed += [text for _, text in runs.values()]
    numbers = [[float(word) for word in re.findall(r"-?\d+\.\d+(?:e.\d+)?", text)] for text in printed]
    for found in numbers:
        if not found or any(abs(a - b) > TOLERANCES[name] for a, b in zip(found, numbers[-1], strict=True)):
            sys.exit(f"{name} gives other results than XLA:\n" + "\n".join(printed))
    return seconds


def calls() -> dict[str, dict[str, float]]:
    """All take turns in one process, which has both backends."""
    import jax
    import numpy as np

    import comp_jax

    def microseconds(function, argument, repeats):
        start = perf_counter()
        for _ in range(repeats):
            result = function(argument)
        jax.block_until_ready(result)
        return (perf_counter() - start) / repeats * 1e6

    cases = {}
    for name, jit, platform in (("comp", jax.jit, "comp"), ("cpu", jax.jit, "cpu"), ("guest", comp_jax.jit, "cpu")):
        arrays = jax.device_put([np.full(4, i, np.float32) for i in range(100)], jax.devices(platform)[0])
        cases[name, "1 array"] = jit(lambda x: x + 1), arrays[0], 500
        cases[name, "100 arrays"] = jit(lambda xs: [x + 1 for x in xs]), arrays, 25
    rounds = [{key: microseconds(*case) for key, case in cases.items()} for _ in range(31)]
    median = {key: statistics.median(each[key] for each in rounds) for key in cases}
    rows = {"a call": "comp", "comp_jax.jit": "guest"}
    return {
        platform: {
            f"{row}, {size} (µs)": median[ours if platform == "comp" else "cpu", size]
            for row, ours in rows.items()
            for size in ("1 array", "100 arrays")
        }
        for platform in PLATFORMS
    }


def eager() -> dict[str, float]:
    import jax
    import jax.numpy as jnp
    import numpy as np

    def milliseconds(function, *arguments):
        start = perf_counter()
        function(*arguments).block_until_ready()
        return (perf_counter() - start) * 1e3

    first = milliseconds(jnp.add, np.ones(3), 1)  # It also starts the backend.
    functions = [
        *(jnp.exp, jnp.square, jnp.transpose, jnp.ravel, jnp.sum, jnp.argmax, jnp.zeros_like),
        *(lambda x: x + x, lambda x: x > 0, lambda x: x.astype(int), lambda x: jnp.dot(x, x), lambda x: x[1:]),
    ]
    matrices = [jax.device_put(np.ones((size, size), np.float32)) for size in (2, 4, 8, 16, 32, 64)]
    times = [milliseconds(f, x) for x in matrices for f in functions]
    return {"a process's first op (ms)": first, "a new op (ms)": statistics.mean(times)}


INSIDE = {"calls": calls, "eager": eager}


def measure(name: str) -> dict[str, dict[str, float]]:
    if name == "calls":
        return json.loads(run(",".join(PLATFORMS), __file__, "--inside", name)[1])
    if name not in INSIDE:
        return whole_script(name)
    return {platform: json.loads(run(platform, __file__, "--inside", name)[1]) for platform in PLATFORMS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=[*INSIDE, *TOLERANCES])
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the least of so many")
    parser.add_argument("--inside", choices=INSIDE, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(INSIDE[options.inside]()))
        return
    print(f"{'JAX_PLATFORMS':32}{'comp':>9}{'cpu':>9}{'ratio':>9}")
    for name in options.names:
        rounds = [measure(name) for _ in range(options.rounds)]
        for label in rounds[0]["comp"]:
            ours, theirs = (min(each[platform][label] for each in rounds) for platform in PLATFORMS)
            print(f"{label:32}{ours:9.2f}{theirs:9.2f}{ours / theirs:9.2f}", flush=True)


if __name__ == "__main__":
    main()
