"""Times JAX's dense linear algebra on comp and on XLA, in turns: python benchmarks/lapack.py [NAME ...]"""

import statistics
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import comp

jax.config.update("jax_enable_x64", True)

FUNCTIONS = {
    "cholesky": lambda a: lax.linalg.cholesky(a, symmetrize_input=False),
    "lu": lambda a: lax.linalg.lu(a)[0],
    "solve_vector": lambda a: lax.linalg.triangular_solve(a, a[..., :1], left_side=True, lower=True),
    "solve_left": lambda a: lax.linalg.triangular_solve(a, a, left_side=True, lower=True, transpose_a=True),
    "solve_right": lambda a: lax.linalg.triangular_solve(a, a, left_side=False, lower=True),
    "qr": jnp.linalg.qr,
    "eigh": jnp.linalg.eigh,
    "svd": jnp.linalg.svd,
}
SHAPES = [(64, 48, 48), (100, 100), (256, 256), (600, 600), (1500, 1500)]
ITERATIVE = ("eigh", "svd")
SETTLE_SECONDS = 0.15  # for the other system's threads to stop spinning


def seconds(call):
    time.sleep(SETTLE_SECONDS)
    times, deadline = [], time.perf_counter() + 0.15
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def compare(name, shape):
    a = np.random.default_rng(0).normal(size=shape)
    a = a @ a.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1])
    theirs, placed = jax.jit(FUNCTIONS[name]), jax.device_put(a)
    ours = comp.compile(theirs.lower(a).as_text())["main"]
    xla, own = seconds(lambda: jax.block_until_ready(theirs(placed))), seconds(lambda: ours(a))
    size = "x".join(map(str, shape))
    print(f"{name:14}{size:>10}  comp {own * 1e3:8.3f} ms  xla {xla * 1e3:8.3f} ms  {xla / own:5.2f}x", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or FUNCTIONS:
        for shape in SHAPES[: -1 if name in ITERATIVE else None]:
            compare(name, shape)
