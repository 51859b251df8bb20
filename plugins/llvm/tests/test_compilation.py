"""Compiling on several threads, while functions are still being built."""

import re
import sys
import threading

import numpy as np
from llvmlite import binding

from comp.ir import UNIT, DenseAttr, f32
from comp_llvm import Compilation, compile_kernels, describe
from comp_llvm.backend import generate
from comp_llvm.testing import Loaded, elementwise_kernel
from comp_std import arith, math


def chain(name, length=12):
    def body(b, type, x):
        for _ in range(length):
            x = b.emit(math.Tanh, b.emit(arith.AddF, x, arith.constant(b, 0.5, type)))
        return x

    return elementwise_kernel(body, [f32], f32, 4, name)


def test_objects_do_not_depend_on_threads_and_none_is_left():
    functions, machine = [chain(f"k{i}") for i in range(4)], describe()
    before = threading.active_count(), sys.getswitchinterval()
    compilation = Compilation(machine, threads=3)
    for function in functions[:2]:
        compilation.start(function)
    objects = compilation.finish(functions)
    assert len(objects) == 4
    assert objects == compile_kernels(functions, machine)
    assert (threading.active_count(), sys.getswitchinterval()) == before


def test_a_function_that_changes_or_goes_after_its_start():
    functions, machine = [chain("changed"), chain("erased"), chain("small", 1)], describe()
    compilation = Compilation(machine, threads=2)
    for function in functions:
        compilation.start(function)
    del functions[1]
    for function in functions:
        constant = next(
            op for op in function.walk() if isinstance(op, arith.Constant) and isinstance(op.value, DenseAttr)
        )
        constant.value = DenseAttr(constant.result.type, 0.25)
    assert compilation.finish(functions) == compile_kernels(functions, machine)


def test_cold_code_gives_the_same_bits(machine):
    hot, cold = chain("hot"), chain("cold")
    cold.attrs["llvm.cold"] = UNIT
    loaded, x, results = Loaded([hot, cold], machine), np.linspace(-3, 3, 8, dtype="f"), np.zeros((2, 8), "f")
    for name, result in zip(("hot", "cold"), results):
        loaded.run(name, x, result, tasks=8)
    assert results[0].all()
    np.testing.assert_array_equal(*results)


def test_other_users_of_llvmlite_get_the_default_options():
    machine = describe()
    # Only with its default options does LLVM merge the two stores.
    text = """define void @f(ptr %p) {
      store i32 0, ptr %p, align 8
      %q = getelementptr i32, ptr %p, i64 1
      store i32 0, ptr %q
      ret void
    }"""
    ours = generate(text, machine, as_assembly=True).decode()
    target = binding.Target.from_triple(machine.triple).create_target_machine(opt=1)
    theirs = target.emit_assembly(binding.parse_assembly(text))
    stores = [len(re.findall(r"\(%rdi\)|\bw?zr\b|\bxzr\b", listing)) for listing in (ours, theirs)]
    assert stores == [2, 1]


def test_small_programs_share_equal_kernels():
    first, second, other = (compile_kernels([chain(name, 1)], describe()) for name in ("k", "k", "other"))
    assert first[0] is second[0] and first != other
