"""The cpu target in a server: threads, forks, interrupts, and programs for other machines."""

import os
import platform
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import comp
from comp_hal_cpu.device import features
from comp_hal_cpu.profile import time_dispatches

SORTED_PRODUCT = """
func.func @main(%x: tensor<64x256xf32>, %w: tensor<256x256xf32>) -> tensor<64x256xf32> {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<64x256xf32>, tensor<256x256xf32>) -> tensor<64x256xf32>
  %z = "stablehlo.sort"(%y) ({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 1} : (tensor<64x256xf32>) -> tensor<64x256xf32>
  return %z : tensor<64x256xf32>
}
func.func @halve_until_small(%x: tensor<f32>) -> tensor<f32> {
  %two = stablehlo.constant dense<2.0> : tensor<f32>
  %r = stablehlo.while(%y = %x) : tensor<f32> cond {
    %more = stablehlo.compare GT, %y, %two : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %half = stablehlo.divide %y, %two : tensor<f32>
    stablehlo.return %half : tensor<f32>
  }
  return %r : tensor<f32>
}"""


def operands(seed):
    random = np.random.default_rng(seed)
    return [random.integers(-4, 4, shape).astype(np.float32) for shape in ((64, 256), (256, 256))]


@pytest.fixture(scope="module")
def program():
    return comp.compile(SORTED_PRODUCT)


@pytest.fixture(scope="module")
def run_script(program, tmp_path_factory):
    """Runs Python in a process of its own, with the program loaded and `is_right()` to call it."""
    path = tmp_path_factory.mktemp("saved") / "program.comp"
    program.save(path)
    prelude = f"""
        import os, signal, sys, time, comp, numpy as np
        program = comp.load({str(path)!r})
        x, w = np.arange(64 * 256, dtype=np.float32).reshape(64, 256) % 7, np.eye(256, dtype=np.float32)
        is_right = lambda: (program["main"](x, w) == np.sort(x)).all()
        threads = lambda: set(os.listdir("/proc/self/task"))
    """

    def run(script, **environment):
        command = [sys.executable, "-c", textwrap.dedent(prelude) + textwrap.dedent(script)]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr

    return run


def test_many_threads_call_at_once(program):
    def call(seed):
        x, w = operands(seed)
        expected = np.sort(x @ w)
        return all((program["main"](x, w) == expected).all() for _ in range(30))

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(call, range(16)))


def test_one_thread_starts_no_other_and_loading_needs_no_compiler(run_script):
    script = """
        before = threads()
        assert is_right() and threads() == before
        assert not {"llvmlite", "comp_hal.ops", "comp_codegen.kernel", "comp_hal_cpu.passes"} & set(sys.modules)
    """
    run_script(script, COMP_THREADS="1")


def test_idle_workers_sleep_and_a_forked_child_gets_its_own(run_script):
    run_script("""
        before = threads()
        assert is_right()
        workers = threads() - before
        state = lambda thread: open(f"/proc/self/task/{thread}/stat").read().rpartition(") ")[2][0]
        while any(state(worker) != "S" for worker in workers):
            time.sleep(0.01)
        if os.fork() == 0:
            os._exit(0 if is_right() and len(threads()) == 1 + len(workers) else 1)
        assert os.wait()[1] == 0 and is_right()
    """)


def test_ctrl_c_stops_a_loop_inside_a_kernel(run_script):
    run_script("""
        import threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main, halve, endless = program["main"], program["halve_until_small"], np.array("inf", np.float32)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            main(x, w), main(x, w)
            signal.signal(signal.SIGINT, signal.default_int_handler)  # As a notebook does before each cell.
            halve(endless)
        except KeyboardInterrupt:
            sys.exit(0 if halve(np.float32(12)) == 1.5 and is_right() else 1)
        sys.exit(1)
    """)


def test_the_guarded_device_traps_a_stray_access(run_script):
    run_script("""
        from comp_hal_cpu.device.guarded import GuardedDevice
        device = GuardedDevice()
        device.resolve("load", {"objects": (), "requires": {"architecture": os.uname().machine, "features": ()}})
        add = device.resolve("dispatch", {"kernel": "comp_read_words", "written": 1})
        words, total = np.ones(8, np.uint32), np.zeros(1, np.uint32)
        add(1, 0, 8, words, total)
        assert total == 8
        if os.fork() == 0:
            add(1, 0, 8, words[:7], total)
            os._exit(0)
        assert os.WTERMSIG(os.wait()[1]) == signal.SIGSEGV
    """)


def test_code_for_another_architecture_saves_but_does_not_load(tmp_path):
    other = "aarch64" if platform.machine() == "x86_64" else "x86-64-v3"
    comp.compile(SORTED_PRODUCT, cpu=other).save(tmp_path / "other.comp")
    with pytest.raises(comp.Error, match=f"is compiled for .*, and this machine is {platform.machine()}"):
        comp.load(tmp_path / "other.comp")


def test_a_missing_feature_is_named(program, tmp_path, monkeypatch):
    program.save(tmp_path / "host.comp")
    needed = "sse4.2" if platform.machine() == "x86_64" else "neon"
    monkeypatch.setattr(features, "HOST_FEATURES", features.HOST_FEATURES - {needed})
    with pytest.raises(comp.Error, match=f"this machine lacks: {needed}"):
        comp.load(tmp_path / "host.comp")


def test_the_profile_counts_each_dispatch(program):
    (product, *_, sort), peak_bytes = time_dispatches(program, "main", operands(0), repeats=2)
    assert (product.calls, sort.calls, sort.name) == (1, 1, "comp_sort")
    assert product.flops >= 2 * 64 * 256 * 256
    assert any(line.endswith(":3") for line in product.lines)
    assert peak_bytes >= 2 * 64 * 256 * 4
