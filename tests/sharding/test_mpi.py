"""Jobs under a real mpiexec."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import comp

pytest.importorskip("mpi4py")

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
EXAMPLE = Path(__file__).parents[2] / "examples" / "data_parallel.py"
pytestmark = pytest.mark.skipif(not MPIEXEC, reason="needs MPI")


def python(ranks, *arguments):
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks else []
    return subprocess.run([*launcher, sys.executable, *arguments], capture_output=True, text=True, timeout=180)


@pytest.fixture
def comp_run(tmp_path):
    def run(ranks, text, literal="4xf32=1 2 3 4"):
        comp.compile(text).save(tmp_path / "model.comp")  # once, and not on each rank
        return python(ranks, "-m", "comp", "run", tmp_path / "model.comp", "--channel", "mpi", "--input", literal)

    return run


def expect_one_message(done, message):
    assert done.returncode != 0 and done.stderr.count(message) == 1, done.stdout + done.stderr
    assert done.stderr.count("ends the job") == 1


def test_the_result_is_shown_once(comp_run, pair_sum):
    done = comp_run(2, pair_sum)
    assert (done.returncode, done.stdout.count("4.0 6.0 4.0 6.0")) == (0, 1), done.stdout + done.stderr


def test_a_wrong_number_of_ranks(comp_run, pair_sum):
    expect_one_message(comp_run(3, pair_sum), "the program is for 2 devices, but the job has 3 ranks")


def test_a_rank_that_fails_while_another_waits(comp_run, fails_on_device_1):
    expect_one_message(comp_run(2, fails_on_device_1), "error: device 1 gives up")


@pytest.mark.parametrize(("ending", "message"), [("1 / 0", "ZeroDivisionError"), ("raise SystemExit", "its exit")])
def test_a_rank_that_stops_between_calls(pair_sum, ending, message, tmp_path):
    comp.compile(pair_sum, "vmla").save(tmp_path / "sum.comp")
    script = f"""
import numpy as np, comp
from comp_hal.collectives.tiling import tilings
from comp_hal_mpi.job import world
local = comp.load({str(tmp_path / "sum.comp")!r}, channel="mpi")["main.local"]
shard = tilings(local)[0][0].shard(np.arange(4, dtype="f"), world().rank)
assert local(shard).tolist() == [2, 4]
if world().rank == 1:
    {ending}
local(shard)
"""
    expect_one_message(python(2, "-c", script), message)


def test_the_example_has_the_same_losses_however_it_runs():
    pytest.importorskip("jax")
    runs = [python(0, EXAMPLE), python(2, EXAMPLE, "--channel", "mpi"), python(4, EXAMPLE, "--channel", "mpi")]
    assert [done.returncode for done in runs] == [0, 0, 0], [done.stderr for done in runs]
    alone, *others = ([float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)] for done in runs)
    assert len(alone) == 11 and alone[-1] < alone[0] / 5
    np.testing.assert_allclose(others, [alone, alone], rtol=1e-4)
