"""The vmla dialect: buffers, and one op for each kernel.

An op's operands are its kernel's positional parameters, and its attributes are the keywords.
"""

from __future__ import annotations

import inspect
from typing import Any, ClassVar

from comp.ir import Attr, Builder, DenseAttr, Dialect, Op, Operands, Result, Results, Type, Value, attr, codecs
from comp_vmla.kernels import KERNELS

vmla = Dialect("vmla", "Linear algebra on buffers, run by NumPy through the VM.")


class Reference(Type):
    """A Python object that the VM holds for the kernels."""

    __slots__ = ()
    is_vm_ref = True
    keyword: ClassVar[str]

    @classmethod
    def parse(cls, p: Any) -> Reference:
        return cls()

    def __str__(self) -> str:
        return f"!vmla.{self.keyword}"


def _reference(keyword: str, doc: str) -> Type:
    declared = type(f"{keyword.title()}Type", (Reference,), {"__slots__": (), "__doc__": doc, "keyword": keyword})
    return vmla.type(keyword)(declared)()  # type: ignore[no-any-return]


BUFFER = _reference("buffer", "An array that never changes, and that knows its shape and element type.")
INTERFACE = _reference("interface", "The input and output bindings of one call of an entry point.")
FUNCTION = _reference("function", "A function of the module, which kernels can call.")
BODY = _reference("body", "What the region of an op such as reduce computes.")


@vmla.op("constant", pure=True)
class Constant(Op):
    """A buffer with these elements."""

    value: Attr[DenseAttr]
    result: Result[Reference]
    syntax = "$value : type($result)"


@vmla.op("function", pure=True)
class Function(Op):
    """A reference to a function from buffers to buffers."""

    callee: Attr[str] = attr(codec=codecs.SYMBOL)
    result: Result[Reference]
    syntax = "$callee : type($result)"


class KernelOp(Op):
    """Runs the kernel of its name."""

    kernel: ClassVar[str]
    inputs: Operands[Any]
    outputs: Results[Any]
    syntax = "$inputs $attrs : $signature"

    def verify(self) -> None:
        try:
            inspect.signature(KERNELS[self.kernel]).bind(*self.operands, **self.attrs)
        except TypeError as error:
            raise self.error(f"does not fit its kernel: {error}") from None


KERNEL_OPS = {
    name: vmla.derive(
        KernelOp, name, f"Runs the kernel {name}.", {"kernel": name}, pure=not name.startswith("interface")
    )
    for name in KERNELS
}


def emit(b: Builder, kernel: str, /, *operands: Value, type: Type = BUFFER, **attrs: Any) -> Value:
    """Add the op for a kernel with one result."""
    return b.emit(KERNEL_OPS[kernel], operands, type=type, **attrs)
