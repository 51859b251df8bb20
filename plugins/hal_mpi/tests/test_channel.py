"""Each collective gives on real MPI what it gives on threads. Run as a script, this file is one rank."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from comp_hal.collectives.channel import Reduction
from comp_hal.collectives.threads import Threads

pytest.importorskip("mpi4py")

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
GROUPS = ((2, 0), (1,))
REDUCTIONS = [
    ("sum", np.add, (np.float32, np.int8, np.complex64, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2)),
    ("product", np.multiply, (np.uint64, np.float64)),
    ("max", np.maximum, (np.int32, np.uint8, np.float32, np.float16, ml_dtypes.bfloat16)),
    ("min", np.minimum, (np.int64, np.float64)),
    ("xor", np.bitwise_xor, (np.bool_, np.uint16)),
    ("or", np.bitwise_or, (np.bool_,)),
    (None, np.subtract, (np.int32,)),
]
INTEGERS = [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)]
ON_INTEGERS = {"sum": np.add, "product": np.multiply, "max": np.maximum, "min": np.minimum}


def everything(channel, cancellation):
    rng, results = np.random.default_rng(channel.rank), []
    for group in ((0, 1, 2), next(group for group in GROUPS if channel.rank in group)):
        root = len(group) - 1
        for kind, combine, dtypes in REDUCTIONS:
            reduction = Reduction(lambda a, b, combine=combine: np.asarray(combine(a, b)), kind)
            for dtype in dtypes:
                parts = rng.integers(-2, 3, (len(group), 5)).astype(dtype)
                if kind in ("max", "min") and np.dtype(dtype).kind == "f":
                    parts[0, channel.rank] = np.nan * (-1) ** channel.rank
                results += [
                    channel.all_reduce(group, parts, reduction),
                    channel.all_reduce(group, parts[0, 0, ...], reduction),
                    channel.reduce(group, parts, reduction, root),
                    channel.reduce_scatter(group, parts, reduction),
                    channel.all_gather(group, parts),
                    channel.all_gather(group, parts[:0]),
                    channel.all_to_all(group, parts),
                    channel.broadcast(group, parts, root),
                ]
        for dtype, (kind, combine) in itertools.product(INTEGERS, ON_INTEGERS.items()):  # long enough for vectors
            parts = np.frombuffer(rng.bytes(len(group) * 1024), dtype).reshape(len(group), -1)
            reduction = Reduction(combine, kind)
            results += [
                channel.all_reduce(group, parts, reduction),
                channel.reduce(group, parts, reduction, root),
                channel.reduce_scatter(group, parts, reduction),
            ]
    mine = np.arange(9) + channel.rank
    return [*results, channel.permute([(0, 1), (2, 2)], mine), channel.permute([(0, 1), (1, 2), (2, 0)], mine)]


@pytest.mark.skipif(not MPIEXEC, reason="needs MPI")
def test_mpi_agrees_with_threads():
    done = subprocess.run([MPIEXEC, "-n", "3", sys.executable, __file__], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.count("agrees")) == (0, 3), done.stderr


if __name__ == "__main__":
    from comp_hal_mpi import channel
    from comp_hal_mpi.job import world

    on_threads = Threads().run(3, everything)[world().rank]
    (whole,) = world().run(3, everything)
    channel._MOST_BYTES = 28
    (in_pieces,) = world().run(3, everything)
    for got, wanted in zip(whole + in_pieces, 2 * on_threads, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
    print("agrees")
