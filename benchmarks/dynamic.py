"""Programs of the race, exported with symbolic extents, beside their static exports at the same sizes.

python benchmarks/dynamic.py ../shared/race/workloads.py [NAME ...]
"""

import os
import runpy
import statistics
import sys
import time

import jax
import numpy as np
from jax import export

import comp

# The symbolic shape of each program's last arguments, and how many those are; the others are weights.
SYMBOLIC = {
    "minilm_encoder": ("batch, length", 1),
    "softmax_rows": ("batch, length", 1),
    "resnet18": ("batch, ...", 1),
    "attention_1024": ("batch, length, ...", 3),
    "convolution_gradient": ("batch, ...", 1),
}
SECONDS = 2.0


def convolution_gradient(rng):
    def loss(kernels, x):
        for kernel in kernels:
            x = jax.nn.relu(
                jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))
            )
        return (x * x).sum()

    kernels = [rng.standard_normal((3, 3, 32, 32), np.float32) / 16 for _ in range(2)]
    return lambda kernels, x: jax.numpy.stack(jax.grad(loss)(kernels, x)), (
        kernels,
        rng.standard_normal((16, 32, 32, 32), np.float32),
    )


def exports(function, arguments, shape, count):
    weights, data = arguments[:-count], arguments[-count:]
    symbolic = [jax.ShapeDtypeStruct(export.symbolic_shape(shape, like=data[0].shape), data[0].dtype)] * count
    exporter = export.export(jax.jit(function, keep_unused=True))
    return [exporter(*weights, *last).mlir_module() for last in (data, symbolic)]


def timed(call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def compare(texts, arguments):
    """Compile times and median run times. The two programs take turns, so that noise meets both."""
    compile_seconds, programs = zip(*(timed(comp.compile, text) for text in texts), strict=True)
    static, dynamic = mains = [program["main"] for program in programs]
    expected = static(*arguments)
    np.testing.assert_allclose(dynamic(*arguments), expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())
    rounds, deadline = [], time.perf_counter() + SECONDS
    while len(rounds) < 5 or time.perf_counter() < deadline:
        rounds.append([timed(main, *arguments)[0] for main in mains])
    return compile_seconds, [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def main(path, *names):
    os.environ["COMP_CACHE"] = "off"
    workloads = runpy.run_path(path)["WORKLOADS"] | {"convolution_gradient": convolution_gradient}
    comp.compile(export.export(jax.jit(jax.numpy.negative))(1.0).mlir_module())  # Imports are not compile time.
    print(f"{'':16} {'static':>10} {'symbolic':>10} {'ratio':>6}   compile: static, symbolic")
    for name in names or SYMBOLIC:
        function, arguments = workloads[name](np.random.default_rng(0))
        compiles, (static, dynamic) = compare(exports(function, arguments, *SYMBOLIC[name]), jax.tree.leaves(arguments))
        runs = f"{static * 1e3:8.2f}ms {dynamic * 1e3:8.2f}ms {dynamic / static:5.2f}x"
        print(f"{name:16} {runs}   {compiles[0]:.2f}s, {compiles[1]:.2f}s")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
