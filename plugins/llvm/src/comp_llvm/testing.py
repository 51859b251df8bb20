"""Runs kernels in this process, without a device: for tests of whatever writes or compiles them."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding
from numpy.typing import NDArray

from comp.ir import DTYPES, DYNAMIC, UNIT, Builder, MemRefType, Module, Op, Type, Value, VectorType, i8, index, verify
from comp_affine import ops as affine
from comp_affine import vector
from comp_affine.index import variable
from comp_affine.index_map import IndexMap
from comp_affine.machine import Machine
from comp_llvm.cpus import describe
from comp_llvm.emit.functions import KERNEL
from comp_llvm.objects import compile_kernels
from comp_std import arith, func, scf

_KERNEL_TYPE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, *[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 2)

Body = Callable[..., Value]
"""Gets a builder, a result type and the operands, and emits the result."""


def runnable_machines() -> list[Machine]:
    """The host, and each level of x86-64 with narrower vectors."""
    host = describe()
    levels = map(describe, ("x86-64-v3", "x86-64-v2") if host.is_x86 else ())
    return [host, *(level for level in levels if level.vector_bytes < host.vector_bytes)]


class Loaded:
    """Functions, compiled and linked by LLVM's own loader."""

    def __init__(self, functions: Iterable[Op], machine: Machine) -> None:
        objects = compile_kernels(functions, machine)
        host = binding.Target.from_default_triple().create_target_machine()
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), host)
        for code in objects:
            self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def run(self, name: str, *arguments: Any, tasks: int = 1, cancel: NDArray[np.int32] | None = None) -> int:
        """Call a kernel with arrays and integers, and return its status."""
        slots = np.array([a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments], np.int64)
        scratch, flag = np.zeros(4096, np.uint8), np.zeros(1, np.int32) if cancel is None else cancel
        kernel = _KERNEL_TYPE(self._engine.get_function_address(name))
        return int(kernel(slots.ctypes.data, 0, tasks, scratch.ctypes.data, flag.ctypes.data))


def elementwise_kernel(body: Body, inputs: Sequence[Type], output: Type, lanes: int, name: str = "k") -> func.Func:
    """A kernel with one task for each element, which takes `lanes` of them at a time; 0 is for scalar code."""
    module = Module.empty()
    buffers = [MemRefType((DYNAMIC,), element) for element in (i8, *inputs, output)]
    kernel = func.Func.build(Builder(module.body.entry), name, [index, index, *buffers])
    kernel.attrs[KERNEL] = UNIT
    begin, end, _, *sources, target = kernel.entry.args
    outer = Builder(kernel.entry)
    loop = scf.For.build(outer, begin, end, arith.constant(outer, max(lanes, 1)))
    outer.create(func.Return, ())
    b, at = Builder(loop.body.entry), IndexMap.over_used([variable("i").expr])
    access: Any = vector if lanes else affine
    place = ([loop.counter], None) if lanes else ([loop.counter],)
    *types, result = [VectorType((lanes,), element) if lanes else element for element in (*inputs, output)]
    operands = [b.emit(access.Load, source, *place, type=type, map=at) for source, type in zip(sources, types)]
    b.create(access.Store, body(b, result, *operands), target, *place, map=at)
    b.create(scf.Yield, ())
    verify(module)
    return kernel


def elementwise(body: Body, inputs: Sequence[Type], output: Type, lanes: int, machine: Machine) -> Callable[..., Any]:
    """`elementwise_kernel` as a function of flat arrays."""
    loaded = Loaded([elementwise_kernel(body, inputs, output, lanes)], machine)

    def run(*arrays: NDArray[Any]) -> NDArray[Any]:
        count = len(arrays[0])
        result = np.empty(count + lanes, DTYPES[output])
        loaded.run("k", *[np.concatenate([a, np.resize(a, lanes)]) for a in arrays], result, tasks=count)
        return result[:count]

    return run


def single_op(cls: type[Op], **attrs: Any) -> Body:
    return lambda b, type, *operands: b.emit(cls, *operands, type=type, **attrs)


def ulp_errors(computed: NDArray[Any], exact: NDArray[Any]) -> NDArray[Any]:
    """Distances from more precise values, in units of the last place. A wrong NaN, infinity or sign is infinite."""
    info = np.finfo(computed.dtype)
    with np.errstate(all="ignore"):
        rounded = exact.astype(computed.dtype)
        beyond = np.ldexp(exact.dtype.type(1), info.maxexp)  # where infinity would lie if it were a number
        unit = np.ldexp(exact.dtype.type(1), np.frexp(np.clip(abs(exact), info.tiny, info.max))[1] - info.nmant - 1)
        errors = abs(np.clip(computed, -beyond, beyond) - np.clip(exact, -beyond, beyond)) / unit
    wrong = (np.isnan(computed) != np.isnan(exact)) | (np.signbit(computed) != np.signbit(exact))
    wrong |= np.isinf(exact) & (computed != rounded)
    return np.where(np.isnan(computed) & np.isnan(exact), 0, np.where(wrong, np.inf, errors))
