"""Library kernels come from a hook."""

from types import SimpleNamespace

import pytest

import comp
from comp.context import Context
from comp.hooks import hookimpl
from comp.registry import Registry
from comp_codegen.ext import lower
from comp_codegen.ext.specs import LibraryKernelSpec
from comp_hal_cpu.passes import select_cpu

FFT = """func.func @main(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %y:2 = "linalg_ext.fft"(%x, %x) : (tensor<8xf32>, tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>)
  return %y#0, %y#1 : tensor<8xf32>, tensor<8xf32>
}"""


def lowered(plugins, launch=None):
    registry = Registry.load(only=plugins)
    if launch:
        specs = [LibraryKernelSpec("mine", "linalg_ext.fft", launch)]
        registry.add("mine", SimpleNamespace(comp_library_kernels=hookimpl(lambda: specs)))
    module = comp.parse(FFT, registry=registry)
    select_cpu(module, Context(registry, comp.Settings(cores=None)))
    lower.run(module, Context(registry))
    return str(module)


def test_a_plugins_kernel_goes_before_the_devices():
    assert "comp_fft" not in lowered(["hal_cpu"], lambda op: op.replace_with(op.operands))


def test_an_op_that_it_leaves_goes_to_the_device():
    assert "comp_fft" in lowered(["hal_cpu"], lambda op: None)


def test_without_a_device_the_op_is_refused():
    with pytest.raises(comp.Error, match="has no kernel on any installed device"):
        lowered(["codegen"])
