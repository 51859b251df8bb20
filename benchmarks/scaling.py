"""The cost per op of parsing and of each pass, at two sizes of program.

    python benchmarks/scaling.py [--target cpu] [--sizes 5000 50000] [--passes] [SHAPE ...]
    python benchmarks/scaling.py --parse model.mlir

Each compile runs in a process of its own, so that its peak memory is its own. A growth of 1.0 is linear: it is the
cost per op at the large size over that at the small one. The status is 1 if a step that matters grows past --limit.
"""

import argparse
import gc
import json
import os
import random
import resource
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from time import process_time

import comp
from comp.driver.job import Job
from comp.hooks import resolve
from comp.ir.collector import collector_paused
from comp.pipelines.manager import run_steps
from comp.registry import default_registry

TENSOR = "tensor<8x16xf32>"
UNARY = ("tanh", "abs", "negate")
BINARY = ("add", "subtract", "multiply", "maximum")
MATTERS, LEAST_SECONDS = 0.02, 0.05  # Steps under this share of the compile, or this short, are mostly noise.


def function(name: str, body: list[str], visibility: str = "") -> str:
    head = f"func.func {visibility} @{name}(%v0: {TENSOR}, %w: {TENSOR}) -> {TENSOR} {{"
    return "\n".join([head, *body, f"return {body[-1].split()[0]} : {TENSOR}", "}\n"])


def links(count: int) -> list[str]:
    ops = [f"{UNARY[i // 2 % 3]} %v{i}" if i % 2 else f"add %v{i}, %w" for i in range(count)]
    return [f"%v{i + 1} = stablehlo.{op} : {TENSOR}" for i, op in enumerate(ops)]


def chain(ops: int) -> str:
    return function("main", links(ops))


def ladder(ops: int) -> str:
    """Each value is used twice, so the paths through it double with each rung."""
    body = []
    for i in range(ops // 3):
        body += [
            f"%a{i} = stablehlo.abs %v{i} : {TENSOR}",
            f"%b{i} = stablehlo.multiply %v{i}, %w : {TENSOR}",
            f"%v{i + 1} = stablehlo.subtract %a{i}, %b{i} : {TENSOR}",
        ]
    return function("main", body)


def functions(ops: int) -> str:
    count = ops // 10
    calls = [f"%v{i + 1} = call @f{i}(%v{i}, %w) : ({TENSOR}, {TENSOR}) -> {TENSOR}" for i in range(count)]
    return function("main", calls) + "".join(function(f"f{i}", links(7), "private") for i in range(count))


def pieces(ops: int) -> str:
    """One concatenation, of a piece for every 50 ops: 100 and 1,000 at the usual sizes."""
    names, whole = [f"%p{i}" for i in range(ops // 50 + 1)], f"tensor<{8 * (ops // 50 + 1)}x16xf32>"
    return f"""func.func @main({", ".join(f"{name}: {TENSOR}" for name in names)}) -> {whole} {{
      %r = stablehlo.concatenate {", ".join(names)}, dim = 0 : ({", ".join([TENSOR] * len(names))}) -> {whole}
      return %r : {whole}
    }}"""


def adam(ops: int) -> str:
    """An optimiser's step: ten ops for each parameter, and thousands of arguments and results."""
    count, body = ops // 10, [f"%c = stablehlo.constant dense<0.1> : {TENSOR}"]
    steps = "dm subtract g m, sm multiply dm c, m1 add m sm, gg multiply g g, dv subtract gg v, sv multiply dv c"
    for i in range(count):
        for step in f"{steps}, v1 add v sv, r rsqrt v1, u multiply m1 r, p1 subtract p u".split(", "):
            result, op, *operands = step.split()
            values = ", ".join("%c" if name == "c" else f"%{name}_{i}" for name in operands)
            body.append(f"%{result}_{i} = stablehlo.{op} {values} : {TENSOR}")
    arguments = ", ".join(f"%{name}_{i}: {TENSOR}" for name in "pgmv" for i in range(count))
    results = ", ".join(f"%{name}1_{i}" for name in "pmv" for i in range(count))
    types = ", ".join([TENSOR] * 3 * count)
    return "\n".join([f"func.func @main({arguments}) -> ({types}) {{", *body, f"return {results} : {types}", "}\n"])


def irregular(ops: int) -> str:
    """Random ops on recent values, so that hardly two kernels are alike: arithmetic, movement, sums and products."""
    draw, body, values = random.Random(0), ["%zero = stablehlo.constant dense<0.0> : tensor<f32>"], ["%v0", "%w"]
    row, square = "tensor<8xf32>", "tensor<8x8xf32>"
    while len(body) < ops:
        x, y, new = values[-1], draw.choice(values[-12:]), f"%v{len(body)}"
        forms = {
            f"{new} = stablehlo.{draw.choice(UNARY)} {x} : {TENSOR}": 3,
            f"{new} = stablehlo.{draw.choice(BINARY)} {x}, {y} : {TENSOR}": 10,
            f"{new} = stablehlo.reverse {x}, dims = [{draw.randrange(2)}] : {TENSOR}": 1,
            f"{new} = stablehlo.pad {x}, %zero, low = [0, 1], high = [0, -1], interior = [0, 0] "
            f": ({TENSOR}, tensor<f32>) -> {TENSOR}": 0.5,
            f"{new}_ = stablehlo.reduce({y} init: %zero) applies stablehlo.add across dimensions = [1] "
            f": ({TENSOR}, tensor<f32>) -> {row}\n"
            f"{new}__ = stablehlo.broadcast_in_dim {new}_, dims = [0] : ({row}) -> {TENSOR}\n"
            f"{new} = stablehlo.add {x}, {new}__ : {TENSOR}": 0.5,
            f"{new}_ = stablehlo.dot_general {x}, {y}, contracting_dims = [1] x [1] "
            f": ({TENSOR}, {TENSOR}) -> {square}\n"
            f"{new} = stablehlo.dot_general {new}_, {x}, contracting_dims = [1] x [0] "
            f": ({square}, {TENSOR}) -> {TENSOR}": 0.3,
        }
        body += draw.choices(list(forms), list(forms.values()))[0].splitlines()
        values.append(new)
    return function("main", body)


SHAPES: dict[str, Callable[[int], str]] = {
    shape.__name__: shape for shape in (chain, ladder, functions, pieces, adam, irregular)
}


def measure(shape: str, ops: int, target: str) -> dict[str, float]:
    """Seconds of CPU time by step, and the bytes by which the compile raised the peak memory."""
    comp.compile(comp.parse(SHAPES[shape](30)), target)  # Imports the passes: a module is never cached.
    import_module("comp_hal_cpu.library.concatenation")  # Only large ones use it, and its import is no growth.
    text = SHAPES[shape](ops)
    seconds: Counter[str] = Counter()
    before, clock = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, process_time()

    def lap(name: str) -> None:
        nonlocal clock
        seconds[name] += process_time() - clock  # type: ignore[assignment]
        clock = process_time()

    with collector_paused():
        module = comp.parse(text)
        lap("(parse and verify)")
        context = comp.Context(default_registry(), comp.Settings(target=target))
        route = Job(context).route(module)
        run_steps(module, route.steps, context, observers=[lambda step, *_: lap(step.name)])
        resolve(route.target.build)(module, context)
        lap("(build)")
    gc.collect(0)
    lap("(collect garbage)")
    return {**seconds, "bytes": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024}


def report(shape: str, options: argparse.Namespace) -> bool:
    command = [sys.executable, __file__, shape, "--target", options.target, "--measure"]
    alone = os.environ | {"COMP_THREADS": "1"}  # Or LLVM's time would count for whichever pass runs beside it.
    small, large = (json.loads(subprocess.check_output([*command, str(size)], env=alone)) for size in options.sizes)
    memory = [run.pop("bytes") / 1e6 for run in (small, large)]
    for run in (small, large):
        run["total"] = sum(run.values())
    print(f"\n{shape}: {small['total']:.2f} s, {memory[0]:.0f} MB; then {large['total']:.2f} s, {memory[1]:.0f} MB")
    print(f"{'us per op':36}{options.sizes[0]:>10,}{options.sizes[1]:>10,}    growth")
    linear = True
    for name in large:
        costs = [run[name] / size * 1e6 for run, size in zip((small, large), options.sizes, strict=True)]
        matters, growth = large[name] > MATTERS * large["total"], costs[1] / max(costs[0], 1e-9)
        linear &= not matters or growth <= options.limit
        if matters or options.passes:
            print(f"{name:36}{costs[0]:10.1f}{costs[1]:10.1f}{growth:10.2f}")
    return linear


def report_parse(path: Path) -> None:
    text, times = path.read_text(), []
    for _ in range(10):
        start = process_time()
        module = comp.parse(text)
        times.append(process_time() - start)
    ops = len(module.walk())
    print(f"{path}: {ops:,} ops, parsed and verified at {min(times) / ops * 1e6:.1f} us each (best of 10)")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--sizes", nargs=2, type=int, default=[5000, 50000])
    parser.add_argument("--limit", type=float, default=2.0)
    parser.add_argument("--passes", action="store_true", help="list every pass, however cheap")
    parser.add_argument("--parse", type=Path, help="only time the parsing of this file")
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.parse:
        report_parse(options.parse)
    elif options.measure:
        print(json.dumps(measure(options.shapes[0], options.measure, options.target)))
    elif [shape for shape in options.shapes if not report(shape, options)]:
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
