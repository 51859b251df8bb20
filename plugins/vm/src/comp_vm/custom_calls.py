"""A plugin's custom call, as an import. Code in C gets typed addresses; code in Python gets arrays, and is checked."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from comp.errors import Error
from comp.hooks import resolve
from comp.program import ArraySpec, CustomCall
from comp_vm._interpreter import UNTYPED_ADAPTER, NativeSite
from comp_vm.boundary import fits, view_as
from comp_vm.signature import Signature, Slot, describe

if TYPE_CHECKING:
    from comp.context import Context
    from comp_vm._interpreter import Function

INCLUDE = Path(__file__).with_name("include")
"""The folder of `comp_native.h`."""


@dataclass(frozen=True)
class CallSite(CustomCall):
    """A custom call that also knows its program: how it was compiled or loaded, and its functions, hidden ones too."""

    context: Context
    function: Callable[[str], Function]


@dataclass(frozen=True)
class Binder:
    """The code of a custom call that has work to do at load. `bind(site)` returns a function of the arrays alone."""

    bind: Callable[[CallSite], Callable[..., Any]]


@dataclass(frozen=True)
class CSource:
    """How one place's custom call is built into an exported library.

    `file` is included, and defines the `CompCustomFunction` named `function`. Its state is a `state_type` with the
    initializer `state`, which may use `declarations`. `libraries` are the files of the system's that it needs.
    """

    file: Path
    function: str
    state_type: str = "char"
    state: str = "0"
    declarations: str = ""
    libraries: tuple[str, ...] = ()


@dataclass(frozen=True)
class NativeCode:
    """The code of a custom call in C, which the VM runs without Python or the GIL.

    `function` is a `CompCustomFunction` of `comp_native.h`, as an address or a ctypes pointer. At load,
    `prepare(call, operands)` runs for each place that makes the call, with an `ArraySpec` for each operand. It may
    raise `comp.Error`, and returns the bytes that `state` starts with.
    With `source(call, operands)`, which returns a `CSource`, programs that make the call can be exported.
    Other runtimes call this object as they would a custom call in Python.
    """

    function: Any
    prepare: Callable[[CustomCall, Sequence[ArraySpec]], bytes] = lambda call, operands: b""
    source: Callable[[CustomCall, Sequence[ArraySpec]], CSource] | None = None

    def bind(self, call: CustomCall, signature: Signature) -> NativeSite:
        state = self.prepare(call, signature.arguments)
        return NativeSite(call.name, _address(self.function), signature, attributes_of(call.config), state, self)

    def __call__(self, call: CustomCall, *arrays: np.ndarray) -> list[np.ndarray]:
        arguments = tuple(Slot(array.shape, array.dtype) for array in arrays)
        results = tuple(Slot(result.shape, np.dtype(result.dtype)) for result in call.results)
        return self.bind(call, Signature(arguments, results)).run(arrays)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def attributes_of(config: Mapping[str, Any]) -> list[tuple[bytes, np.ndarray]]:
    """A `backend_config` as the entries of `CompAttribute`."""
    return [leaf for name, value in config.items() for leaf in _attributes(name, value)]


def _attributes(name: str, value: Any) -> Iterator[tuple[bytes, np.ndarray]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _attributes(f"{name}.{key}", item)
    elif isinstance(value, (tuple, list)) and not all(isinstance(item, (int, float)) for item in value):
        yield from _attributes(name, dict(enumerate(value)))
    elif isinstance(value, (str, bytes, np.dtype)):
        text = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
        yield name.encode(), np.frombuffer(text + b"\0", np.uint8)[:-1]
    elif value is not None:
        is_empty_list = isinstance(value, (tuple, list)) and not value
        yield name.encode(), np.require(value, np.int64 if is_empty_list else None, ["C", "A"])


def bind(site: CallSite, signature: Signature) -> Any:
    """What the interpreter imports for one custom call."""
    spec = site.context.registry.custom_calls.get(site.name)
    if spec and spec.native:
        pointer = resolve(spec.run)
        return NativeSite(site.name, UNTYPED_ADAPTER, signature, [], np.uintp(_address(pointer)).tobytes(), pointer)
    code = site.context.registry.custom_call(site.name)
    if isinstance(code, NativeCode):
        return code.bind(site, signature)
    run = code.bind(site) if isinstance(code, Binder) else partial(code, site)

    def invoke(*registers: Any) -> Any:
        rest = iter(registers)
        arrays = []
        for slot in signature.arguments:
            held = next(rest)
            if slot.kind == "scalar":
                array = np.asarray(held).astype(slot.dtype)
            else:
                array = view_as(held, slot.dtype, tuple([next(rest) if size is None else size for size in slot.shape]))
            array = np.require(array, requirements=["C", "A"]).view()
            array.flags.writeable = False
            arrays.append(array)
        results = _flatten(site.name, signature, run(*arrays))
        return results[0] if len(results) == 1 else results

    return invoke


def _flatten(name: str, signature: Signature, returned: Any) -> list[Any]:
    values = () if returned is None else returned if isinstance(returned, (tuple, list)) else (returned,)
    if len(values) != len(signature.results):
        raise Error(f"the custom call '{name}' must give {len(signature.results)} results, but gave {len(values)}")
    registers: list[Any] = []
    for position, (slot, value) in enumerate(zip(signature.results, values, strict=True)):
        array = np.asarray(value)
        if array.dtype != slot.dtype or not fits(array.shape, slot):
            got = describe(array.dtype, array.shape)
            raise Error(f"result {position} of the custom call '{name}' must be {slot}, but is {got}")
        registers.append(int(array) if slot.kind == "scalar" else array)
        registers += [got for got, wanted in zip(array.shape, slot.shape, strict=True) if wanted is None]
    return registers
