"""LLVM's code generator, callable from several threads at once.

llvmlite puts one lock around all of LLVM. LLVM itself only asks that threads share no context and no target
machine, so this module calls llvmlite's C functions directly.
"""

from __future__ import annotations

import ctypes
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from llvmlite import binding
from llvmlite.binding import ffi

from comp_affine.machine import Machine

# Kernels arrive with their addresses reduced and their instructions in a good order, for a CPU that reorders anyway.
# Each option has LLVM's default, and is set to the opposite.
OPTIONS = {
    "disable-lsr": False,
    "disable-post-ra": False,
    "enable-misched": True,
    "disable-machine-sink": False,
    "disable-constant-hoisting": False,
    "disable-early-ifcvt": False,
    "enable-shrink-wrap": True,
    "combiner-store-merging": True,
    "disable-tail-duplicate": False,
    "disable-early-taildup": False,
    "disable-postra-machine-licm": False,
    "disable-postra-machine-sink": False,
    "disable-ssc": False,
    "disable-partial-libcall-inlining": False,
    "disable-replace-with-vec-lib": False,
    "disable-x86-lea-opt": False,
    "no-x86-call-frame-opt": False,
    "x86-cmov-converter": True,
    "x86-disable-avoid-SFB": False,
    "x86-machine-combiner": True,
}


def _function(name: str, result: Any, *parameters: Any, releases_gil: bool = False) -> Any:
    """Quick calls keep the GIL, since getting it back from a busy thread takes longer than they do."""
    prototype = (ctypes.CFUNCTYPE if releases_gil else ctypes.PYFUNCTYPE)(result, *parameters)
    return prototype((f"LLVMPY_{name}", ffi.lib))


_set_option = _function("SetCommandLine", None, c_char_p, c_char_p)
_new_context = _function("ContextCreate", c_void_p)
_parse = _function("ParseAssembly", c_void_p, c_void_p, c_char_p, POINTER(c_char_p), releases_gil=True)
_generate = _function(
    "TargetMachineEmitToMemory",
    c_void_p,
    ffi.LLVMTargetMachineRef,
    c_void_p,
    c_int,
    POINTER(c_char_p),
    releases_gil=True,
)
_buffer_start = _function("GetBufferStart", c_void_p, c_void_p)
_buffer_size = _function("GetBufferSize", c_size_t, c_void_p)
_free_buffer = _function("DisposeMemoryBuffer", None, c_void_p)
_free_context = _function("ContextDispose", None, c_void_p)


class _Options:
    """LLVM's options belong to the process. Ours stay set until another user of llvmlite, such as Numba, calls it."""

    def __init__(self) -> None:
        self._are_ours = False
        self._users: set[int] = set()
        ffi.register_lock_callback(self._yield, lambda: None)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._users.add(threading.get_ident())
        try:
            self._set(ours=True)
            yield
        finally:
            self._users.discard(threading.get_ident())

    def _yield(self) -> None:
        if not self._users:
            self._set(ours=False)

    def _set(self, *, ours: bool) -> None:
        if self._are_ours != ours:
            for name, default in OPTIONS.items():
                _set_option(b"comp", f"-{name}={int(default != ours)}".encode())
            self._are_ours = ours


binding.initialize_all_targets()
binding.initialize_all_asmprinters()
_options = _Options()
# A target machine takes milliseconds to fill its tables, so those not in use are kept.
_idle: defaultdict[tuple[Machine, bool], list[binding.TargetMachine]] = defaultdict(list)


def _target_machine(machine: Machine, cold: bool) -> binding.TargetMachine:
    hints = ("prfchw",) * machine.is_x86  # An x86-64 CPU that lacks it does nothing.
    return binding.Target.from_triple(machine.triple).create_target_machine(
        cpu="x86-64" if machine.is_x86 else "generic",
        features=",".join(f"+{feature}" for feature in (*machine.features, *hints)),
        opt=0 if cold and machine.is_x86 else 1,  # On AArch64, level 0 uses a selector that fails on odd vectors.
        reloc="pic",
        codemodel="small",
    )


def _checked(function: Any, *arguments: Any) -> int:
    message = c_char_p()
    handle: int = function(*arguments, byref(message))
    assert handle, f"LLVM refused our code: {message.value!r}"
    return handle


@contextmanager
def _borrowed(machine: Machine, cold: bool) -> Iterator[binding.TargetMachine]:
    idle = _idle[machine, cold]
    try:
        target = idle.pop()
    except IndexError:
        target = _target_machine(machine, cold)
    try:
        yield target
    finally:
        idle.append(target)


def _run(target: binding.TargetMachine, text: str, *, as_assembly: bool = False) -> bytes:
    with _options.held(), ExitStack() as cleanup:
        context = _new_context()
        cleanup.callback(_free_context, context)  # which frees its module too
        buffer = _checked(_generate, target, _checked(_parse, context, text.encode()), not as_assembly)
        cleanup.callback(_free_buffer, buffer)
        return ctypes.string_at(_buffer_start(buffer), _buffer_size(buffer))


def generate(text: str, machine: Machine, *, cold: bool = False, as_assembly: bool = False) -> bytes:
    """A module's relocatable object. `cold` code is generated in under half the time, and runs far slower."""
    with _borrowed(machine, cold) as target:
        return _run(target, text, as_assembly=as_assembly)


def is_prepared(machine: Machine) -> bool:
    return (machine, False) in _idle


def prepare(text: str, machine: Machine, threads: int) -> None:
    """Have a target machine ready for each thread. One fills its tables when it first sees a function."""
    with ExitStack() as loans:
        for _ in range(threads):
            _run(loans.enter_context(_borrowed(machine, cold=False)), text)
