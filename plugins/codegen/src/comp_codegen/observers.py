"""The hook by which a device starts on each kernel while the next is being generated."""

from dataclasses import dataclass

from comp.hooks import HookSpec, Ref


@dataclass(frozen=True)
class KernelObserverSpec:
    """`observe(function, context)` is called with each function of the executable as soon as it is generated.

    Callees come first. It must not change the function, and later passes still may.
    """

    name: str
    observe: Ref


KERNEL_OBSERVERS = HookSpec("comp_kernel_observers", "Those who are told of each new kernel.", KernelObserverSpec)
