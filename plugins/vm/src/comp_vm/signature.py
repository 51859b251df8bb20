"""What a caller sees of a function, or a plugin of a custom call."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from comp.program import ArraySpec


@dataclass(frozen=True)
class Slot(ArraySpec):
    """An argument or result. A "scalar" is one integer register; a "tensor" or "memref" is a ref, then its `?`s."""

    kind: str = "tensor"
    donated: bool = False
    bounds: tuple[int | None, ...] = ()  # the largest size of each extent, if the type gives any

    @property
    def registers(self) -> int:
        return 1 + self.shape.count(None)

    def __str__(self) -> str:
        return describe(self.dtype, self.shape)


@dataclass(frozen=True)
class Signature:
    arguments: tuple[Slot, ...]
    results: tuple[Slot, ...]

    @property
    def updated(self) -> tuple[int, ...]:
        """The tensors that are written. The last results are their new contents, which the caller does not get."""
        return tuple([i for i, slot in enumerate(self.arguments) if slot.written and slot.donated])

    @property
    def returned(self) -> tuple[Slot, ...]:
        return self.results[: len(self.results) - len(self.updated)]

    def __str__(self) -> str:
        arguments = ", ".join(f"{slot.name}: {slot}" if slot.name else str(slot) for slot in self.arguments)
        return f"({arguments}) -> ({', '.join(map(str, self.returned))})"


def describe(dtype: object, shape: Iterable[int | None]) -> str:
    return f"{dtype}[{', '.join('?' if extent is None else str(extent) for extent in shape)}]"


def register_kinds(slots: Iterable[Slot]) -> str:
    """A letter for each register of the slots: r for a ref, i for an integer."""
    return "".join("i" if slot.kind == "scalar" else "r" + "i" * slot.shape.count(None) for slot in slots)
