"""What a linker other than the device's own needs: the device's C, and a program's machine code."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from comp_vm.bytecode.image import Image

from .library import KERNELS

SOURCES = Path(__file__).with_name("c")
TABLE = Path(__file__).with_name("kernels") / "table.h"  # defines each of LIBRARY_KERNELS
LIBRARY_KERNELS = frozenset(KERNELS)


class MachineCode(NamedTuple):
    objects: tuple[bytes, ...]
    architecture: str
    features: tuple[str, ...]
    machine: str  # for people


def code_of(image: Image) -> MachineCode | None:
    """None if the program launches no kernel, and so runs on any CPU."""
    for declared in image.imports:
        if declared.name == "cpu.load":
            config, needs = declared.config, declared.config["requires"]
            machine = config.get("machine", needs["architecture"])
            return MachineCode(config["objects"], needs["architecture"], needs["features"], machine)
    return None
