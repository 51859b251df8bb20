"""f32 matrix products beside NumPy's BLAS and the measured FMA peak: python benchmarks/matmul.py

Each library runs in a process of its own, in turns, because idle BLAS threads spin. A figure is the best median of
the rounds. If OPENBLAS_CORETYPE is set, unset it: it holds OpenBLAS to older kernels.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

SHAPES = [  # m, k, n
    *[(size, size, size) for size in (128, 256, 512, 1024, 2048)],
    *[(1, 4096, 4096), (8, 2048, 2048), (64, 2048, 2048), (4096, 64, 64), (4096, 512, 32), (64, 16384, 64)],
    *[(127, 127, 127), (257, 513, 129), (509, 761, 383), (1000, 1000, 1000), (1023, 1025, 1021)],
]
ROUNDS, SECONDS = 3, 0.15


def compiled(m: int, k: int, n: int) -> Any:
    import comp

    a, b, c = (f"tensor<{rows}x{columns}xf32>" for rows, columns in ((m, k), (k, n), (m, n)))
    return comp.compile(f"""func.func @main(%a: {a}, %b: {b}) -> {c} {{
      %c = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : ({a}, {b}) -> {c}
      return %c : {c}
    }}""")


def median_seconds(call: Callable[[], Any]) -> float:
    times, deadline = [], time.perf_counter() + SECONDS
    while len(times) < 5 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(library: str) -> list[float]:
    """GFLOP/s for each shape; comp adds the machine's peak."""
    rng, rates = np.random.default_rng(0), []
    for m, k, n in SHAPES:
        a, b = rng.standard_normal((m, k), np.float32), rng.standard_normal((k, n), np.float32)
        multiply = compiled(m, k, n)["main"] if library == "comp" else np.matmul
        rates.append(2e-9 * m * k * n / median_seconds(partial(multiply, a, b)))
        probe = rng.standard_normal(n)
        np.testing.assert_allclose(
            np.einsum("ij,j", multiply(a, b), probe),
            np.einsum("ij,j", a, np.einsum("ij,j", b, probe)),
            atol=1e-5 * (k * n) ** 0.5 * 10,
        )
    if library == "comp":
        from comp_hal_cpu.profile import profile

        rates.append(1e-9 * profile(compiled(1, 1, 1), "main", [np.ones((1, 1), np.float32)] * 2, 1).flops_per_second)
    return rates


def main() -> None:
    if len(sys.argv) > 1:
        print(json.dumps(measure(sys.argv[1])))
        return
    rounds = [
        [json.loads(subprocess.check_output([sys.executable, __file__, library])) for library in ("comp", "numpy")]
        for _ in range(ROUNDS)
    ]
    (*ours, peak), theirs = (np.max(rates, axis=0) for rates in zip(*rounds, strict=True))
    print(f"FMA peak {peak:.0f} GFLOP/s\n{'m x k x n':>20} {'comp':>6} {'NumPy':>6} {'ratio':>6} {'of peak':>8}")
    for shape, own, other in zip(SHAPES, ours, theirs, strict=True):
        print(f"{' x '.join(map(str, shape)):>20} {own:6.0f} {other:6.0f} {own / other:6.2f} {own / peak:8.0%}")
    print(f"geometric mean of the ratios: {statistics.geometric_mean(np.divide(ours, theirs)):.2f}")


if __name__ == "__main__":
    main()
