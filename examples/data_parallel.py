"""Train a small network data-parallel. JAX only writes the program; comp runs it.

python examples/data_parallel.py                               four devices, as threads
mpiexec -n 2 python examples/data_parallel.py --channel mpi    a device per process; any divisor of 256 works
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AbstractMesh, PartitionSpec

import comp
from comp_hal.collectives.tiling import tilings
from comp_hal_mpi.job import world

BATCH, FEATURES, HIDDEN, STEPS, RATE = 256, 8, 32, 100, 0.1


def loss_of(weights, x, y):
    first, second = weights
    return jax.lax.pmean(jnp.mean((jnp.tanh(x @ first) @ second - y) ** 2), "data")


def step(weights, x, y):
    """Each device sees a part of the batch. Differentiating `pmean` adds the all_reduce of the gradients."""
    loss, gradients = jax.value_and_grad(loss_of)(weights, x, y)
    return loss, [weight - RATE * gradient for weight, gradient in zip(weights, gradients, strict=True)]


def export(devices, weights, x, y):
    whole, split = PartitionSpec(), PartitionSpec("data")
    mesh = AbstractMesh((devices,), ("data",))
    sharded = jax.shard_map(step, mesh=mesh, in_specs=(whole, split, split), out_specs=whole)
    return jax.jit(sharded).trace(weights, x, y).lower(lowering_platforms=("cpu",)).as_text()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--channel", choices=["threads", "mpi"], default="threads")
    channel = parser.parse_args().channel
    # First of all, so that a failure on any rank ends the job.
    rank = world().rank if channel == "mpi" else 0

    rng = np.random.default_rng(0)
    x = rng.standard_normal((BATCH, FEATURES), np.float32)
    y = np.sin(x[:, :1]) + 0.5 * x[:, 1:2]
    weights = [0.3 * rng.standard_normal(shape, np.float32) for shape in [(FEATURES, HIDDEN), (HIDDEN, 1)]]

    if channel == "mpi":
        # `main.local` takes and gives this rank's shards, so no rank needs to hold the whole batch.
        train = comp.compile(export(world().ranks, weights, x, y), channel="mpi")["main.local"]
        (*_, x_tiling, y_tiling), _ = tilings(train)
        x, y = x_tiling.shard(x, rank).copy(), y_tiling.shard(y, rank).copy()
    else:
        train = comp.compile(export(4, weights, x, y))["main"]

    for number in range(STEPS + 1):
        loss, *weights = train(*weights, x, y)
        if rank == 0 and number % 10 == 0:
            print(f"step {number:3}  loss {loss:.6f}")


if __name__ == "__main__":
    main()
