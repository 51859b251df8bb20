"""Maps object code into this process."""

from __future__ import annotations

import mmap
from collections.abc import Sequence
from functools import cache

from comp.errors import Error

from .library import KERNELS
from .linker import Image
from .system import address_of, find_routine, protect


class Code:
    """Linked machine code, which stays mapped for as long as this object lives."""

    def __init__(self, objects: Sequence[bytes]) -> None:
        image = Image(objects)
        self._memory = mmap.mmap(-1, max(len(image), 1), mmap.MAP_PRIVATE)
        base = address_of(self._memory)
        self._memory.write(image.link(base, _external))
        protect(base, len(self._memory), mmap.PROT_READ | mmap.PROT_EXEC)
        self._addresses = {name: base + offset for name, offset in image.offsets.items()}

    def kernel(self, name: str) -> int:
        """The address of one of the program's kernels, or of the device's library."""
        address: int | None = self._addresses.get(name) or KERNELS.get(name)
        if address is None:
            raise Error(f"the program dispatches the kernel {name!r}, which it does not hold")
        return address


@cache
def _external(name: str) -> int:
    if address := find_routine(name.encode()):
        return int(address)
    raise Error(f"the machine code calls {name!r}, which this machine's C libraries lack")
