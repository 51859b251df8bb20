"""The device on its own: the loader, and what it knows of the machine."""

import ctypes
import platform

import pytest
from llvmlite import binding

import comp
from comp_hal_cpu.device import features
from comp_hal_cpu.device.loader import Code
from comp_llvm import cpus, describe

# It calls libm with a constant.
KERNELS = """
declare double @cbrt(double)
@table = private constant [2 x double] [double 27.0, double 1000.0]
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
