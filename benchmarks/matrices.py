"""Generated factorisations and solves beside the calls of LAPACK that they replace, by size and batch.

    python benchmarks/matrices.py [ROUTINE ...] [--sizes 4 16 64] [--batches 1 3 64] [--dtype f] [--unlimited]

Each cell is LAPACK's time over that of the generated code, with the latter in microseconds for one matrix. A dash
means that the call is left to LAPACK; --unlimited lifts the limits, to see where they should be. It needs JAX.
"""

import argparse
import tempfile
import timeit
from pathlib import Path

import jax
import numpy as np
from jax import lax
from jax import numpy as jnp

import comp
from comp_stablehlo.to_linalg import matrices

ROUTINES = {
    "solve": lambda a: jnp.linalg.solve(a, a[..., :1]),
    "cholesky": jnp.linalg.cholesky,
    "trsv": lambda a: lax.linalg.triangular_solve(a, a[..., :1], left_side=True),
    "trsm": lambda a: lax.linalg.triangular_solve(a, a, left_side=True),
    "geqrf": lambda a: jnp.linalg.qr(a, "r"),
    "qr": lambda a: jnp.linalg.qr(a)[0],
    "eigvalsh": lambda a: jnp.linalg.eigvalsh(a)[..., None],
}
WITH_LAPACK = "pipelines: {with-lapack: {steps: [{pipeline: stablehlo-input, edits: [{drop: stablehlo-to-matrix}]}]}}"
ELEMENTS = 1 << 17  # in all the rounds of one call, which hide the cost of the call itself


def cell(routine, size, batch, dtype, pipelines):
    rounds = max(ELEMENTS // (batch * size * size), 2)
    a = np.random.default_rng(0).normal(size=(rounds, batch, size, size)).astype(dtype)
    a = (a @ a.mT + size * np.eye(size, dtype=dtype)).squeeze(1 if batch == 1 else ())
    source = jax.jit(lambda a: lax.map(ROUTINES[routine], a)).lower(a).as_text()
    programs = comp.compile(source), comp.compile(source, pipeline="with-lapack", pipelines=pipelines)
    if "lapack_" in programs[0].disassemble():
        return "-"
    ours, lapack = (min(timeit.repeat(lambda p=p: p["main"](a), number=1, repeat=7)) for p in programs)
    return f"{lapack / ours:.1f}x ({ours / rounds / batch * 1e6:.3g})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("routines", nargs="*", default=list(ROUTINES))
    parser.add_argument("--sizes", nargs="+", type=int, default=[3, 8, 32, 96])
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 64])
    parser.add_argument("--dtype", choices="fd", default="d")
    parser.add_argument("--unlimited", action="store_true")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    if options.unlimited:
        matrices.MOST_ELEMENTS.update(dict.fromkeys(matrices.MOST_ELEMENTS, (1 << 30,) * 3))
    with tempfile.TemporaryDirectory() as folder:
        (pipelines := Path(folder, "pipelines.yaml")).write_text(WITH_LAPACK)
        print(f"{'routine':10}{'batch':>6}", *(f"{size:>18}" for size in options.sizes))
        for routine in options.routines:
            for batch in options.batches:
                cells = (cell(routine, size, batch, options.dtype, pipelines) for size in options.sizes)
                print(f"{routine:10}{batch:6}", *(f"{each:>18}" for each in cells), flush=True)


if __name__ == "__main__":
    main()
