"""One all_reduce of 64 MB through comp, beside mpi4py's own into a buffer that it reuses.

mpiexec -n 2 python benchmarks/all_reduce.py
"""

import statistics
import time

import numpy as np
from mpi4py import MPI

import comp

ELEMENTS, ROUNDS = 16 * 2**20, 15


def source(ranks):
    shard, whole = f"tensor<{ELEMENTS}xf32>", f"tensor<{ranks * ELEMENTS}xf32>"
    return f"""
    sdy.mesh @mesh = <["x"={ranks}]>
    func.func @main(%x: {whole}) -> {shard} {{
      %y = sdy.manual_computation(%x) in_shardings=[<@mesh, [{{"x"}}]>] out_shardings=[<@mesh, [{{}}]>]
          manual_axes={{"x"}} (%part: {shard}) {{
        %sum = "stablehlo.all_reduce"(%part) <{{
          channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids,
          replica_groups = dense<[{list(range(ranks))}]> : tensor<1x{ranks}xi64>}}> ({{
        ^bb0(%a: tensor<f32>, %b: tensor<f32>):
          %c = stablehlo.add %a, %b : tensor<f32>
          stablehlo.return %c : tensor<f32>
        }}) : ({shard}) -> {shard}
        sdy.return %sum : {shard}
      }} : ({whole}) -> {shard}
      return %y : {shard}
    }}"""


def main():
    world = MPI.COMM_WORLD
    part = np.random.default_rng(world.rank).standard_normal(ELEMENTS, np.float32)
    total = np.empty_like(part)
    local = comp.compile(source(world.size), channel="mpi")["main.local"]
    calls = {"mpi4py": lambda: world.Allreduce(part, total), "comp": lambda: local(part)}

    calls["mpi4py"]()
    np.testing.assert_array_equal(local(part), total)
    seconds = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            world.Barrier()
            start = time.perf_counter()
            call()
            seconds[name].append(world.allreduce(time.perf_counter() - start, MPI.MAX))
    if world.rank == 0:
        direct, ours = (statistics.median(seconds[name]) for name in calls)
        print(f"{world.size} ranks: mpi4py {direct * 1e3:.1f} ms, comp {ours * 1e3:.1f} ms, ratio {ours / direct:.2f}")


if __name__ == "__main__":
    main()
