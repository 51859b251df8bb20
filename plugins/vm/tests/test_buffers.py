"""Refs, and how arrays cross the call boundary."""

import array
import ctypes
import gc
import os
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import comp
from comp_vm.memory import memory_in_use, reset_peak
from comp_vm.native import Native


def exported(arguments, results, signature, body, reflection=""):
    return f"""func.func @f({arguments}) -> ({results})
      attributes {{iree.module.export, iree.reflection = {{signature = {signature} {reflection}}}}} {{ {body} }}"""


def identity(type):
    return exported("%x: !vm.ref", "!vm.ref", f"({type}) -> {type}", "return %x : !vm.ref")


ADD_ONE_TO_FIRST = """
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %old = vm.load %y, %c0 : (!vm.ref, index) -> i32
  %new = arith.addi %old, %one : i32
  vm.store %new, %y, %c0 : (i32, !vm.ref, index) -> ()
"""


def increment(reflection=""):
    body = f"""%size = arith.constant 8 : index
      %y = vm.unique %x, %size : (!vm.ref, index) -> !vm.ref
      {ADD_ONE_TO_FIRST}
      return %y, %other : !vm.ref, !vm.ref"""
    signature = "(tensor<2xi32>, tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>)"
    return exported("%x: !vm.ref, %other: !vm.ref", "!vm.ref, !vm.ref", signature, body, reflection)


ALLOCATE = exported(
    "%n: index",
    "!vm.ref, index",
    "(index) -> tensor<?xi32>",
    """%four = arith.constant 4 : index
    %size = vm.checked_mul %n, %four : (index, index) -> index
    %y = vm.alloc %size : (index) -> !vm.ref
    %last = arith.subi %size, %four : index
    %mark = arith.index_cast %n : index to i32
    vm.store %mark, %y, %last : (i32, !vm.ref, index) -> ()
    return %y, %n : !vm.ref, index""",
)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_arguments_in_any_layout(build):
    f = build(identity("tensor<2x3xf32>"))["f"]
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(2, 3)
    strided = np.repeat(x, 2, axis=1)[:, ::2]
    for value in (x, np.asfortranarray(x), x[::-1].copy()[::-1], strided, unaligned, x.astype(">f4"), OnlyDLPack(x)):
        result = f(value)
        assert result.dtype == np.float32 and result.tolist() == x.tolist()
        assert result.flags.writeable and not np.shares_memory(result, x)
    assert f(memoryview(x)).tolist() == x.tolist()
    assert build(identity("tensor<2xi32>"))["f"](array.array("i", [4, 5])).tolist() == [4, 5]


def test_scalars_and_narrow_types(build):
    assert build(identity("tensor<f32>"))["f"](2) == np.float32(2)
    assert build(identity("tensor<bf16>"))["f"](ml_dtypes.bfloat16(1.5)).dtype == ml_dtypes.bfloat16
    assert build(identity("tensor<0x2xi1>"))["f"](np.zeros((0, 2), bool)).shape == (0, 2)


@pytest.mark.parametrize(
    ("type", "arguments", "message"),
    [
        ("tensor<2xf32>", (), "@f takes 1 argument, got 0"),
        ("tensor<2xf32>", (np.zeros(2),), r"argument 0 of @f must be float32\[2\], got float64\[2\]"),
        ("tensor<2xf32>", (np.zeros(3, "f"),), r"must be float32\[2\], got float32\[3\]"),
        ("tensor<2xf32>", ("ab",), "got a str"),
        ("tensor<2xf32>", (None,), "got a NoneType"),
        ("tensor<i32>", (1.5,), "got the Python float 1.5"),
        ("tensor<ui8>", (256,), "cannot hold 256"),
        ("tensor<i4>", (9,), "cannot hold 9"),
    ],
)
def test_wrong_arguments(build, type, arguments, message):
    with pytest.raises(comp.Error, match=message):
        build(identity(type))["f"](*arguments)


def test_dynamic_extents_follow_their_ref(build):
    signature = "(tensor<?x2x?xi8>) -> tensor<?x?x2xi8>"
    body = "return %x, %b, %a : !vm.ref, index, index"
    f = build(exported("%x: !vm.ref, %a: index, %b: index", "!vm.ref, index, index", signature, body))["f"]
    assert f(np.zeros((3, 2, 5), np.int8)).shape == (5, 3, 2)


def test_only_a_donated_argument_is_overwritten(build):
    x, other = np.array([1, 2], np.int32), np.zeros(2, np.int32)
    assert build(increment())["f"](x, other)[0].tolist() == [2, 2] and x.tolist() == [1, 2]
    f = build(increment(", donated = [0]"))["f"]
    assert np.shares_memory(f(x, other)[0], x) and x.tolist() == [2, 2]
    assert [r.tolist() for r in f(x, x)] == [[3, 2], [2, 2]]
    x.flags.writeable = False
    assert f(x, other)[0].tolist() == [3, 2] and x.tolist() == [2, 2]


def test_donating_each_result_again_keeps_no_earlier_one_alive(build):
    f, other = build(increment(", donated = [0]"))["f"], np.zeros(2, np.int32)
    x = f(np.zeros(2, np.int32), other)[0]
    early = weakref.ref(x)
    for _ in range(3):
        x = f(x, other)[0]
    assert x[0] == 4 and early() is None


def test_memrefs_change_in_place(build):
    signature = "(memref<2xi32>, memref<2xi32>) -> ()"
    f = build(exported("%y: !vm.ref, %z: !vm.ref", "", signature, ADD_ONE_TO_FIRST + "return", ", written = [0]"))["f"]
    x, frozen = np.zeros(4, np.int32), np.frombuffer(bytes(8), np.int32)
    f(x[:2], frozen)
    f(x[::-2], frozen)
    assert x.tolist() == [1, 0, 0, 1]
    with pytest.raises(comp.Error, match="must not be read-only"):
        f(frozen, x[:2])
    with pytest.raises(comp.Error, match="must not overlap"):
        f(x[:2], x[1:3])


def test_results_share_memory_with_nothing(build):
    body = """%c = vm.rodata {value = dense<[1, 2]> : tensor<2xi32>} : !vm.ref
      %size = arith.constant 8 : index
      %y = vm.unique %c, %size : (!vm.ref, index) -> !vm.ref
      return %c, %y, %y : !vm.ref, !vm.ref, !vm.ref"""
    f = build(exported("", "!vm.ref, !vm.ref, !vm.ref", f"() -> ({', '.join(['tensor<2xi32>'] * 3)})", body))["f"]
    for result in (*f(), *f()):
        assert result.tolist() == [1, 2]
        result[:] = 0
    assert f()[0].tolist() == [1, 2]


def test_a_loop_holds_one_buffer_and_updates_it_in_place(build):
    body = f"""%zero = arith.constant 0 : index
      %step = arith.constant 1 : index
      %size = arith.constant 4096 : index
      %r = scf.for %i = %zero to %n step %step iter_args(%state = %x) -> (!vm.ref) {{
        %y = vm.unique %state, %size : (!vm.ref, index) -> !vm.ref
        {ADD_ONE_TO_FIRST}
        scf.yield %y : !vm.ref
      }}
      return %r : !vm.ref"""
    f = build(exported("%x: !vm.ref, %n: index", "!vm.ref", "(tensor<1024xi32>, index) -> tensor<1024xi32>", body))["f"]
    x = np.zeros(1024, np.int32)
    gc.collect()
    reset_peak()
    before = memory_in_use()[0]
    assert f(x, 1000)[0] == 1000 and x[0] == 0
    assert memory_in_use()[1] - before < 2 * 4096


def test_sizes_above_4_gib_and_impossible_ones(build):
    f = build(ALLOCATE)["f"]
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 6 << 30:
        assert f(2**30 + 7)[-1] == 2**30 + 7  # touches one page
    for count, message in [(2**50, "out of memory"), (2**62, "overflows"), (-1, "negative"), (0, "outside its buffer")]:
        with pytest.raises(comp.Error, match=message):
            f(count)


def test_memory_is_flat_over_calls_failures_and_programs(build):
    gc.collect()
    before, x = memory_in_use()[0], np.zeros(2, np.int32)
    count = sys.getrefcount(x), sys.getrefcount(x.dtype)
    f, g = build(increment(", donated = [0]"))["f"], build(ALLOCATE)["f"]
    for _ in range(1000):
        f(x, x)
        with pytest.raises(comp.Error):
            g(0)
    del f, g
    gc.collect()
    assert memory_in_use()[0] == before
    assert (sys.getrefcount(x), sys.getrefcount(x.dtype)) == count


def test_a_growing_result_leaves_no_trail_of_blocks(build):
    f = build(ALLOCATE)["f"]
    gc.collect()
    before, sizes = memory_in_use()[2], [round(300_000 * 1.1**step) for step in range(25)]
    largest = max(f(size).nbytes for size in sizes)
    assert memory_in_use()[2] - before < 1.5 * largest


def test_threads_call_one_function_at_once(build):
    f = build(ALLOCATE)["f"]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(f, range(1, 2000)))
    assert [result[-1] for result in results] == list(range(1, 2000))


def test_imports_initializers_and_callbacks(build):
    text = """
    func.func @setup() attributes {vm.initializer} {
      %table = vm.invoke "test.range"() {config = {count = 3}} : () -> !vm.ref
      vm.global.store %table, "table" : !vm.ref
      return
    }
    func.func private @first(%a: !vm.ref, %b: !vm.ref) -> !vm.ref { return %a : !vm.ref }
    """ + exported(
        "",
        "!vm.ref",
        "() -> tensor<3xi64>",
        """%table = vm.global.load "table" : !vm.ref
        %first = vm.function_ref @first : !vm.ref
        %r = vm.invoke "test.apply"(%first, %table) : (!vm.ref, !vm.ref) -> !vm.ref
        return %r : !vm.ref""",
    )
    table = np.arange(9)
    imports = {"range": lambda count: lambda: table[:count], "apply": lambda: lambda f, x: f(x, None)[0]}
    program = build(text, imports=imports)
    result = program["f"]()
    assert result.tolist() == [0, 1, 2] and not np.shares_memory(result, table)
    alive, table = weakref.ref(table), None
    assert alive() is not None
    del program
    assert alive() is None


def test_a_native_import_gets_addresses_and_its_state(build):
    words = ctypes.POINTER(ctypes.c_int64)

    @ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, words, ctypes.c_int64, words)
    def peek(state, call, arguments, count, results):
        results[0] = state + count + ctypes.c_int64.from_address(arguments[0]).value
        return 0 if results[0] > 0 else 2

    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    name = b"comp.vm.native"
    capsule = prototype(("PyCapsule_New", ctypes.pythonapi))(ctypes.cast(peek, ctypes.c_void_p), name, None)
    body = '%r = vm.invoke "test.peek"(%x) : (!vm.ref) -> i64\n return %r : i64'
    text = exported("%x: !vm.ref", "i64", "(tensor<i64>) -> i64", body)
    f = build(text, imports={"peek": lambda: Native(capsule, 100)})["f"]
    assert f(20) == 121
    with pytest.raises(comp.Error, match=r":2:\d+: error: a native import failed"):
        f(-500)


CUSTOM_CALL = """func.func private @c(!vm.ref, index) -> (!vm.ref, index) attributes {comp.custom_call = {
  name = "mine", config = {times = 2 : i32}, signature = (tensor<?xf32>) -> tensor<?xf32>}}
""" + exported(
    "%x: !vm.ref, %n: index",
    "!vm.ref, index",
    "(tensor<?xf32>) -> tensor<?xf32>",
    "%r:2 = call @c(%x, %n) : (!vm.ref, index) -> (!vm.ref, index)\n return %r#0, %r#1 : !vm.ref, index",
)


def test_custom_calls(build):
    def run(code):
        return build(CUSTOM_CALL, custom_calls={"mine": code})["f"](np.array([1, 2], np.float32))

    assert run(lambda call, x: np.tile(x, call.config["times"])).tolist() == [1, 2, 1, 2]
    assert run(lambda call, x: x[::-1]).tolist() == [2, 1]
    with pytest.raises(comp.Error, match=r"result 0 of the custom call 'mine' must be float32\[\?\], but is int64"):
        run(lambda call, x: x.astype(int))
    with pytest.raises(ValueError, match="read-only"):
        run(lambda call, x: x.fill(0))
    with pytest.raises(comp.Error, match=r":\d+:\d+: error: .*custom call 'mine'"):
        build(CUSTOM_CALL)
