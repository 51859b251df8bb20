"""Ranks that disagree end the job, and slow ones do not. Run as a script, this file is one rank of three."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("mpi4py")

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
pytestmark = pytest.mark.skipif(not MPIEXEC, reason="needs MPI")


def other_shapes(channel, cancellation):
    channel.all_gather((0, 1, 2), np.zeros(2 + (channel.rank == 1)))


def one_skips(channel, cancellation):
    if channel.rank != 1:
        channel.all_gather((0, 1, 2), np.zeros(2))


def one_finalizes(channel, cancellation):
    from mpi4py import MPI

    if channel.rank == 1:
        MPI.Finalize()


def cycle(channel, cancellation):
    channel.all_gather((channel.rank, (channel.rank + 1) % 3), np.zeros(2))


def slow_chain(channel, cancellation):
    """Rank 2 waits for 1, which waits for 0, long enough for both to send probes."""
    time.sleep(0.6 * (channel.rank == 0))
    for group in ((0, 1), (1, 2)):
        if channel.rank in group:
            assert tuple(channel.all_gather(group, np.array(channel.rank))) == group


def job(work):
    command = [MPIEXEC, "-n", "3", sys.executable, __file__, work.__name__]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (other_shapes, "an all_gather of float64[3]"),
        (one_skips, "the end of a sharded call"),
        (one_finalizes, "its exit"),
        (cycle, "3 ranks wait for each other"),
    ],
)
def test_ranks_that_disagree_end_the_job(work, message):
    done = job(work)
    assert done.returncode != 0 and done.stderr.count(message) == done.stderr.count("error:") == 1, done.stderr


def test_a_slow_rank_is_waited_for():
    done = job(slow_chain)
    assert (done.returncode, done.stderr) == (0, "")


if __name__ == "__main__":
    from comp_hal_mpi.job import world

    world().run(3, globals()[sys.argv[1]])
