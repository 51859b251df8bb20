"""The thread pool, on more threads than cores too, and its replay."""

import ctypes
import os
import subprocess
import threading

import numpy as np
import pytest

import comp
from comp_vm import _pool, threads

# Each task counts its visit, and notes its thread's scratch and whether that was cleared before the thread's first.
# `slow` takes a given time for each task, by the clock.
KERNELS = """
#include <stdint.h>
#include <time.h>
int visit(int64_t **args, int64_t begin, int64_t end, int64_t *scratch) {
    for (int64_t task = begin; task < end; task++) __atomic_add_fetch(&args[0][task], 1, __ATOMIC_RELAXED);
    if (scratch) scratch[0] += end - begin, scratch[8]++;
    return 0;
}
static int64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000 + t.tv_nsec;
}
int slow(int64_t *args, int64_t begin, int64_t end, int64_t *scratch) {
    for (int64_t until = now() + (end - begin) * args[0]; now() < until;) {}
    if (scratch) scratch[8]++;
    return 0;
}
"""
STRIDE = 16  # words of scratch


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "kernels.so"
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", path], input=KERNELS, text=True, check=True)
    library = ctypes.CDLL(path)

    def run(name, argument, tasks, scratch=None, task_ns=0):
        kernel = ctypes.cast(library[name], ctypes.c_void_p).value
        place = () if scratch is None else (scratch.ctypes.data, 8 * STRIDE)
        return threads.run_kernel(kernel, np.array([argument]), tasks, *place, task_ns=task_ns)

    return run


def new_scratch():
    return np.zeros((threads.MOST_THREADS, STRIDE), np.int64)


@pytest.mark.parametrize("mode", [threads.resized, threads.replayed])
@pytest.mark.parametrize("size", [1, 2, 7, 64])
def test_each_task_runs_once(run, mode, size):
    rng = np.random.default_rng(size)
    with mode(size):
        for tasks in [*rng.integers(0, 300, 150), 65535, 65536, 200_001]:
            visits, scratch = np.zeros(tasks + 1, np.int64), new_scratch()
            scratch[:, 0] = 1 << 40
            run("visit", visits.ctypes.data, tasks, scratch, rng.choice([0, 10, 500, 1e5]))
            assert (visits[:tasks] == 1).all() and not visits[tasks]
            used = scratch[scratch[:, 8] > 0]
            assert (used[:, 0] <= tasks).all() and not scratch[size:, 8].any()


def test_callers_may_compete_for_the_pool(run):
    visits = np.zeros((4, 500), np.int64)
    callers = [
        threading.Thread(target=lambda row=row: [run("visit", row.ctypes.data, 500) for _ in range(300)])
        for row in visits
    ]
    with threads.resized(4):
        for caller in callers:
            caller.start()
        for caller in callers:
            caller.join()
    assert (visits == 300).all()


def test_small_work_stays_on_the_calling_thread_in_few_calls(run):
    visits, scratch = np.zeros(100, np.int64), new_scratch()
    with threads.resized(8):
        calls = []
        for _ in range(5):  # The thread may be descheduled in the first task, which then looks long.
            scratch[:] = 0
            run("visit", visits.ctypes.data, 100, scratch, task_ns=10)
            calls.append(scratch[:, 8].sum())
    assert min(calls) == 2


def test_claims_shrink_by_halves(run):
    visits, scratch = np.zeros(1024, np.int64), new_scratch()
    with threads.replayed(2):
        run("visit", visits.ctypes.data, 1024, scratch, task_ns=5000)
    assert scratch[0, 8] == 2 * 10


def replayed_ns(run, cores, tasks, task_ns, guess, arrival=0):
    """The least of some trials. Tasks last by the clock, so a busy machine only makes a trial longer."""
    trials = []
    with threads.resized(1):
        _pool.configure(1, cores, 100, 0, arrival)
        for _ in range(40):
            run("slow", 500_000, 1)  # all fall asleep
            start = threads.clock_ns()
            run("slow", task_ns, tasks, task_ns=guess)
            trials.append(threads.clock_ns() - start)
    return min(trials)


@pytest.mark.parametrize(
    ("cores", "tasks", "guess", "arrival", "turns"),
    [
        (1, 8, 0, 0, 8),
        (4, 8, 0, 0, 2),
        (64, 2, 0, 0, 1),
        (4, 5, 0, 0, 2),
        (4, 8, 0, 1e9, 8),  # the caller steals the shares of those that come late
        (8, 8, 10, 0, 2),  # a guess that is far too low costs one task
    ],
)
def test_the_replay_gives_the_longest_chain_of_tasks(run, cores, tasks, guess, arrival, turns):
    assert replayed_ns(run, cores, tasks, 60_000, guess, arrival) // 60_000 == turns


def test_a_forked_child_starts_its_own_workers(run):
    visits = np.zeros(64, np.int64)
    with threads.resized(2):
        run("visit", visits.ctypes.data, 64)
        if not (child := os.fork()):
            before = len(os.listdir("/proc/self/task"))
            run("visit", visits.ctypes.data, 64)
            os._exit(int((visits != 2).any() or len(os.listdir("/proc/self/task")) != before + 1))
    assert os.waitpid(child, 0)[1] == 0


def test_a_bad_thread_count_is_refused(monkeypatch):
    monkeypatch.setenv("COMP_THREADS", "many")
    with pytest.raises(comp.Error, match="COMP_THREADS"):
        threads.usable_threads()
