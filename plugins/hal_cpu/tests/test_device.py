"""The device on its own: the pool, the loader, and what it knows of the machine."""

import ctypes
import platform

import numpy as np
import pytest
from comp_hal_cpu.device.launch import run_kernel
from llvmlite import binding

import comp
from comp_hal_cpu.device import cores, features, pool
from comp_hal_cpu.device.loader import Code
from comp_llvm import cpus, describe

# One counts the visits to each task; the other calls libm with a constant.
KERNELS = """
declare double @cbrt(double)
@table = private constant [2 x double] [double 27.0, double 1000.0]
define i32 @count(ptr %args, i64 %begin, i64 %end, ptr %scratch, ptr %cancel) {
entry:
  %visits = load ptr, ptr %args
  br label %loop
loop:
  %task = phi i64 [%begin, %entry], [%next, %loop]
  %at = getelementptr i64, ptr %visits, i64 %task
  %old = atomicrmw add ptr %at, i64 1 monotonic
  %next = add i64 %task, 1
  %more = icmp slt i64 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
define double @root(i64 %i) {
  %at = getelementptr double, ptr @table, i64 %i
  %x = load double, ptr %at
  %y = call double @cbrt(double %x) nobuiltin
  %z = fadd double %y, 0.25
  ret double %z
}
"""


def object_of(text):
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(describe(None).triple).create_target_machine(reloc="pic", codemodel="small")
    return machine.emit_object(binding.parse_assembly(text))


@pytest.fixture(scope="module")
def code():
    return Code([object_of(KERNELS)])


@pytest.mark.parametrize("tasks", [1, 2, 3, 64, 1001])
def test_each_task_runs_once(code, tasks):
    visits = np.zeros(tasks + 1, np.int64)
    for _ in range(300):
        run_kernel(code.kernel("count"), np.array([visits.ctypes.data]), tasks)
    assert visits.tolist() == [300] * tasks + [0]


def test_the_calling_thread_finds_its_scratch_cleared(code):
    scratch, visits = np.ones(128 * pool.threads(), np.uint8), np.zeros(1, np.int64)
    run_kernel(code.kernel("count"), np.array([visits.ctypes.data]), 1, scratch.ctypes.data, 128)
    assert scratch[:65].tolist() == [0] * 64 + [1]


def test_code_reaches_its_constants_and_libm(code):
    root = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64)(code.kernel("root"))
    assert [root(0), root(1)] == pytest.approx([3.25, 10.25])


def test_a_missing_symbol_is_named():
    text = "declare void @nowhere()\ndefine void @f() {\n call void @nowhere()\n ret void\n}"
    with pytest.raises(comp.Error, match="'nowhere'"):
        Code([object_of(text)])


def test_features_agree_with_llvm():
    describe(None)
    known = cpus.ICE_LAKE if platform.machine() == "x86_64" else cpus.NEON
    present = binding.get_host_cpu_features()
    assert {name for name in known if present.get(name)} == features.HOST_FEATURES


def test_a_bad_thread_count_is_refused(monkeypatch):
    monkeypatch.setenv("COMP_THREADS", "many")
    with pytest.raises(comp.Error, match="COMP_THREADS"):
        cores.usable_threads()
