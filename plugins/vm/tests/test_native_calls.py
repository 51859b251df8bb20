"""Custom calls in C, built against the public header."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import comp
from comp.program import ArraySpec, CustomCall
from comp_vm.custom_calls import INCLUDE, NativeCode
from comp_vm.memory import memory_in_use

PROGRAM = """
func.func private @mine(!vm.ref, index, i32) -> (!vm.ref, index, i32) attributes {comp.custom_call = {
  name = "mine", signature = (tensor<?xf32>, i32) -> (tensor<?xf32>, i32),
  config = {range = {low = 1.5}, sizes = [1, 2, 3], modes = ["up", true]}}}
func.func @f(%x: !vm.ref, %n: index, %less: i32) -> (!vm.ref, index, i32) attributes {iree.module.export,
    iree.reflection = {signature = (tensor<?xf32>, i32) -> (tensor<?xf32>, i32)}} {
  %0:3 = func.call @mine(%x, %n, %less) : (!vm.ref, index, i32) -> (!vm.ref, index, i32)
  return %0#0, %0#1, %0#2 : !vm.ref, index, i32
}"""
X = np.float32([1, 4, 0, 2])


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "calls.so"
    source = Path(__file__).with_name("data") / "calls.c"
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{INCLUDE}", source, "-o", path], check=True)
    return ctypes.CDLL(str(path))


def test_it_gets_shapes_scalars_and_attributes_and_sizes_its_result(build, library):
    f = build(PROGRAM, custom_calls={"mine": NativeCode(library.keep_above)})["f"]
    before = memory_in_use()[0]
    assert [result.tolist() for result in f(X, 5)] == [[4, 2], -3]
    assert [result.tolist() for result in f(X[:0], 0)] == [[], 0]
    assert memory_in_use()[0] <= before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("give_up", "failed with the status 7"),
        ("do_nothing", r"failed on \(float32\[4\], int32\[\]\): it did not allocate"),
        ("describe", r"mine/2 range.low:float64\*1 sizes:int64\*3 modes.0:uint8\*2=up modes.1:bool\*1"),
    ],
)
def test_a_failure_is_located(build, library, name, message):
    code = NativeCode(library[name], lambda call, operands: f"{call.name}/{len(operands)}\0".encode())
    with pytest.raises(comp.Error, match=rf":7:\d+: error: the custom call 'mine' .*{message}"):
        build(PROGRAM, custom_calls={"mine": code})["f"](X, 0)


def test_other_runtimes_call_it_from_python(library):
    def run(extent):
        results = [ArraySpec((extent,), np.dtype("f4")), ArraySpec((), np.dtype("i4"))]
        call = CustomCall("mine", {"range": {"low": 1.5}}, results)
        return [result.tolist() for result in NativeCode(library.keep_above)(call, X[::-1], np.array(1, "i4"))]

    assert run(None) == run(2) == [[2, 4], 1]
    with pytest.raises(comp.Error, match="shape is not what the program expects"):
        run(3)
