"""The runtime module `cpu_guarded`, for testing kernels: one that strays outside a buffer ends the process.

Each dispatch runs twice on copies of its buffers, which lie first against the end of their pages and then against
the start, between pages that cannot be touched. Inputs are read-only. It needs a program without an arena.
"""

from __future__ import annotations

import mmap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comp_vm.threads import pool_size, run_kernel

from .module import Device
from .system import address_of, protect

_PAGE = mmap.PAGESIZE
_NO_ACCESS = 0
_SCRATCH_ALIGNMENT = 64
_POISON = 0xFF  # NaN in every float type


class GuardedDevice(Device):
    def resolve(self, name: str, config: Mapping[str, Any]) -> Any:
        if name != "dispatch" or self.code is None:
            return super().resolve(name, config)
        return _guarded(self.code.kernel(config["kernel"]), config["written"])


class _Fenced:
    """`count` buffers of `size` bytes, `stride` apart, each flush against a forbidden page."""

    def __init__(self, size: int, at_end: bool, count: int = 1) -> None:
        self.room = size + -size % _PAGE
        self.stride = self.room + _PAGE
        memory = mmap.mmap(-1, _PAGE + count * self.stride, mmap.MAP_PRIVATE)
        pages = np.frombuffer(memory, np.uint8)
        pages.fill(_POISON)
        self.base = address_of(memory)
        for fence in range(count + 1):
            protect(self.base + fence * self.stride, _PAGE, _NO_ACCESS)
        start = _PAGE + (self.room - size if at_end else 0)
        self.address = self.base + start
        self.bytes = pages[start : start + size]

    def make_read_only(self) -> None:
        if self.room:  # qemu refuses to protect no bytes.
            protect(self.base + _PAGE, self.room, mmap.PROT_READ)


def _guarded(kernel: int, written: int) -> Callable[..., None]:
    def dispatch(tasks: int, scratch_bytes: int, *arguments: Any) -> None:
        buffers = {_key(value): _raw(value) for value in arguments if not isinstance(value, int)}
        outputs = {_key(value) for value in arguments[len(arguments) - written :] if not isinstance(value, int)}
        for at_end in (True, False):
            copies = {key: _Fenced(buffer.size, at_end) for key, buffer in buffers.items()}
            for key, copy in copies.items():
                copy.bytes[:] = buffers[key]
                if key not in outputs:
                    copy.make_read_only()
            scratch = _Fenced(scratch_bytes + -scratch_bytes % _SCRATCH_ALIGNMENT, at_end, pool_size())
            words = [value if isinstance(value, int) else copies[_key(value)].address for value in arguments]
            run_kernel(kernel, np.array([*words, 0]), tasks, scratch.address if scratch_bytes else 0, scratch.stride)
        for key in outputs:
            buffers[key][:] = copies[key].bytes

    return dispatch


def _key(array: NDArray[Any]) -> tuple[int, int]:
    return array.ctypes.data, array.nbytes


def _raw(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)
