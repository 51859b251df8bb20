"""The text of one LLVM function, as it is written."""

from __future__ import annotations

from comp_affine.machine import Machine


class Code:
    """`lines` takes the next instruction. `support` holds the globals that the function needs, by name."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.lines: list[str] = []
        self.support: dict[str, str] = {}
        self.label = "entry"  # of the block being written
        self.count = 0

    def name(self, prefix: str = "%v") -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def put(self, instruction: str) -> str:
        """Append an instruction, and name its result."""
        self.count += 1
        name = f"%v{self.count}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label
