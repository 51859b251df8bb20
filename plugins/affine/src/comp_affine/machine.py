"""The description of a CPU, from which tile sizes and instructions are chosen."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from comp.ir import DictAttr, Op

ATTRIBUTE = "affine.machine"
CACHE_LINE = 64  # bytes


@dataclass(frozen=True)
class Machine:
    """What code may assume. `features` are the instruction sets it may use, by LLVM's names; `cpu` only tunes it."""

    triple: str
    cpu: str
    features: tuple[str, ...]
    vector_bytes: int
    registers: int  # vector registers
    has_masks: bool  # a masked load or store costs what a plain one does, for elements of any size
    l1_bytes: int
    l2_bytes: int
    threads: int = 2  # that work is planned for. Only cuts that change no bit of a result may depend on it.

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def has_fma(self) -> bool:
        return not self.is_x86 or "fma" in self.features

    @property
    def converts_f16(self) -> bool:
        return not self.is_x86 or "f16c" in self.features

    def stamp(self, module: Op) -> None:
        """Record that the module is compiled for this machine."""
        module.attrs[ATTRIBUTE] = DictAttr(asdict(self))

    @classmethod
    def of(cls, op: Op) -> Machine:
        """The machine that is stamped on an op, or on one around it."""
        holder: Op | None = op
        while holder is not None:
            if ATTRIBUTE in holder.attrs:
                try:
                    return cls(**holder.attrs[ATTRIBUTE])
                except TypeError:
                    raise holder.error(f"has a malformed attribute {ATTRIBUTE}") from None
            holder = holder.parent_op
        raise op.error("is not yet meant for any CPU", hint="run the pass select-cpu first")
