"""The pool's choice between sharing short dispatches and running them alone, on made-up times."""

import ctypes
import subprocess
from pathlib import Path

import pytest

import comp_vm

DRIVER = """
#include "trials.h"
static Trials trials;
/* A loop of seven dispatches of different lengths. Returns the time that it takes, in milliseconds. */
double drive(int rounds, double alone_ns, double shared_ns, int stalls) {
    static float places[7];
    double total = 0;
    for (int i = 0; i < 7 * rounds; i++) {
        const int is_alone = runs_alone(&trials);
        const double ns = (1 + i % 7) * (is_alone ? alone_ns : shared_ns);
        note_short_work(&trials, &places[i % 7], stalls && !is_alone && i % 211 == 0 ? 100 * ns : ns);
        total += ns;
    }
    return total / 1e6;
}
"""
ROUNDS = 20_000


@pytest.fixture(scope="module")
def slowdown(tmp_path_factory):
    path, headers = tmp_path_factory.mktemp("trials") / "trials.so", Path(comp_vm.__file__).with_name("c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", headers, "-xc", "-", "-o", path], input=DRIVER, text=True, check=True
    )
    drive = ctypes.CDLL(path).drive
    drive.restype, drive.argtypes = ctypes.c_double, [ctypes.c_int, ctypes.c_double, ctypes.c_double, ctypes.c_int]
    return lambda alone, shared, stalls=False: (
        drive(ROUNDS, alone, shared, stalls) / (28e-6 * ROUNDS * min(alone, shared))
    )


def test_the_faster_way_is_kept_as_the_machine_changes(slowdown):
    for alone, shared in [(4000, 2000), (4000, 12000), (40000, 2000), (4000, 6000), (4000, 3000)]:
        assert slowdown(alone, shared) < 1.08


def test_stalls_decide_nothing(slowdown):
    assert slowdown(4000, 2000, stalls=True) < 1.08
