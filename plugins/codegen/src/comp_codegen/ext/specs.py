"""The hook through which a device offers the kernels that come with it."""

from __future__ import annotations

from dataclasses import dataclass

from comp.hooks import HookSpec, Ref


@dataclass(frozen=True)
class LibraryKernelSpec:
    """A ready-made kernel for the op named `op`, whose operands are in memory.

    `launch(op)` replaces the op by a `hal.dispatch` or a custom call, or leaves one that it cannot take as it is.
    Other plugins' kernels are tried before the project's own.
    """

    name: str
    op: str
    launch: Ref


LIBRARY_KERNELS = HookSpec("comp_library_kernels", "Kernels that a device brings, for whole ops.", LibraryKernelSpec)
