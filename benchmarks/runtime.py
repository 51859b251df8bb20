"""The runtime's own costs: a call, a load, memory over time, and a tensor above 4 GiB.

python benchmarks/runtime.py [call] [load] [calls] [compiles] [huge]
"""

import os
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import comp

os.environ["COMP_CACHE"] = "off"

WIDTH = 32
ROW, SQUARE = f"tensor<1x{WIDTH}xf32>", f"tensor<{WIDTH}x{WIDTH}xf32>"


def network(layers):
    """A tiny network of `2 * layers + 1` arguments, and values for them."""
    parameters, lines = [f"%x0: {ROW}"], []
    for i in range(layers):
        parameters += [f"%w{i}: {SQUARE}", f"%b{i}: {ROW}"]
        lines += [
            f"%p{i} = stablehlo.dot %x{i}, %w{i} : ({ROW}, {SQUARE}) -> {ROW}",
            f"%s{i} = stablehlo.add %p{i}, %b{i} : {ROW}",
            f"%x{i + 1} = stablehlo.tanh %s{i} : {ROW}",
        ]
    text = "\n".join([f"func.func @main({', '.join(parameters)}) -> {ROW} {{", *lines, f"return %x{layers} : {ROW} }}"])
    shapes = [(1, WIDTH), *[(WIDTH, WIDTH), (1, WIDTH)] * layers]
    return text, [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]


def best(work, number=1):
    return min(timeit.repeat(work, number=number, repeat=7)) / number


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def growth(work, rounds):
    for _ in range(rounds // 10):
        work()
    before = resident_megabytes()
    for _ in range(rounds):
        work()
    return f"{resident_megabytes() - before:+.1f} MB resident over {rounds:,}"


def call():
    text, arguments = network(3)
    main = comp.compile(text)["main"]
    return f"{best(lambda: main(*arguments), 10_000) * 1e6:.2f} µs for seven arrays and three layers"


def load():
    text, _ = network(3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.comp")
        comp.compile(text).save(path)
        loading, compiling = best(lambda: comp.load(path)), best(lambda: comp.compile(text))
    return f"{loading * 1e3:.2f} ms, {loading / compiling:.3f} of the compile"


def calls():
    text, arguments = network(3)
    main = comp.compile(text)["main"]
    return growth(lambda: main(*arguments), 100_000)


def compiles():
    text, arguments = network(1)
    return growth(lambda: comp.compile(text)["main"](*arguments), 1000)


def huge():
    size = 2**32 + 4099
    text = f"""func.func @main(%x: tensor<{size}xi8>) -> tensor<{size}xi8> {{
      %0 = stablehlo.not %x : tensor<{size}xi8>
      return %0 : tensor<{size}xi8>
    }}"""
    x, places = np.zeros(size, np.int8), [0, 2**31 + 1, 2**32 + 1, size - 1]
    x[places] = [1, 2, 3, 4]
    main, start = comp.compile(text)["main"], time.perf_counter()
    result = main(x)
    seconds = time.perf_counter() - start
    assert result[places].tolist() == [-2, -3, -4, -5] and result.max() == -1
    return f"{size:,} elements right, in {seconds:.1f} s"


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (call, load, calls, compiles, huge)}
    for name in sys.argv[1:] or measures:
        print(f"{name:9}{measures[name]()}", flush=True)
